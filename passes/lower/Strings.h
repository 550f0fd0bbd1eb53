// Tensors of strings. An element is a pointer and a length, which loops move as
// one opaque integer; all zeros is the empty string. Only the runtime makes a
// pointer or follows one, so none is ever folded into a constant.

#ifndef FIRN_PASSES_LOWER_STRINGS_H
#define FIRN_PASSES_LOWER_STRINGS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// For a dtype or a tensor's type.
bool isString(mlir::Type type);

Tensor stringConstant(mlir::DenseStringElementsAttr value);
/// The first `limit` elements, if `x` is a constant of strings.
std::optional<llvm::SmallVector<std::string>>
getConstantStrings(const Tensor &x, int64_t limit);
/// Erases dead code, and the string constants that nothing reads at run time,
/// such as the messages of checks.
void eraseDeadCodeAndStrings(mlir::Block &body);

/// Compares bytes, with broadcasting.
Tensor equalStrings(const Tensor &a, const Tensor &b);

/// A StringFormat is not lowered, but read by the nodes that print it. Returns
/// whether `op` is one, or an Identity of one, which is bypassed.
bool skipFormat(mlir::Operation *op);
/// Whether `value` is the result of a StringFormat.
bool isFormat(mlir::Value value);
/// Refuses such a result where a tensor is needed, and then returns false.
bool checkNoFormats(mlir::ValueRange values);

/// Refuses a node that cannot take or give the strings it has.
bool checkStrings(mlir::Operation *op);

} // namespace firn

#endif
