// Builds an `scf.while`, widening what it carries to a fixed point.

#include "passes/lower/control/LoopStrings.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/control/Signature.h"
#include "passes/lower/control/TripCount.h"
#include "passes/lower/objects/Objects.h"

using namespace mlir;
using namespace firn;

using Course = LoopHistory::Course;
using Trend = LoopHistory::Trend;

static TensorBuilder &builder() { return TensorBuilder::get(); }

static int64_t getStep(Trend trend) {
  return trend == Trend::Up ? 1 : trend == Trend::Down ? -1 : 0;
}

/// Moves `trend` on if the step from `now` to `next` is not what it says.
static bool revise(Trend &trend, const std::optional<Index> &now,
                   const std::optional<Index> &next, bool mayCount) {
  if (!now || (next && *now + getStep(trend) == *next)) {
    trend = now ? trend : Trend::Varies;
    return false;
  }
  // A number that starts large is a hash or a seed, and may wrap around.
  bool mayStart = mayCount && trend == Trend::Same &&
                  llvm::isInt<25>(now->getConstantTerm());
  trend = mayStart && next == *now + 1   ? Trend::Up
          : mayStart && next == *now - 1 ? Trend::Down
                                         : Trend::Varies;
  return true;
}

namespace {
/// Carries `inits`, and after them the states of all resources.
class LoopBuilder {
public:
  LoopBuilder(ArrayRef<Tensor> inits, Loop loop, LoopHistory &history);

  Tensors build();

private:
  enum Outcome : uint8_t { Built, Revised, NeverRuns };
  Outcome attempt(scf::WhileOp op);
  void buildBody(scf::WhileOp op, const Index &counter, bool &isRevised);

  void findParts();
  Signature getSignature(const Index &counter) const;
  /// Sets the states, and returns the other values.
  Tensors receive(const Signature &signature, ValueRange operands);
  Tensors withStates(Tensors others) const;

  bool reviseLayouts(MutableArrayRef<Tensor> next);
  bool reviseCourses(const Signature &assumed, ArrayRef<Tensor> next);

  Loop loop;
  LoopHistory &history;
  const Objects::States before = Objects::get().states;
  size_t count;
  Tensors values, parts;
  SmallVector<Course *> courses;
  TripCount trips;
};
} // namespace

LoopBuilder::LoopBuilder(ArrayRef<Tensor> inits, Loop loop,
                         LoopHistory &history)
    : loop(loop), history(history), count(inits.size()),
      values(withStates(Tensors(inits))) {
  if (history.courses.size() != values.size()) {
    history.layouts.clear();
    history.courses.assign(values.size(), {});
  }
  // A resource of an earlier attempt is another one, and a tensor has no
  // layout.
  for (auto [value, layout] : llvm::zip(values, history.layouts))
    if (Objects::get().findAny(layout) &&
        !Objects::get().find<Resource>(layout) &&
        !Objects::get().find<SharedResource *>(layout))
      value = widen(value, layout);
}

Tensors LoopBuilder::withStates(Tensors others) const {
  for (Value resource : llvm::make_first_range(before))
    others.push_back(Objects::get().states.lookup(resource));
  return others;
}

/// A value whose layout has changed starts its courses again.
void LoopBuilder::findParts() {
  parts.clear();
  courses.clear();
  for (auto [value, known] : llvm::zip(values, history.courses)) {
    Tensors own = getParts(value);
    if (known.size() != own.size())
      known.assign(own.size(), {});
    for (auto [part, course] : llvm::zip(own, known)) {
      course.sizes.resize(part.getRank());
      course.groups.resize(part.getRank());
      if (isScalarLike(part))
        course.elements.resize(*part.getCount().getConstant());
      courses.push_back(&course);
    }
    parts.append(own);
  }
}

Signature LoopBuilder::getSignature(const Index &counter) const {
  Signature signature;
  Groups<std::pair<unsigned, Index>> groups;
  for (auto [part, course] : llvm::zip(parts, courses)) {
    Form &form = signature.forms.emplace_back();
    form.type = part.getType();
    if (!course->changes)
      form.shared = part;
    bool isSpread = isScalarLike(part) &&
                    llvm::count(course->sizes, Trend::Same) == part.getRank();
    if (isSpread)
      form.spread = part.getShape();
    for (auto [position, first, trend] :
         llvm::enumerate(getNumbers(part, isSpread),
                         isSpread ? course->elements : course->sizes))
      if (first && trend != Trend::Varies)
        form.numbers.push_back({*first + getStep(trend) * counter});
      else
        form.numbers.push_back(
            {{},
             isSpread ? 0 : groups.get({course->groups[position], *first})});
  }
  return signature;
}

