// Writes contractions, convolutions and padding as loops. From here on every
// computation is a map or an update, and one generator serves them all.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Convolution.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Reductions.h"
#include "passes/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace firn {
#define GEN_PASS_DEF_EXPANDOPS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// Shorter sums gain nothing from narrower operands.
static constexpr int64_t minRoundedTerms = 16;

/// An operand of sums whose innermost loop has `terms`, which are taken in
/// pairs.
static Tensor prepare(Value operand, const Index &terms, bool rounds) {
  Tensor x(operand);
  int64_t count = terms.getConstant().value_or(0);
  if (!rounds || !x.getType().isF32() || count < minRoundedTerms || count % 2)
    return x;
  return map(x.getShape(), [&](Indices at) {
    return convert(x(at), TensorBuilder::get().getBF16Type());
  });
}

static Tensor expand(ContractOp op, bool rounds) {
  Equation equation(op.getEquation());
  Tensor lhs(op.getLhs()), rhs(op.getRhs());
  DType type = lhs.getType();
  std::string summed;
  Shape extents;
  for (auto [letter, size] : llvm::zip((equation.lhs + equation.rhs).str(),
                                       join({lhs.getShape(), rhs.getShape()})))
    if (!equation.result.contains(letter) &&
        !StringRef(summed).contains(letter)) {
      summed += letter;
      extents.push_back(size);
    }

  if (!extents.empty()) {
    lhs = prepare(op.getLhs(), extents.back(), rounds);
    rhs = prepare(op.getRhs(), extents.back(), rounds);
  }

  std::string letters = equation.result.str() + summed;
  return map(Tensor(op).getShape(), [&](Indices outer) {
    return asContraction(reduce(Reduction::Sum, extents, [&](Indices inner) {
      Shape indices = join({outer, inner});
      auto pick = [&](StringRef operand) {
        return llvm::map_to_vector(operand, [&](char letter) {
          return indices[letters.find(letter)];
        });
      };
      Scalar left = convert(lhs(pick(equation.lhs)), type);
      return left * convert(rhs(pick(equation.rhs)), type);
    }));
  });
}

static Tensor expand(ConvOp op, bool rounds) {
  Index channels = Tensor(op.getFilter()).getSize(-2);
  Tensor input = prepare(op.getInput(), channels, rounds);
  Tensor filter = prepare(op.getFilter(), channels, rounds);
  return map(Tensor(op).getShape(), [&](Indices at) {
    return convolveDirectly(op, input, filter, at);
  });
}

static Tensor expand(PadOp op, bool) {
  return padWithLoops(Tensor(op.getSource()), Shape(op.getLow()),
                      Tensor(op).getShape(), 0);
}

namespace {
struct ExpandOps : firn::impl::ExpandOpsBase<ExpandOps> {
  using Base::Base;

  void runOnOperation() override {
    std::optional<TensorBuilder> builder;
    for (Operation *op : getOpsOutsideBodies(getOperation())) {
      if (op->hasAttr(convolutionTileAttr))
        continue;
      TypeSwitch<Operation *>(op).Case<ContractOp, ConvOp, PadOp>(
          [&](auto named) {
            if (!builder || builder->getBlock() != op->getBlock())
              builder.emplace(named);
            builder->moveTo(named);
            named.replaceAllUsesWith(expand(named, roundsProducts).getValue());
          });
    }
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
