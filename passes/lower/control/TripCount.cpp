// Solves the comparisons of a loop's condition for its counter.

#include "passes/lower/control/TripCount.h"

using namespace mlir;
using namespace firn;

/// Limits are short expressions; this bounds the search through long ones.
static constexpr unsigned maxDepth = 8;

/// Moves the arithmetic behind `value` out of the condition's block, if none of
/// it depends on the iteration. The builder's arithmetic never traps.
static bool moveOut(Value value, Block *block, unsigned depth = 0) {
  if (value.getParentBlock() != block)
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || !isa<arith::ArithDialect>(op->getDialect()) || depth == maxDepth)
    return false;
  for (Value operand : op->getOperands())
    if (!moveOut(operand, block, depth + 1))
      return false;
  op->moveBefore(block->getParentOp());
  return true;
}

static std::optional<Index> getOperand(Value value, Block *block) {
  Scalar x(value, value.getType());
  if (std::optional<Index> size = getSize(x))
    return size;
  return moveOut(value, block) ? std::optional(toIndex(x)) : std::nullopt;
}

/// The number that is positive exactly if `condition` holds.
static std::optional<Index> getMargin(Value condition, Block *block) {
  using enum arith::CmpIPredicate;
  auto compare = condition.getDefiningOp<arith::CmpIOp>();
  if (!compare ||
      !llvm::is_contained({slt, sle, sgt, sge}, compare.getPredicate()))
    return std::nullopt;
  std::optional<Index> lhs = getOperand(compare.getLhs(), block);
  std::optional<Index> rhs = getOperand(compare.getRhs(), block);
  // With an int64 at the end of its range, the margin would overflow.
  auto isTame = [](const std::optional<Index> &x) {
    return x && llvm::isInt<62>(x->getConstantTerm());
  };
  if (!isTame(lhs) || !isTame(rhs))
    return std::nullopt;
  arith::CmpIPredicate predicate = compare.getPredicate();
  return (predicate == slt || predicate == sle ? *rhs - *lhs : *lhs - *rhs) +
         int(predicate == sle || predicate == sge);
}

TripCount firn::findTripCount(const Scalar &condition, const Atom &counter) {
  Block *block = Value(counter.value).getParentBlock();
  TripCount result;
  SetVector<Value> terms;
  terms.insert(condition.getValue());
  for (size_t next = 0; next < terms.size(); ++next) {
    if (auto both = terms[next].getDefiningOp<arith::AndIOp>()) {
      terms.insert_range(both.getOperands());
      continue;
    }
    std::optional<Index> margin = getMargin(terms[next], block);
    Index limit = margin.value_or(0) + Index(counter);
    if (TensorBuilder::get().getHome(limit) == block)
      result.isExact = false;
    else
      result.limit = result.limit ? min(*result.limit, limit) : limit;
  }
  return result;
}
