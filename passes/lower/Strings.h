// Tensors of strings. An element is a pointer and a length, which loops move as
// one opaque integer; all zeros is the empty string. Only the runtime makes a
// pointer or follows one, so none is ever folded into a constant.

#ifndef FIRN_PASSES_LOWER_STRINGS_H
#define FIRN_PASSES_LOWER_STRINGS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

namespace dtype {
DType string();
} // namespace dtype

/// For a dtype or a tensor's type.
bool isString(mlir::Type type);

/// Lies among the weights, so pointers into it stay valid. `constant` would
/// compute a long run of one value into a temporary buffer.
template <std::integral T = int64_t>
Tensor constantVector(std::type_identity_t<llvm::ArrayRef<T>> values) {
  auto type = mlir::RankedTensorType::get(std::ssize(values),
                                          dtype::integer(8 * sizeof(T)));
  return Tensor(ConstantOp::create(TensorBuilder::get(),
                                   mlir::DenseElementsAttr::get(type, values)));
}

Tensor stringConstant(mlir::DenseStringElementsAttr value);
/// A scalar. The runtime takes it as a `const Text *`.
Tensor stringConstant(llvm::StringRef text);
bool isStringConstant(mlir::Operation *op);
/// The first `limit` elements, if `x` is a constant of strings.
std::optional<llvm::SmallVector<std::string>>
getConstantStrings(const Tensor &x, int64_t limit);
/// The elements of the constant `x` at these offsets, which are int64 and in
/// range. The others cost no time.
Tensor pickConstantStrings(const Tensor &x, const Tensor &offsets);
/// Erases dead code, and the string constants that nothing reads at run time,
/// such as the messages of checks.
void eraseDeadCodeAndStrings(mlir::Block &body);

/// Compares bytes, with broadcasting.
Tensor equalStrings(const Tensor &a, const Tensor &b);

/// Refuses a node that has strings unless its rule `takesStrings`.
bool checkStrings(mlir::Operation *op, bool takesStrings);

} // namespace firn

#endif
