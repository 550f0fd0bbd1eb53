// Makes a tensor for each vector that a runtime function has counted.

#include "passes/lower/RuntimeResults.h"

#include "dialects/tf/DType.h"
#include "runtime/core/DType.h"

using namespace mlir;
using namespace firn;

SmallVector<Tensor> firn::callRuntimeForVectors(
    const Twine &function, ArrayRef<std::variant<Tensor, Scalar>> arguments,
    ArrayRef<Tensor> destinations, ArrayRef<DType> vectors) {
  SmallVector<Tensor> results(destinations);
  // A row is a pointer and a count.
  results.push_back(uninitialized({std::ssize(vectors), 2}, dtype::int64()));
  results = callRuntime(function, arguments, results);
  Tensor sized = results.pop_back_val();
  for (auto [number, type] : llvm::enumerate(vectors)) {
    Index count = max(toIndex(sized(number, 1)), Index(0));
    results.push_back(
        callRuntime("firn_rt_take_result",
                    {sized, Scalar(number), Scalar(getElementBytes(type))},
                    uninitialized(count, type))[0]);
  }
  return results;
}

int64_t firn::findDTypeCode(DType type) {
  std::string name = tf::getDTypeName(type);
  for (auto [code, info] : llvm::enumerate(rt::DTypes))
    if (name == info.name)
      return int64_t(code);
  refuse("cannot hold " + name);
  return FIRN_BOOL;
}
