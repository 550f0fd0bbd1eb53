// Turns dtypes and shapes into MLIR types.

#include "compiler/import/Types.h"

#include "compiler/import/Failure.h"
#include "dialects/firn/builder/Tensor.h"
#include "dialects/tf/DType.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace firn::importer {

Expected<mlir::Type> convertDType(mlir::MLIRContext *context, int dtype) {
  if (!proto::DataType_IsValid(dtype))
    return fail("dtype {0} is not supported", dtype);
  StringRef spelling = proto::DataType_Name(dtype);
  StringRef base = spelling;
  base.consume_front("DT_");
  base.consume_back("_REF");
  std::string name = StringSwitch<StringRef>(base)
                         .Case("HALF", "float16")
                         .Case("FLOAT", "float32")
                         .Case("DOUBLE", "float64")
                         .Default(base)
                         .lower();
  if (mlir::Type type = tf::parseDTypeName(context, name))
    return type;
  return fail("dtype {0} is not supported", spelling);
}

std::optional<Sizes> getSizes(const proto::Shape &shape) {
  if (shape.unknown_rank())
    return std::nullopt;
  Sizes sizes;
  for (const proto::Shape::Dim &dim : shape.dim())
    sizes.push_back(dim.size());
  return sizes;
}

std::optional<Sizes> getSizes(mlir::TensorType type) {
  if (!type.hasRank())
    return std::nullopt;
  Sizes sizes = type.getShape().vec();
  replace(sizes, mlir::ShapedType::kDynamic, int64_t{-1});
  return sizes;
}

std::string formatSizes(ArrayRef<int64_t> sizes) {
  SmallVector<std::string> parts;
  for (int64_t size : sizes)
    parts.push_back(size == -1 ? "?" : itostr(size));
  return join(parts, ",");
}

Expected<mlir::RankedTensorType> getTensorType(ArrayRef<int64_t> sizes,
                                               mlir::Type dtype) {
  if (std::ssize(sizes) > maxRank)
    return fail("rank {0} exceeds the limit of {1}", sizes.size(), maxRank);
  SmallVector<int64_t> shape;
  // Sizes of 0 are left out, so that no product of the others can overflow.
  uint64_t elements = 1;
  for (int64_t size : sizes) {
    if (size < -1)
      return fail("shape [{0}] has a negative size", formatSizes(sizes));
    if (size > 0)
      elements = SaturatingMultiply<uint64_t>(elements, size);
    shape.push_back(size == -1 ? mlir::ShapedType::kDynamic : size);
  }
  if (elements > uint64_t{maxElements})
    return fail("shape [{0}] is too large: the limit is 2^{1} elements",
                formatSizes(sizes), Log2_64(maxElements));
  return mlir::RankedTensorType::get(shape, dtype);
}

} // namespace firn::importer
