// Builds the calls that make a dataset; see runtime/data/Dataset.h.

#ifndef FIRN_PASSES_LOWER_DATA_MAKING_H
#define FIRN_PASSES_LOWER_DATA_MAKING_H

#include "passes/lower/RuleTable.h"
#include "passes/lower/objects/Objects.h"
#include "runtime/data/Spec.h"

namespace firn {

using RuntimeArgument = std::variant<Tensor, Scalar>;

inline Scalar asBool(const Scalar &x) { return x.as(dtype::boolean()); }
template <typename Enum> Scalar asWord(Enum value) {
  return llvm::to_underlying(value);
}

/// Calls a function of the runtime that gives one word.
Scalar callForWord(const llvm::Twine &function,
                   llvm::ArrayRef<RuntimeArgument> arguments);

/// A constant that holds a `Spec` for each type, in order.
Tensor makeSpecs(llvm::ArrayRef<ElementType> types);

/// Copies the values into the columns of a record of the runtime.
void putValues(const Scalar &record, llvm::ArrayRef<Tensor> values);

/// A component's value, from the tensor that the runtime keeps for it. For a
/// nested dataset that is its address.
Tensor fromColumn(const Component &component, const Tensor &column);
DType getColumnType(const Component &component);

struct Recipe {
  /// The runtime's function is `firn_rt_data_<kind>`.
  llvm::StringRef kind;
  ElementType type;
  Tensors inputs = {};
  /// The dataset keeps copies of these.
  Tensors held = {};
  llvm::SmallVector<RuntimeArgument> arguments = {};
};

Tensor makeDataset(const Recipe &recipe);

/// A dataset whose elements are the values in turn, `width` of them to each.
Tensor listElements(llvm::ArrayRef<Tensor> values, size_t width);
Tensor zipDatasets(llvm::ArrayRef<Tensor> datasets);
/// A vector of datasets; see `Dataset::stacked`.
Tensor stackDatasets(llvm::ArrayRef<Tensor> datasets);

/// A recipe for a dataset with the elements' type of the node's first input.
Recipe startFromInput(Node &node, llvm::StringRef kind);

/// Makes it a recipe for batches of the elements that it has so far.
/// `fusion` is that with a map that gives them.
void addBatching(Recipe &recipe, const Scalar &size,
                 const Scalar &dropsRemainder,
                 rt::data::Fusion fusion = rt::data::Fusion::Off);
/// Makes it the type of its rows. Refuses scalars, and then returns false.
bool dropFirstAxis(ElementType &type);

/// The only element of an input; `what` names it in errors.
Scalar getScalarInput(Node &node, unsigned number, llvm::StringRef what);
/// The same, checked to be above 0.
Scalar getPositiveInput(Node &node, unsigned number, llvm::StringRef what);

/// Registers an op of tf.data. What the graph says of the elements is ignored,
/// since the rules find out as much.
template <typename Function>
Rule &addDatasetRule(RuleTable &rules, llvm::StringRef op,
                     llvm::StringRef signature, Function lower) {
  auto lowerIgnoring = [lower](Node &node) {
    node.ignore({"output_types", "output_shapes", "metadata"});
    return lower(node);
  };
  return rules.add(op, signature, lowerIgnoring).withHandles();
}

} // namespace firn

#endif
