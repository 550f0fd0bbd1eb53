// The functions of datasets: inlined, or compiled for the runtime to call.

#ifndef FIRN_PASSES_LOWER_DATA_CALLBACKS_H
#define FIRN_PASSES_LOWER_DATA_CALLBACKS_H

#include "passes/lower/data/Making.h"

namespace firn {

/// The function that an attribute of a node names.
class NodeFunction {
public:
  NodeFunction(Node &node, llvm::StringRef attribute);

  /// Lowers it here. `captures` stands for what the node has captured.
  Tensors call(llvm::ArrayRef<Tensor> arguments,
               llvm::ArrayRef<Tensor> captures) const;
  Tensors call(llvm::ArrayRef<Tensor> arguments) const {
    return call(arguments, captured);
  }

  /// Null after a refusal.
  mlir::func::FuncOp callee;
  Tensors captured;

private:
  mlir::Operation *site;
};

/// See runtime/data/Function.h.
struct Callback {
  /// Makes it an argument of the dataset's function in the runtime.
  void addTo(Recipe &recipe) const {
    recipe.arguments.append({address, specs});
  }

  Scalar address;
  Tensor specs;
  ElementType results;
};

/// The values that the callbacks of a dataset need from where it is made.
/// Constants and resources are known in them at compile time; the dataset holds
/// the rest, as its last tensors.
class Captures {
public:
  explicit Captures(llvm::ArrayRef<Tensor> values);

  const Tensors &getHeld() const { return held; }

  /// `body` gets the arguments and the captured values, and gives the results.
  using Body = llvm::function_ref<Tensors(llvm::ArrayRef<Tensor> arguments,
                                          llvm::ArrayRef<Tensor> captured)>;
  Callback buildCallback(const ElementType &parameters, Body body) const;

private:
  Tensors rebuild(llvm::ArrayRef<Tensor> received) const;

  Tensors values, held;
};

/// Builds the callback of a dataset that has one function, and adds it to the
/// recipe with all that it captures. Returns the type of its results.
ElementType addCallback(Recipe &recipe, const NodeFunction &function,
                        const ElementType &parameters);

/// A dataset of what `body` gives for each element of another.
Tensor mapDataset(const Tensor &input, llvm::ArrayRef<Tensor> captured,
                  Captures::Body body);

/// For the results of a function that must give one dataset: its elements.
ElementType getInnerType(const ElementType &results);
/// Refuses results other than one scalar of this dtype.
void checkScalarResult(const ElementType &results, DType type);

} // namespace firn

#endif
