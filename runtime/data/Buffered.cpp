// Datasets that keep elements to give them later: caches, windows and groups.

#include "runtime/data/Function.h"

#include <stdlib.h>

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
/// Gives kept elements, or those of their columns that start at `first`.
class Replay : public Cursor {
public:
  struct Settings {
    Ref<Elements> elements;
    int64_t first;
  };
  Replay(Dataset &dataset, const Scope &, const Settings &settings)
      : Cursor(dataset), elements(settings.elements), first(settings.first),
        views(instance, elements->spec.count) {}

  Element next() override {
    if (position == elements->items.size())
      return nullptr;
    return elements->items[position++].view(elements->spec, views) + first;
  }

private:
  Ref<Elements> elements;
  int64_t first, position = 0;
  Views views;
};
} // namespace

static Ref<Dataset> makeWindow(const Dataset &origin,
                               const Ref<Elements> &elements, int64_t first,
                               int64_t columns) {
  Ref<Dataset> window = make<DatasetOf<Replay>>(
      origin.instance, Replay::Settings{elements, first}, origin.instance,
      origin.node, Spec{columns, elements->spec.columns + first}, Ref<Record>(),
      0);
  if (window) {
    window->cardinality = elements->items.size();
    window->depth = origin.depth;
  }
  return window;
}

namespace {
/// Fills the cache, which counts only once a pass is complete.
class CacheWriter : public Stage {
public:
  CacheWriter(Dataset &dataset, const Scope &scope, Ref<Elements> &cache)
      : Stage(dataset, scope), cache(cache),
        seen(make<Elements>(instance, instance, dataset.spec)) {}

  Element next() override {
    Element element = pull();
    if (hasFailed() || (element && !seen->add(element)))
      return nullptr;
    if (!cache && (!element || seen->items.size() == dataset->cardinality))
      cache = seen;
    return element;
  }

private:
  Ref<Elements> &cache;
  Ref<Elements> seen;
};

class CacheDataset : public Dataset {
public:
  using Dataset::Dataset;

  Ref<Cursor> open(const Scope &scope) override {
    if (cache)
      return make<Replay>(instance, *this, scope, Replay::Settings{cache, 0});
    return make<CacheWriter>(instance, *this, scope, cache);
  }

private:
  Ref<Elements> cache;
};

/// An element has a dataset for each column of the input.
class Window : public Stage {
public:
  struct Settings {
    int64_t size, shift, stride;
    bool dropsRemainder;

