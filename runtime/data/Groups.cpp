// Datasets that sort the elements of their input into groups, by a key.

#include "runtime/data/Function.h"
#include "runtime/data/Replay.h"

#include <stdlib.h>

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
/// A `Group` has a `key`, and can be moved as bytes.
template <typename Group> class Groups {
public:
  explicit Groups(firn_instance *instance) : groups(instance), numbers{} {}
  ~Groups() { numbers.clear(groups.instance->allocator); }

  /// A new group has nothing but its key. Null if the call has failed.
  Group *findOrAdd(const char *node, int64_t key) {
    // Both steps can be undone, so keys differ exactly if their hashes do.
    uint64_t hash = __builtin_bswap64(uint64_t(key) * 0x9e3779b97f4a7c15);
    uint64_t *number =
        hash ? numbers.find(hash, groups.instance->allocator) : &numberOfZero;
    if (!number) {
      failForMemory(groups.instance, node);
      return nullptr;
    }
    if (!*number && groups.emplace(Group{key}))
      *number = groups.size();
    return *number ? &groups[int64_t(*number) - 1] : nullptr;
  }

  /// Gives each once, in the order of their keys, and then null. None can be
  /// found any more.
  Group *drain() {
    if (!drained && groups.size())
      qsort(groups.begin(), groups.size(), sizeof(Group),
            [](const void *left, const void *right) {
              int64_t a = static_cast<const Group *>(left)->key;
              int64_t b = static_cast<const Group *>(right)->key;
              return (a > b) - (a < b);
            });
    return drained < groups.size() ? &groups[drained++] : nullptr;
  }

private:
  Array<Group> groups;
  /// By a key's hash, its place in `groups` plus one.
  CounterTable numbers;
  /// That of the one key whose hash is 0.
  uint64_t numberOfZero = 0;
  int64_t drained = 0;
};

/// Hands each group to a function when it is full, and the rest at the end.
class GroupByWindow : public Stage {
public:
  struct Settings {
    Callback key, reduce, windowSize;
  };
  GroupByWindow(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Stage(dataset, scope), getKey(dataset, scope, settings.key),
        reduce(dataset, scope, settings.reduce),
        getWindowSize(dataset, scope, settings.windowSize), scope(scope),
        groups(instance) {}

  Element next() override {
    while (true) {
      if (Element element = inner ? inner->next() : nullptr)
        return element;
      if (hasFailed())
        return nullptr;
      inner = {};
      Group *group = fillGroup();
      if (hasFailed() || (!group && !(group = groups.drain())))
        return nullptr;
      if (group->elements)
        flush(*group);
    }
  }

private:
  struct Group {
    int64_t key, windowSize;
    Ref<Elements> elements;
  };

  bool startWindow(Group &group);
  Group *fillGroup();
  void flush(Group &group);

  Function getKey, reduce, getWindowSize;
  Scope scope;
  Groups<Group> groups;
  Ref<Cursor> inner;
};

/// Folds each group into a state, and gives a result for each at the end.
class GroupByReducer : public Stage {
public:
  struct Settings {
    Callback key, start, reduce, finish;
  };
  GroupByReducer(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Stage(dataset, scope), getKey(dataset, scope, settings.key),
        start(dataset, scope, settings.start),
        reduce(dataset, scope, settings.reduce),
        finish(dataset, scope, settings.finish), groups(instance),
        arguments(instance, reduce.parameters.count) {}

  Element next() override {
    while (Element element = pull())
      if (!add(element))
        return nullptr;
    while (Group *group = hasFailed() ? nullptr : groups.drain())
      if (group->state)
        return finish(group->state->get());
    return nullptr;
  }

private:
  struct Group {
    int64_t key;
    Ref<Record> state;
  };

  bool add(Element element);
  /// Makes the results of a function the group's state.
  bool advance(Group &group, Function &function, Element given);

  Function getKey, start, reduce, finish;
  Groups<Group> groups;
  Views arguments;
};
} // namespace

bool GroupByWindow::startWindow(Group &group) {
  firn_tensor key = {&group.key};
  if (Element size = group.windowSize > 0 ? nullptr : getWindowSize(&key))
    group.windowSize = getScalar<int64_t>(*size);
  if (group.windowSize <= 0)
    dataset->refuse("the size of a window must be positive, not %" PRId64,
                    group.windowSize);
  group.elements = make<Elements>(instance, instance, dataset->getInput().spec);
  return !hasFailed();
}

GroupByWindow::Group *GroupByWindow::fillGroup() {
  while (Element element = pull()) {
    Element key = getKey(element);
    Group *group =
        key ? groups.findOrAdd(dataset->node, getScalar<int64_t>(*key))
            : nullptr;
    if (!group || (!group->elements && !startWindow(*group)) ||
        !group->elements->add(element))
      return nullptr;
    if (group->elements->items.size() == group->windowSize)
      return group;
  }
  return nullptr;
}

void GroupByWindow::flush(Group &group) {
  Ref<Dataset> window =
      makeWindow(*dataset, group.elements, 0, group.elements->spec.count);
  group.elements = {};
  firn_tensor arguments[] = {{&group.key}, {window.get()}};
  if (window)
    inner = reduce.open(arguments, scope.enter(1));
}

bool GroupByReducer::advance(Group &group, Function &function, Element given) {
  // The function gets the old state's record for its next results.
  Ref<Record> spare = group.state
                          ? group.state
                          : make<Record>(instance, instance, finish.parameters);
  if (!spare || !function(given))
    return false;
  group.state = function.results;
  function.results = spare;
  return true;
}

bool GroupByReducer::add(Element element) {
  Element key = getKey(element);
  Group *group =
      key ? groups.findOrAdd(dataset->node, getScalar<int64_t>(*key)) : nullptr;
  if (!group || (!group->state && !advance(*group, start, key)))
    return false;
  int64_t carried = finish.parameters.count;
  for (int64_t i = 0; i < arguments.size(); ++i)
    arguments[i] = i < carried ? group->state->get()[i] : element[i - carried];
  return advance(*group, reduce, arguments.begin());
}

extern "C" void firn_rt_data_group_by_window(
    firn_instance *instance, const char *node, int64_t site, intptr_t key,
    const int64_t *keySpecs, intptr_t reduce, const int64_t *reduceSpecs,
    intptr_t size, const int64_t *sizeSpecs, int64_t *handle) {
  Maker maker(instance, node, site, handle);
  maker.finish<GroupByWindow>(
      maker.getCardinality() == Infinite ? Infinite : Unknown,
      {{key, keySpecs}, {reduce, reduceSpecs}, {size, sizeSpecs}});
}

extern "C" void firn_rt_data_group_by_reducer(
    firn_instance *instance, const char *node, int64_t site, intptr_t key,
    const int64_t *keySpecs, intptr_t start, const int64_t *startSpecs,
    intptr_t reduce, const int64_t *reduceSpecs, intptr_t finish,
    const int64_t *finishSpecs, int64_t *handle) {
  Maker(instance, node, site, handle)
      .finish<GroupByReducer>(Unknown, {{key, keySpecs},
                                        {start, startSpecs},
                                        {reduce, reduceSpecs},
                                        {finish, finishSpecs}});
}
