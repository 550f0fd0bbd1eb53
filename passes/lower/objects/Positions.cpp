// Recognises runs of positions, and checks positions against a length.

#include "passes/lower/objects/Positions.h"

using namespace mlir;
using namespace firn;

Positions Positions::at(const Index &position) {
  Positions result;
  result.first = position;
  return result;
}

Positions Positions::upTo(const Index &count) {
  Positions result;
  result.shape = {count};
  return result;
}

static bool countsFromZero(const Tensor &indices) {
  Operation *op = skipReshapes(indices.getValue()).getDefiningOp();
  if (auto loops = dyn_cast_if_present<MapOp>(op)) {
    Block &body = loops.getBlock();
    auto cast = body.back().getOperand(0).getDefiningOp<arith::IndexCastOp>();
    return cast && body.getNumArguments() == 1 &&
           cast.getIn() == body.getArgument(0);
  }
  if (indices.getCount() == 0)
    return true;
  return isa_and_present<ConstantOp>(op) &&
         llvm::all_of(llvm::seq(*indices.getCount().getConstant()),
                      [&](int64_t i) { return indices(i).getInteger() == i; });
}

Positions Positions::of(const Tensor &indices) {
  Positions result = upTo(indices.getCount());
  if (!countsFromZero(indices))
    result.indices = indices;
  return result;
}

Index Positions::getEnd() const {
  if (mayRepeat())
    return getGreatest(indices, -1) + 1;
  return isSingle() ? first + 1 : shape[0];
}

void Positions::check(const Index &count) {
  if (mayRepeat())
    checked.emplace(indices, count);
  else if (isSingle())
    require(inRange(first, count), "index {} is not in [0, {})",
            {first, count});
  else
    require(shape[0] <= count, "index {} is not in [0, {})",
            {shape[0] - 1, count});
}

Index Positions::operator()(Indices at) const {
  if (mayRepeat())
    return (*checked)(at.take_front());
  return isSingle() ? first : at[0];
}
