// Builds the regions first, as they decide the types of their op's results.

#include "compiler/import/Regions.h"

#include "compiler/import/Failure.h"
#include "compiler/import/Ops.h"
#include "dialects/tf/NodeLocation.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

/// Returns the types of what the region yields, unranked.
static Expected<SmallVector<Type>> addRegion(OpBuilder &builder,
                                             OperationState &state,
                                             TypeRange arguments,
                                             LoopPartBuilder build) {
  OpBuilder::InsertionGuard restore(builder);
  Block *block = builder.createBlock(
      state.addRegion(), {}, arguments,
      SmallVector<Location>(arguments.size(), state.location));
  Expected<Values> yielded = build(block->getArguments());
  if (!yielded)
    return yielded.takeError();
  tf::YieldOp::create(builder, state.location, *yielded);
  return tf::getUnrankedTypes(ValueRange(*yielded));
}

/// After an error the op is still made, since other ops may use its values.
static Expected<Values> finish(OpBuilder &builder, OperationState &state,
                               Error error) {
  Operation *op = builder.create(state);
  if (error)
    return error;
  return Values(op->getResults());
}

static Error addBranches(OpBuilder &builder, OperationState &state,
                         unsigned cases, BranchBuilder buildBranch) {
  for (unsigned region : llvm::seq(cases ? cases : 2)) {
    auto types = addRegion(builder, state, {}, [&](ValueRange) {
      return buildBranch(cases ? region : 1 - region);
    });
    if (!types)
      return types.takeError();
    if (region > 0 && *types != state.types)
      return fail("{0}: one branch gives {1}, but another {2}",
                  tf::describeNode(state.location), formatDTypes(state.types),
                  formatDTypes(*types));
    state.types.assign(*types);
  }
  return Error::success();
}

Expected<Values> createFork(OpBuilder &builder, Location location,
                            Value predicate, unsigned cases,
                            BranchBuilder buildBranch) {
  OperationState state(location, cases ? tf::CaseOp::getOperationName()
                                       : tf::IfOp::getOperationName());
  state.addOperands(predicate);
  return finish(builder, state,
                addBranches(builder, state, cases, buildBranch));
}

static Error addLoopParts(OpBuilder &builder, OperationState &state,
                          LoopPartBuilder buildCondition,
                          LoopPartBuilder buildBody) {
  auto tested = addRegion(builder, state, state.types, buildCondition);
  if (!tested)
    return tested.takeError();
  if (tested->size() != 1)
    return fail("{0}: the loop's condition must give one tensor, but gives {1}",
                tf::describeNode(state.location), tested->size());
  auto next = addRegion(builder, state, state.types, buildBody);
  if (!next)
    return next.takeError();
  if (*next != state.types)
    return fail("{0}: the loop starts with {1}, but its body gives {2}",
                tf::describeNode(state.location), formatDTypes(state.types),
                formatDTypes(*next));
  return Error::success();
}

Expected<Values> createLoop(OpBuilder &builder, Location location,
                            ValueRange inits, LoopPartBuilder buildCondition,
                            LoopPartBuilder buildBody) {
  OperationState state(location, tf::WhileOp::getOperationName(), inits,
                       tf::getUnrankedTypes(inits));
  return finish(builder, state,
                addLoopParts(builder, state, buildCondition, buildBody));
}

} // namespace firn::importer
