// Variables, as rules see them.

#ifndef FIRN_PASSES_LOWER_OBJECTS_VARIABLE_H
#define FIRN_PASSES_LOWER_OBJECTS_VARIABLE_H

#include "passes/lower/Node.h"

#include "mlir/IR/BuiltinOps.h"

namespace firn {

struct VariableFacts;

/// Binds the `firn.variable`s of a module to the handles that name them.
class Variables {
public:
  explicit Variables(mlir::ModuleOp module);
  ~Variables();

  /// At the start of each entry. The initialiser assigns the first values.
  void enter(mlir::func::FuncOp entry);
  /// Drops the values, and the constants that nothing saves.
  void finish();

private:
  std::vector<VariableFacts> variables;
};

/// The elements of several variables, in the body of `updateTogether`.
class Slots {
public:
  Slots(Destination &vector, Indices offsets, Indices shape)
      : vector(vector), offsets(offsets), shape(shape) {}

  /// Lets `step` change the element that each variable has at an index.
  void change(Indices at,
              llvm::function_ref<void(llvm::MutableArrayRef<Scalar>)> step);

private:
  Destination &vector;
  Indices offsets, shape;
};

class Variable {
public:
  /// Refuses another kind of handle. What follows then does nothing.
  explicit Variable(const Tensor &handle);
  static bool isHandle(const Tensor &handle);

  /// A snapshot. Checks that there is a value.
  Tensor read() const;
  /// The same, with a check of the dtype that a node expects.
  Tensor read(DType type) const;
  /// Checks the sizes that cannot change.
  void assign(const Tensor &value) const;
  Scalar isInitialized() const;
  void requireInitialized() const;
  void clear() const;
  /// Whether it has a rank by now, and a size that may change.
  bool isResizable() const;

  /// One `update` of variables that have this shape, and one dtype.
  friend void updateTogether(llvm::ArrayRef<Variable> variables, Indices shape,
                             Indices extents, llvm::ArrayRef<int64_t> ordered,
                             llvm::function_ref<void(Indices, Slots &)> body);

private:
  friend class Variables;
  explicit Variable(VariableFacts &facts) : facts(&facts) {}

  bool checkDType(DType type) const;
  void noteInitialized() const;

  VariableFacts *facts = nullptr;
};

/// The handle that a variable's node gives.
Tensor makeVariableHandle(Node &node);

/// The outputs of an op that writes its first input: none, or its ref. That has
/// no uses, since `--resolve-refs` has given them the variable itself.
Tensors giveRef(Node &node);

} // namespace firn

#endif
