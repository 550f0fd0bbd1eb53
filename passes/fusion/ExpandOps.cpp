// Writes contractions, convolutions and padding as loops. From here on every
// computation is a map or an update, and one generator serves them all.

#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Reductions.h"
#include "passes/Passes.h"
#include "passes/fusion/Winograd.h"

#include "llvm/ADT/TypeSwitch.h"

namespace firn {
#define GEN_PASS_DEF_EXPANDOPS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static Tensor expand(ContractOp op) {
  Equation equation(op.getEquation());
  Tensor lhs(op.getLhs()), rhs(op.getRhs());
  std::string summed;
  Shape extents;
  for (auto [letter, size] : llvm::zip((equation.lhs + equation.rhs).str(),
                                       join({lhs.getShape(), rhs.getShape()})))
    if (!equation.result.contains(letter) &&
        !StringRef(summed).contains(letter)) {
      summed += letter;
      extents.push_back(size);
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
      Scalar left = lhs(pick(equation.lhs));
      return left * rhs(pick(equation.rhs));
    }));
  });
}

Scalar firn::convolveDirectly(ConvOp op, Indices at) {
  Tensor input(op.getInput()), filter(op.getFilter());
  Shape padding = TensorBuilder::get().indices.get(op.getStaticPadding(),
                                                   op.getDynamicPadding());
  SmallVector<Window, 3> windows;
  for (auto [axis, stride, dilation] :
       llvm::enumerate(op.getStrides(), op.getDilations()))
    windows.push_back({filter.getShape()[axis], stride, dilation,
                       padding[2 * axis], padding[2 * axis + 1]});
  auto spatial = [](Indices indices) {
    return indices.drop_front().drop_back();
  };
  Index channels = filter.getSize(-2);
  Index featuresOfGroup = floorDiv(filter.getSize(-1), op.getGroups());

  Index feature = at.back();
  Index group = op.getGroups() == 1 ? 0 : floorDiv(feature, featuresOfGroup);
  auto sumChannels = [&](Indices taps, Indices sources) {
    return asContraction(reduce(Reduction::Sum, channels, [&](Indices channel) {
      Scalar left =
          input(join({at[0], sources, group * channels + channel[0]}));
      return left * filter(join({taps, channel, feature}));
    }));
  };
  return asContraction(reduceWindow(Reduction::Sum, windows, spatial(at),
                                    spatial(input.getShape()), sumChannels));
}

static Tensor expand(ConvOp op) {
  return map(Tensor(op).getShape(),
             [&](Indices at) { return convolveDirectly(op, at); });
}

static Tensor expand(PadOp op) {
  return padWithLoops(Tensor(op.getSource()), Shape(op.getLow()),
                      Tensor(op).getShape(), 0);
}

namespace {
struct ExpandOps : firn::impl::ExpandOpsBase<ExpandOps> {
  void runOnOperation() override {
    DenseSet<Value> constants = findConstants(getOperation().front());
    std::optional<TensorBuilder> builder;
    for (Operation *op : getOpsOutsideBodies(getOperation())) {
      if (isa<ConvOp>(op) && suitsWinograd(cast<ConvOp>(op), constants))
        continue;
      TypeSwitch<Operation *>(op).Case<ContractOp, ConvOp, PadOp>(
          [&](auto named) {
            if (!builder || builder->getBlock() != op->getBlock())
              builder.emplace(named);
            builder->moveTo(named);
            named.replaceAllUsesWith(expand(named).getValue());
          });
    }
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
