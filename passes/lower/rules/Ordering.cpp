// Calls of the functions in runtime/order.

#include "passes/lower/rules/Ordering.h"

#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/rules/Accumulators.h"

using namespace mlir;
using namespace firn;

/// `x` in one of the four dtypes that the runtime compares, in the same order.
static Tensor toComparable(const Tensor &x) {
  DType type = x.getType();
  if (isComplex(type))
    refuse("cannot compare " + tf::getDTypeName(type) + " numbers");
  if (!type.isInteger())
    return convert(x, getAccumulatorType(type));
  unsigned width = type.getIntOrFloatBitWidth();
  if (width < 32 || !isUnsigned(type))
    return convert(x, dtype::integer(std::max(width, 32U)));
  return elementwise(
      [&](const Scalar &v) {
        return convert(v, dtype::integer(width)) ^ llvm::minIntN(width);
      },
      x);
}

static std::string getFunction(StringRef name, const Tensor &comparable) {
  return ("firn_rt_" + name + "_" + tf::getDTypeName(comparable.getType()))
      .str();
}

void firn::checkPositionsFit(const Index &size) {
  require(size <= llvm::maxIntN(32),
          "a dimension of {} elements is too large: the limit is 2^31 - 1",
          size);
}

static Tensor searchRows(StringRef name, const Tensor &x, const Index &argument,
                         Indices each) {
  Indices batch = Indices(x.getShape()).drop_back();
  checkPositionsFit(x.getSize(-1));
  Tensor keys = toComparable(x);
  return callRuntime(
      getFunction(name, keys),
      {keys, Scalar(product(batch)), Scalar(x.getSize(-1)), Scalar(argument)},
      uninitialized(join({batch, each}), dtype::int32()))[0];
}

Tensor firn::findLargest(const Tensor &x, const Index &k) {
  return searchRows("top_k", x, k, k);
}

Tensor firn::findNthLargest(const Tensor &x, const Index &n) {
  return searchRows("nth_largest", x, n, {});
}

DistinctRows::DistinctRows(const Tensor &matrix) {
  Index rows = matrix.getSize(0);
  checkPositionsFit(rows);
  Tensor keys = isString(matrix.getType()) ? matrix : toComparable(matrix);
  SmallVector<Tensor> results = callRuntime(
      getFunction("unique", keys),
      {keys, Scalar(rows), Scalar(keys.getSize(1))},
      {uninitialized(rows, dtype::int32()), uninitialized(rows, dtype::int32()),
       uninitialized({}, dtype::int32())});
  numbers = results[0];
  firsts = results[1];
  count = max(toIndex(results[2].at(0)), Index(0));
}