Tensors LoopBuilder::receive(const Signature &signature, ValueRange operands) {
  Tensors received = signature.receive(operands.drop_front()), results;
  ArrayRef<Tensor> rest = received;
  for (const Tensor &value : values)
    results.push_back(withParts(value, rest));
  Objects::get().states = before;
  for (auto [entry, state] :
       llvm::zip(Objects::get().states, ArrayRef(results).drop_front(count)))
    entry.second = state;
  results.truncate(count);
  return results;
}

//===----------------------------------------------------------------------===//
// Widening
//===----------------------------------------------------------------------===//

/// Runs in the body, and brings `next` and the first values to one layout.
bool LoopBuilder::reviseLayouts(MutableArrayRef<Tensor> next) {
  bool isRevised = false;
  for (auto [value, later] : llvm::zip(values, next)) {
    later = widen(later, value);
    OpBuilder::InsertionGuard guard(builder());
    builder().setInsertionPoint(builder().getInsertionBlock()->getParentOp());
    Value old = std::exchange(value, widen(value, later)).getValue();
    isRevised |= old != value.getValue();
  }
  history.layouts = values;
  return isRevised;
}

bool LoopBuilder::reviseCourses(const Signature &assumed,
                                ArrayRef<Tensor> next) {
  bool isRevised = false;
  Groups<std::pair<unsigned, Index>> groups;
  llvm::SmallDenseMap<unsigned, Index> successors;
  for (auto [form, course, later] : llvm::zip(assumed.forms, courses, next)) {
    if (!course->changes && later.getValue() == form.shared.getValue())
      continue;
    isRevised |= !std::exchange(course->changes, true);

    for (auto [axis, size] : llvm::enumerate(later.getShape())) {
      Form::Number now =
          form.spread ? Form::Number{(*form.spread)[axis]} : form.numbers[axis];
      isRevised |= revise(course->sizes[axis], now.known, size, true);
      if (now.known)
        continue;
      isRevised |=
          successors.try_emplace(now.group, size).first->second != size;
      course->groups[axis] = groups.get({now.group, size});
    }
    if (form.spread == later.getShape())
      for (auto [trend, now, element] :
           llvm::zip(course->elements, form.numbers, getNumbers(later, true)))
        isRevised |= revise(trend, now.known, element, !isBool(form.type));
  }
  return isRevised;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

static Index makeCounter(Value value, const std::optional<Index> &limit = {}) {
  IndexAnalysis &indices = builder().indices;
  const Atom &atom = limit ? indices.addLoop(value, *limit)
                           : indices.addSymbol(value, {.min = 0});
  indices.define(value, Index(atom));
  builder().counters.insert(&atom);
  return Index(atom);
}

void LoopBuilder::buildBody(scf::WhileOp op, const Index &counter,
                            bool &isRevised) {
  Signature signature = getSignature(counter);
  Tensors next =
      withStates(loop.body(receive(signature, op.getAfterArguments())));
  if (builder().failed())
    return;
  builder().setLoc(op.getLoc());
  Tensors nextParts;
  if ((isRevised = reviseLayouts(next)) || builder().failed())
    return;
  for (const Tensor &value : next)
    nextParts.append(getParts(value));
  if ((isRevised = reviseCourses(signature, nextParts)))
    return;
  SmallVector<Tensor *> changing;
  for (auto [part, course] : llvm::zip(nextParts, courses))
    if (course->changes)
      changing.push_back(&part);
  compactStrings(op, changing);
  SmallVector<Value> operands = signature.send(nextParts);
  operands.insert(operands.begin(), builder().emit(counter + 1));
  scf::YieldOp::create(builder(), operands);
}

static bool isSameValue(const Tensor &a, const Tensor &b) {
  return a.getValue() == b.getValue();
}

LoopBuilder::Outcome LoopBuilder::attempt(scf::WhileOp op) {
  for (Region &region : op->getRegions())
    for (Block &block = region.emplaceBlock(); Type type : op.getResultTypes())
      block.addArgument(type, op.getLoc());

  bool runs = false;
  builder().enter(*op.getBeforeBody(), [&] {
    Index counter = makeCounter(op.getBeforeArguments()[0]);
    Tensors arguments = receive(getSignature(counter), op.getBeforeArguments());
    Tensors states = withStates({});
    Scalar condition = loop.condition(arguments);
    if (builder().failed() || condition.getInteger() == 0)
      return;
    runs = true;
    history.conditionHasEffects =
        !llvm::equal(states, withStates({}), isSameValue);
    trips = findTripCount(condition, *counter.getAtom());
    Value more = condition.getValue();
    if (trips.isExact)
      more = arith::CmpIOp::create(builder(), arith::CmpIPredicate::slt,
                                   builder().emit(counter),
                                   builder().emit(*trips.limit));
    scf::ConditionOp::create(builder(), more, op.getBeforeArguments());
  });
  if (!runs)
    return NeverRuns;
  if (history.conditionHasEffects)
    return Revised;

  bool isRevised = false;
  Block &body = *op.getAfterBody();
  Index counter = makeCounter(body.getArgument(0), trips.limit);
  if (!builder().enter(body, [&] { buildBody(op, counter, isRevised); }))
    builder().enter(
        body, [&] { scf::YieldOp::create(builder(), body.getArguments()); });
  return isRevised ? Revised : Built;
}

/// Only the body can change what is carried, so a condition that changes a
/// state runs once before the loop, and then at the end of the body.
static Tensors buildRotated(ArrayRef<Tensor> inits, Loop loop,
                            LoopHistory &history) {
  auto withCondition = [&](Tensors others) {
    if (!builder().failed())
      others.push_back(fromScalar(loop.condition(others)));
    return others;
  };
  Tensors first = withCondition(Tensors(inits));
  LoopHistory rotated = std::move(history);
  rotated.conditionHasEffects = false;
  Tensors results = repeat(first,
                           {[](ArrayRef<Tensor> all) { return all.back()(); },
                            [&](ArrayRef<Tensor> all) {
                              return withCondition(loop.body(all.drop_back()));
                            }},
                           rotated);
  history = std::move(rotated);
  history.conditionHasEffects = true;
  results.truncate(inits.size());
  return results;
}

Tensors LoopBuilder::build() {
  Tensors inits(ArrayRef(values).take_front(count));
  Location location = builder().getLoc();
  while (!builder().failed()) {
    findParts();
    // Where a size moves with the counter, its type must not be a constant.
    Index unknown(builder().indices.addSymbol(nullptr, {}));
    Signature signature = getSignature(unknown);
    SmallVector<Value> operands = signature.send(parts);
    operands.insert(operands.begin(), builder().emit(0));
    auto op = scf::WhileOp::create(builder(), ValueRange(operands).getTypes(),
                                   operands);
    Outcome outcome = attempt(op);
    builder().setLoc(location);
    if (outcome == Built && !builder().failed()) {
      // A limit that may be negative is a number from data, and no size.
      bool isKnown = trips.isExact && (trips.limit->getConstant() ||
                                       trips.limit->isNonNegative());
      Index last =
          isKnown ? max(*trips.limit, Index(0)) : makeCounter(op.getResult(0));
      return receive(getSignature(last), op.getResults());
    }
    builder().discard(op);
    Objects::get().states = before;
    if (outcome == NeverRuns && !builder().failed()) {
      loop.condition(inits);
      break;
    }
    if (history.conditionHasEffects)
      return buildRotated(inits, loop, history);
  }
  return inits;
}

Tensors firn::repeat(ArrayRef<Tensor> inits, Loop loop, LoopHistory &history) {
  if (builder().failed())
    return Tensors(inits);
  if (!history.conditionHasEffects)
    return LoopBuilder(inits, loop, history).build();
  return buildRotated(inits, loop, history);
}

Tensor firn::repeat(const Index &count, const Tensor &x,
                    function_ref<Tensor(const Index &, const Tensor &)> step) {
  LoopHistory history;
  return repeat({fromSize(0), x},
                {[&](ArrayRef<Tensor> carried) { return carried[0]() < count; },
                 [&](ArrayRef<Tensor> carried) {
                   Index i = toIndex(carried[0]());
                   return Tensors{fromSize(i + 1), step(i, carried[1])};
                 }},
                history)[1];
}
