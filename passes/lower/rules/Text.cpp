// Calls of the runtime's functions on strings.

#include "passes/lower/rules/Text.h"

#include "dialects/firn/builder/Elementwise.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/tf/DType.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace firn;

Tensor firn::mapInRuntime(const Twine &function, const Tensor &x, DType type,
                          const Arguments &more) {
  Arguments arguments = {x, Scalar(x.getCount())};
  arguments.append(more);
  return callRuntime(function, arguments, uninitialized(x.getShape(), type))[0];
}

Tensor firn::fingerprint(const Tensor &strings) {
  return mapInRuntime("firn_rt_fingerprint", strings,
                      dtype::unsignedInteger(64));
}

Tensor firn::sipHash(const Tensor &strings, const Scalar &key0,
                     const Scalar &key1) {
  return mapInRuntime("firn_rt_sip_hash", strings, dtype::unsignedInteger(64),
                      {key0, key1});
}

/// The runtime writes numbers of a few dtypes, which hold all the others.
static Tensor widen(const Tensor &x) {
  DType type = x.getType();
  if (isString(type) || isComplex(type) || isBool(type) || type.isF64())
    return x;
  return convert(x, isFloat(type)      ? dtype::float32()
                    : isUnsigned(type) ? dtype::unsignedInteger(64)
                                       : dtype::int64());
}

Tensor firn::formatIntegers(const Tensor &x) {
  Tensor wide = widen(x);
  return mapInRuntime("firn_rt_decimal_" + tf::getDTypeName(wide.getType()),
                      wide, dtype::string());
}

Tensor firn::joinRows(const Tensor &x, const Tensor &separator) {
  Indices rows = Indices(x.getShape()).drop_back();
  return callRuntime(
      "firn_rt_join_rows",
      {x, Scalar(product(rows)), Scalar(x.getSize(-1)), separator},
      uninitialized(rows, dtype::string()))[0];
}

Tensor firn::joinStrings(ArrayRef<Tensor> parts, StringRef separator) {
  Shape shape;
  for (const Tensor &part : parts)
    shape = broadcastShapes(shape, part.getShape());
  auto columns = llvm::map_to_vector(parts, [&](const Tensor &part) {
    return reshape(broadcastTo(part, shape), join({shape, Index(1)}));
  });
  return joinRows(concat(columns, std::ssize(shape)),
                  stringConstant(separator));
}

std::string firn::escapeMessage(StringRef text) {
  return llvm::join(llvm::split(text, "{}"), "{ }");
}

Tensor firn::summarize(const Tensor &x, Summary form, int64_t limit) {
  if (isComplex(x.getType())) {
    refuse("cannot print complex numbers");
    return stringConstant("");
  }
  Tensor wide = widen(x);
  return callRuntime("firn_rt_summarize_" + tf::getDTypeName(wide.getType()),
                     {wide, Scalar(x.getRank()),
                      fromIndices(x.getShape(), dtype::int64()), Scalar(limit),
                      Scalar(form == Summary::BothEnds)},
                     uninitialized({}, dtype::string()))[0];
}
