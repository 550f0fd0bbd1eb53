// Makes one pass over memory of an optimiser's step that the graph spells out
// as an assignment to each slot and one to the variable, as Keras does.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/OwnPoint.h"
#include "passes/Passes.h"
#include "passes/state/Writes.h"

namespace firn {
#define GEN_PASS_DEF_MERGEUPDATES
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// A variable and three slots, as in AMSGrad.
static constexpr size_t maxSteps = 4;

namespace {
/// An assignment that replaces each element of a variable in place.
struct Step {
  AssignOp assign;
  UpdateOp update;

  StringAttr getVariable() { return assign.getVariableAttr().getAttr(); }
};
using Group = SmallVector<Step, maxSteps>;

class Merger {
public:
  Merger(func::FuncOp function, const CalleeWrites &callees)
      : writes(function, callees) {}

  void findGroups(Block &block);
  void merge(Group &group);

  std::vector<Group> groups;

private:
  std::optional<Step> getStep(AssignOp assign) const;
  bool canMerge(MutableArrayRef<Step> steps);
  void divide(MutableArrayRef<Step> run);

  Writes writes;
  /// The loads in steps that see a variable as it is at the time, and which.
  DenseMap<Operation *, StringAttr> currentLoads;
};
} // namespace

static StringAttr getVariable(ReadOp read) {
  return read.getVariableAttr().getAttr();
}

std::optional<Step> Merger::getStep(AssignOp assign) const {
  auto update = assign.getValue().getDefiningOp<UpdateOp>();
  auto read =
      update ? update.getDestination().getDefiningOp<ReadOp>() : nullptr;
  if (!read || read.getVariable() != assign.getVariable() ||
      read->getNextNode() != update || update->getNextNode() != assign ||
      !update->hasOneUse() || !hasFixedPlace(update.getType()) ||
      update.getStaticExtents() != update.getType().getShape() ||
      holds<ReduceOp, CheckOp, scf::IfOp>(update))
    return std::nullopt;
  Block &body = update.getBlock();
  bool isPointwise = llvm::all_of(body, [&](Operation &op) {
    return !isa<StoreOp, CurrentOp>(op) ||
           llvm::equal(op.getOperands().drop_front(isa<StoreOp>(op)),
                       body.getArguments());
  });
  return isPointwise ? std::optional(Step{assign, update}) : std::nullopt;
}

/// All steps will be made where the last one is.
bool Merger::canMerge(MutableArrayRef<Step> steps) {
  llvm::SmallDenseSet<StringAttr> variables;
  for (Step &step : steps)
    if (step.update.getType() != steps[0].update.getType() ||
        !variables.insert(step.getVariable()).second)
      return false;

  // Each step must save reading something that an earlier one has touched.
  llvm::SmallDenseSet<const void *> touched;
  for (Step &step : steps) {
    SmallVector<const void *> own{step.getVariable().getAsOpaquePointer()};
    for (LoadOp load : step.update.getBlock().getOps<LoadOp>()) {
      Value source = skipReshapes(load.getSource());
      auto read = source.getDefiningOp<ReadOp>();
      bool isOwn = readsOwnPoint(load);
      if (read && variables.contains(getVariable(read))) {
        if (!isOwn || read->getBlock() != step.update->getBlock() ||
            writes.areBetween(getVariable(read), read, step.update))
          return false;
        currentLoads[load] = getVariable(read);
        own.push_back(getVariable(read).getAsOpaquePointer());
      } else if (isOwn) {
        own.push_back(source.getAsOpaquePointer());
      }
    }
    if (!touched.empty() &&
        llvm::none_of(own, [&](const void *x) { return touched.contains(x); }))
      return false;
    touched.insert_range(own);
  }

  // Nothing else may see that the earlier steps come late.
  auto isInStep = [&](Operation *user) {
    return llvm::any_of(
        steps, [&](Step &step) { return step.update->isAncestor(user); });
  };
  for (Operation *op = steps[0].assign; op != steps.back().assign;
       op = op->getNextNode())
    if (auto read = dyn_cast<ReadOp>(op);
        read && variables.contains(getVariable(read)) &&
        !llvm::all_of(read->getUsers(), isInStep))
      return false;
  return true;
}

void Merger::divide(MutableArrayRef<Step> run) {
  while (!run.empty()) {
    size_t count = std::min(run.size(), maxSteps);
    while (count > 1 && !canMerge(run.take_front(count)))
      --count;
    if (count > 1)
      groups.emplace_back(run.take_front(count));
    run = run.drop_front(count);
  }
}

/// A run of steps ends at anything that may fail, or write.
void Merger::findGroups(Block &block) {
  SmallVector<Step> run;
  for (Operation &op : block) {
    auto assign = dyn_cast<AssignOp>(op);
    if (std::optional<Step> step = assign ? getStep(assign) : std::nullopt) {
      run.push_back(*step);
    } else if (!run.empty() && !isa<ReadOp>(op) && !isMemoryEffectFree(&op)) {
      divide(run);
      run.clear();
    }
    if (isControlFlow(&op))
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          findGroups(inner);
  }
  divide(run);
}

void Merger::merge(Group &group) {
  RankedTensorType type = group[0].update.getType();
  ImplicitLocOpBuilder builder(group.back().assign.getLoc(),
                               group.back().assign);
  ArrayAttr names =
      builder.getArrayAttr(llvm::map_to_vector(group, [](Step step) {
        return Attribute(step.assign.getVariableAttr());
      }));
  auto open = OpenOp::create(builder, names, type.getElementType());
  auto merged = UpdateOp::create(builder, open.getVector(), ValueRange(),
                                 type.getShape(), ArrayRef<int64_t>());
  CommitOp::create(builder, names, merged);
  Block *body = builder.createBlock(&merged.getRegion());
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    body->addArgument(builder.getIndexType(), builder.getLoc());

  IndexAnalysis indices;
  Index within =
      linearize(indices.get(body->getArguments()), Shape(type.getShape()));
  llvm::SmallDenseMap<StringAttr, Value> places, elements;
  for (auto [step, start] : llvm::zip(group, open.getOffsets())) {
    Value place = emitIndex(builder, indices.get(start) + within);
    places[step.getVariable()] = place;
    elements[step.getVariable()] =
        CurrentOp::create(builder, getScalarType(type), place);
  }
  for (Step &step : group) {
    IRMapping mapping;
    mapping.map(step.update.getBlock().getArguments(), body->getArguments());
    for (Operation &op : step.update.getBlock()) {
      StringAttr source =
          isa<CurrentOp>(op) ? step.getVariable() : currentLoads.lookup(&op);
      if (auto store = dyn_cast<StoreOp>(op))
        elements[step.getVariable()] =
            mapping.lookupOrDefault(store.getValue());
      else if (Value element = elements.lookup(source))
        mapping.map(op.getResult(0), element);
      else
        builder.clone(op, mapping);
    }
  }
  for (Step &step : group) {
    StoreOp::create(builder, elements[step.getVariable()],
                    places[step.getVariable()]);
    step.assign.erase();
  }
}

static void mergeUpdates(func::FuncOp function, const CalleeWrites &callees) {
  Merger merger(function, callees);
  merger.findGroups(function.front());
  for (Group &group : merger.groups)
    merger.merge(group);
  eraseDeadCode(function.front());
}

namespace {
struct MergeUpdates : firn::impl::MergeUpdatesBase<MergeUpdates> {
  void runOnOperation() override {
    forEachFunctionWithState(getOperation(), mergeUpdates);
  }
};
} // namespace
