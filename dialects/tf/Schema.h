// The inputs and outputs of a TensorFlow op, and the dtypes that they take.

#ifndef FIRN_DIALECTS_TF_SCHEMA_H
#define FIRN_DIALECTS_TF_SCHEMA_H

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/Error.h"

#include <optional>

namespace firn::tf {

/// Parsed from a signature such as
///
///     N*T, Tidx -> T
///     T, Tk -> values:T, indices:index_type=int32
///
/// Each argument is `[name:][count*]type[=default]`. `type` is a dtype's name
/// or else an attribute that holds a dtype or a list of them; `count` is an
/// integer attribute. Where a graph omits the attribute, it is the dtype of an
/// input that uses it, or else `default`. Either side may be empty. Ops with
/// several output arguments name them, as function bodies do.
///
/// `&type` is a variable that the op writes, by ref or by handle. As an output
/// it is the ref of the first input. `?type` is a ref that it only looks at.
/// A handle may take the place of either.
///
/// An op that draws random numbers has the arrow `~>`. If an input decides
/// them, that is named `seed`.
class Schema {
public:
  struct Argument {
    llvm::StringRef name, count, type, defaultType;
    bool isRef = false, isWritten = false;
  };

  /// One tensor of an argument.
  struct Slot {
    const Argument *argument;
    /// Null where it depends on an attribute that the node omits.
    mlir::Type type;
  };

  /// The text must outlive the schema.
  explicit Schema(llvm::StringRef signature);
  Schema(llvm::ArrayRef<Argument> inputs, llvm::ArrayRef<Argument> outputs)
      : inputs(inputs), outputs(outputs) {}

  /// Checks the number and the dtypes of a node's inputs, if they are given,
  /// and returns the dtypes of its outputs. An error states only the cause.
  llvm::Expected<llvm::SmallVector<mlir::Type>>
  inferOutputs(mlir::DictionaryAttr attributes,
               std::optional<llvm::ArrayRef<mlir::Type>> inputTypes) const;

  /// The dtype that the attributes ask of an input; null if they do not say.
  mlir::Type getInputType(mlir::DictionaryAttr attributes, size_t index) const;

  /// The tensors that the arguments stand for, given these attributes.
  llvm::Expected<llvm::SmallVector<Slot>>
  getInputs(mlir::DictionaryAttr attributes) const;
  llvm::Expected<llvm::SmallVector<Slot>>
  getOutputs(mlir::DictionaryAttr attributes) const;

  /// For the inputs that are marked, which precede any list.
  bool takesRef(size_t index) const {
    return index < inputs.size() && inputs[index].isRef;
  }
  bool writes(size_t index) const {
    return takesRef(index) && inputs[index].isWritten;
  }
  bool givesRef() const { return !outputs.empty() && outputs[0].isRef; }

  bool isRandom() const { return drawsNumbers; }
  std::optional<unsigned> getSeedInput() const;
  /// Whether each run goes on in a stream of random numbers.
  bool continuesStream() const { return isRandom() && !getSeedInput(); }
  /// Whether `seed` and `seed2` start that stream, and no variable holds it.
  bool hasSeedAttributes() const { return continuesStream() && !writes(0); }

  /// Whether the signature accounts for this attribute.
  bool mentions(llvm::StringRef attribute) const;

private:
  llvm::SmallVector<Argument> inputs, outputs;
  bool drawsNumbers = false;
};

} // namespace firn::tf

#endif
