// Takes elements from an iterator, one at a time or in a loop.

#include "passes/lower/data/Iteration.h"

#include "dialects/tf/DatasetLoops.h"
#include "passes/lower/control/BlockLowering.h"
#include "passes/lower/objects/SharedResource.h"

using namespace mlir;
using namespace firn;

static TensorBuilder &builder() { return TensorBuilder::get(); }

Iterator Iterator::over(const Dataset &dataset) {
  Scalar number = SharedResources::get().addUnnamed(iteratorKind).number;
  callRuntime("firn_rt_iterator_start", {number, dataset.handle()}, {});
  return {number, dataset.type};
}

Tensor Iterator::advance(AtEnd atEnd) const {
  int64_t words = 1;
  for (const Component &component : type)
    words += (component.kind == Component::Nested) +
             llvm::count(component.shape, -1);
  return callRuntime("firn_rt_iterator_next",
                     {number, makeSpecs(type), asBool(atEnd == ReportEnd)},
                     uninitialized({words}, dtype::int64()))[0];
}

Tensors Iterator::read(const Tensor &found) const {
  Tensors values;
  int64_t next = 1;
  for (auto [column, component] : llvm::enumerate(type)) {
    if (component.kind == Component::Nested) {
      values.push_back(fromColumn(component, fromScalar(found(next++))));
      continue;
    }
    Shape shape;
    for (int64_t size : component.shape)
      shape.push_back(size < 0 ? max(toIndex(found(next++)), Index(0)) : size);
    Tensor room = uninitialized(shape, getColumnType(component));
    values.push_back(
        fromColumn(component, callRuntime("firn_rt_iterator_read",
                                          {number, Scalar(column)}, room)[0]));
  }
  return values;
}

void Iterator::stop() const {
  callRuntime("firn_rt_iterator_stop", {number}, {});
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

static Tensors joinTensors(ArrayRef<Tensor> first, ArrayRef<Tensor> second) {
  Tensors all(first);
  llvm::append_range(all, second);
  return all;
}

/// Calls a function whose first results are the next state.
static Tensors step(const NodeFunction &function, ArrayRef<Tensor> state,
                    ArrayRef<Tensor> element) {
  Tensors results = function.call(joinTensors(state, element));
  auto isAlike = [](const Tensor &a, const Tensor &b) {
    return a.getType() == b.getType();
  };
  if (!llvm::all_of_zip(ArrayRef(results).take_front(state.size()), state,
                        isAlike))
    refuse("its function must return a state with the dtypes of the first");
  return builder().failed() ? Tensors(state) : results;
}

Tensors firn::reduceDataset(const Dataset &dataset, ArrayRef<Tensor> state,
                            const NodeFunction &function) {
  if (builder().failed())
    return {};
  const InlinedScan *scan = dataset.scan.get();
  auto isSame = [](const Tensor &a, const Tensor &b) {
    return a.getValue() == b.getValue();
  };
  bool isShared =
      scan && llvm::equal(scan->state, state, isSame) &&
      tf::keepsScanState(scan->function.callee, function.callee, state.size());
  Iterator iterator = Iterator::over(dataset);

  // The loop carries what `advance` has found, the scan's state and its own.
  Tensors inits = {iterator.advance(Iterator::ReportEnd)};
  if (scan && !isShared)
    inits.append(scan->state);
  llvm::append_range(inits, state);
  auto condition = [](ArrayRef<Tensor> carried) {
    return Iterator::hasElement(carried[0]);
  };
  auto body = [&](ArrayRef<Tensor> carried) -> Tensors {
    Tensors element = iterator.read(carried[0]), next = {carried[0]};
    if (scan) {
      size_t count = scan->state.size();
      Tensors results = step(scan->function, carried.slice(1, count), element);
      element.assign(results.begin() + count, results.end());
      if (!isShared)
        next.append(results.begin(), results.begin() + count);
    }
    auto goOn = [&] {
      llvm::append_range(
          next,
          ArrayRef(step(function, carried.take_back(state.size()), element))
              .take_front(state.size()));
      next[0] = iterator.advance(Iterator::ReportEnd);
      return next;
    };
    if (!scan || !scan->predicate)
      return goOn();
    Tensors passes = scan->predicate->call(element);
    checkScalarResult(getElementType(passes), dtype::boolean());
    if (builder().failed())
      return {};
    return branch(passes[0](), goOn, [&] {
      return joinTensors(splat(carried[0].getShape(), Scalar(0)),
                         carried.drop_front());
    });
  };
  Tensors results =
      repeat(inits, {condition, body}, BlockLowering::get().getHistory());
  if (builder().failed())
    return {};
  iterator.stop();
  return Tensors(ArrayRef(results).take_back(state.size()));
}