    /// How many elements of the input a full window spans.
    int64_t getSpan() const {
      int64_t last = multiply(size - 1, stride);
      return last < 0 || last == INT64_MAX ? INT64_MAX : last + 1;
    }
  };
  Window(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Stage(dataset, scope), settings(settings),
        given(dataset.getInput().spec),
        ahead(make<Elements>(instance, instance, given)),
        windows(make<Record>(instance, instance, dataset.spec)),
        views(instance, given.count) {}

  Element next() override {
    Array<Packed> &items = ahead->items;
    while (skipped && pull())
      --skipped;
    while (!hasFailed() && items.size() < settings.getSpan())
      if (Element element = pull(); !element || !ahead->add(element))
        break;
    if (hasFailed() || !items.size() ||
        (settings.dropsRemainder && items.size() < settings.getSpan()))
      return nullptr;

    Ref<Elements> chosen = make<Elements>(instance, instance, given);
    int64_t count = (items.size() - 1) / settings.stride + 1;
    for (int64_t i = 0; i < count && !hasFailed(); ++i)
      chosen->add(items[i * settings.stride].view(given, views));
    for (int64_t i = 0; i < given.count && !hasFailed(); ++i)
      windows->set(i, {makeWindow(*dataset, chosen, i, 1).get()});
    skipped = settings.shift > items.size() ? settings.shift - items.size() : 0;
    items.dropFront(settings.shift - skipped);
    return hasFailed() ? nullptr : windows->get();
  }

private:
  Settings settings;
  Spec given;
  Ref<Elements> ahead;
  /// How many elements lie between the last window and the next.
  int64_t skipped = 0;
  Ref<Record> windows;
  Views views;
};

/// Hands each group to a function when it is full, and the rest at the end, in
/// the order of their keys.
class GroupByWindow : public Stage {
public:
  struct Settings {
    Callback key, reduce, windowSize;
  };
  GroupByWindow(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Stage(dataset, scope), getKey(dataset, scope, settings.key),
        reduce(dataset, scope, settings.reduce),
        getWindowSize(dataset, scope, settings.windowSize), scope(scope),
        groups(instance), numbers{} {}
  ~GroupByWindow() override { numbers.clear(instance->allocator); }

  Element next() override {
    while (true) {
      if (Element element = inner ? inner->next() : nullptr)
        return element;
      if (hasFailed())
        return nullptr;
      inner = {};
      Group *group = input ? fillGroup() : nullptr;
      if (hasFailed() || (!group && !(group = findRemainder())))
        return nullptr;
      flush(*group);
    }
  }

private:
  struct Group {
    int64_t key, windowSize;
    Ref<Elements> elements;
  };

  Group *findGroup(const firn_tensor &key);
  Group *fillGroup();
  Group *findRemainder();
  void flush(Group &group);

  Function getKey, reduce, getWindowSize;
  Scope scope;
  Array<Group> groups;
  /// By a key's hash, its place in `groups` plus one.
  CounterTable numbers;
  /// That of the one key whose hash is 0.
  uint64_t numberOfZero = 0;
  /// How many groups have been looked at since the input ended.
  int64_t drained = 0;
  Ref<Cursor> inner;
};
} // namespace

GroupByWindow::Group *GroupByWindow::findGroup(const firn_tensor &key) {
  // Both steps can be undone, so keys differ exactly if their hashes do.
  uint64_t hash =
      __builtin_bswap64(getScalar<uint64_t>(key) * 0x9e3779b97f4a7c15);
  uint64_t *number =
      hash ? numbers.find(hash, instance->allocator) : &numberOfZero;
  if (!number) {
    failForMemory(instance, dataset->node);
    return nullptr;
  }
  if (*number)
    return &groups[int64_t(*number) - 1];
  Element result = getWindowSize(&key);
  if (!result)
    return nullptr;
  auto size = getScalar<int64_t>(*result);
  if (size <= 0)
    dataset->refuse("the size of a window must be positive, not %" PRId64,
                    size);
  else if (groups.emplace(Group{getScalar<int64_t>(key), size}))
    *number = groups.size();
  return hasFailed() ? nullptr : groups.end() - 1;
}

GroupByWindow::Group *GroupByWindow::fillGroup() {
  while (Element element = pull()) {
    Element key = getKey(element);
    Group *group = key ? findGroup(*key) : nullptr;
    if (group && !group->elements)
      group->elements =
          make<Elements>(instance, instance, dataset->getInput().spec);
    if (hasFailed() || !group->elements->add(element))
      return nullptr;
    if (group->elements->items.size() == group->windowSize)
      return group;
  }
  return nullptr;
}

GroupByWindow::Group *GroupByWindow::findRemainder() {
  if (!drained && groups.size())
    qsort(groups.begin(), groups.size(), sizeof(Group),
          [](const void *left, const void *right) {
            int64_t a = static_cast<const Group *>(left)->key;
            int64_t b = static_cast<const Group *>(right)->key;
            return (a > b) - (a < b);
          });
  while (drained < groups.size())
    if (Group &group = groups[drained++]; group.elements)
      return &group;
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

extern "C" void firn_rt_data_cache(firn_instance *instance, const char *node,
                                   int64_t site, int64_t *handle) {
  Maker maker(instance, node, site, handle);
  maker.finishAs<CacheDataset>(maker.getCardinality());
}

extern "C" void firn_rt_data_window(firn_instance *instance, const char *node,
                                    int64_t site, int64_t size, int64_t shift,
                                    int64_t stride, bool dropsRemainder,
                                    int64_t *handle) {
  Maker maker(instance, node, site, handle);
  Window::Settings settings{size, shift, stride, dropsRemainder};
  int64_t count = maker.getCardinality();
  if (int64_t least = dropsRemainder ? settings.getSpan() : 1; count >= 0)
    count = count < least ? 0 : (count - least) / shift + 1;
  maker.finish<Window>(count, settings);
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
