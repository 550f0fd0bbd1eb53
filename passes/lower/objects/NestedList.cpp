// Pushes and pops objects part by part.

#include "passes/lower/objects/NestedList.h"

#include "passes/lower/control/Regions.h"
#include "passes/lower/objects/Objects.h"

using namespace firn;

NestedList::NestedList(const Tensor &limit)
    : count(fromSize(0)), limit(limit), sample(makeAbsent()) {}

Index NestedList::getCount() const { return max(toIndex(count()), Index(0)); }

void NestedList::forEachPart(llvm::function_ref<void(Tensor &)> visit) {
  visit(count);
  visit(limit);
  llvm::for_each(lists, visit);
}

/// An object that is visible here, in the layout of both; null if that of
/// `sample` is enough.
static Tensor findWiderLayout(const Tensor &sample, const Tensor &like) {
  Tensor own = widen(makeAbsent(), sample), wider = widen(own, like);
  return own.getValue() == wider.getValue() ? Tensor() : wider;
}

/// A loop's list is widened before the loop, when it has nothing to convert.
bool NestedList::admit(const Tensor &like) {
  Tensor wider = findWiderLayout(sample, like);
  if (!wider.getValue())
    return false;
  NestedList converted(limit);
  converted.sample = wider;
  for (const Tensor &part : getParts(wider))
    converted.lists.push_back(makeHandle(List(part.getType(), 0)));

  auto convert = [&](const Index &i, const Tensor &handle) {
    Tensors parts = llvm::map_to_vector<1>(lists, [&](const Tensor &list) {
      return getList(list).read(Positions::at(i), {});
    });
    NestedList longer = *Objects::get().find<NestedList>(handle);
    llvm::ArrayRef<Tensor> rest = parts;
    if (!TensorBuilder::get().failed())
      longer.push(withParts(sample, rest));
    return makeHandle(longer);
  };
  *this = *Objects::get().find<NestedList>(
      repeat(getCount(), makeHandle(converted), convert));
  return true;
}

bool NestedList::widen(const NestedList &other) {
  bool changed = admit(other.sample);
  if (TensorBuilder::get().failed() ||
      findWiderLayout(other.sample, sample).getValue())
    return changed;
  return widenEach(lists, other.lists) || changed;
}

void NestedList::push(const Tensor &handle) {
  checkRoom(getCount(), limit);
  Tensor element = firn::widen(handle, sample);
  admit(element);
  Tensors parts = getParts(firn::widen(element, sample));
  for (auto [part, own] : llvm::zip(parts, lists)) {
    List list = getList(own);
    list.push(part);
    own = makeHandle(list);
  }
  count = fromSize(getCount() + 1);
}

Tensor NestedList::pop() {
  require(getCount() > 0, "cannot take an element from an empty list");
  count = fromSize(getCount() - 1);
  Tensors parts;
  for (Tensor &own : lists) {
    List list = getList(own);
    parts.push_back(list.pop({}));
    own = makeHandle(list);
  }
  llvm::ArrayRef<Tensor> rest = parts;
  return withParts(sample, rest);
}
