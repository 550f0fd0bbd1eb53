// Delays an update in a loop until the old tensor has been read, so that it can
// be made in place. The gradient of a list's write clears an element and then
// reads it from the old list, which would copy the list in every iteration.

#include "dialects/firn/Constness.h"
#include "passes/Passes.h"
#include "passes/loops/Motion.h"

namespace firn {
#define GEN_PASS_DEF_SINKUPDATES
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// The last op of the update's block that uses the destination or a view of it.
static Operation *findLastReader(UpdateOp update) {
  Operation *last = update;
  SmallVector<Value> views{skipReshapes(update.getDestination())};
  while (!views.empty())
    for (Operation *user : views.pop_back_val().getUsers()) {
      if (auto view = dyn_cast<ReshapeOp>(user))
        views.push_back(view);
      else if (Operation *peer =
                   update->getBlock()->findAncestorOpInBlock(*user);
               peer && last->isBeforeInBlock(peer))
        last = peer;
    }
  return last;
}

static void sink(UpdateOp update) {
  Operation *reader = findLastReader(update);
  if (reader == update || reader->hasTrait<OpTrait::IsTerminator>())
    return;
  // Whatever needs the result goes along.
  SmallVector<Operation *> moving{update};
  DenseSet<Value> results{update};
  for (Operation *op = update; op != reader;) {
    op = op->getNextNode();
    if (llvm::none_of(getInputs(op),
                      [&](Value input) { return results.contains(input); }))
      continue;
    if (op == reader || !canMove(op))
      return;
    moving.push_back(op);
    results.insert_range(op->getResults());
  }
  for (Operation *op : llvm::reverse(moving))
    op->moveAfter(reader);
}

namespace {
struct SinkUpdates : firn::impl::SinkUpdatesBase<SinkUpdates> {
  void runOnOperation() override {
    // A called function may be the body of a loop.
    for (UpdateOp update : getOpsOutsideBodies<UpdateOp>(getOperation()))
      if ((getOperation().isPrivate() ||
           update->getParentOfType<scf::WhileOp>()) &&
          !update.getDestination().getDefiningOp<tensor::EmptyOp>())
        sink(update);
  }
};
} // namespace
