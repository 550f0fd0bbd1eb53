// Datasets that call a function for each element of their input.

#include "runtime/core/ThreadPool.h"
#include "runtime/data/Function.h"

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
/// A step whose function gives its elements.
class Mapper : public Stage {
public:
  struct Settings {
    Callback function;
    bool keepsCardinality;
  };
  Mapper(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Stage(dataset, scope), function(dataset, scope, settings.function),
        keepsCardinality(settings.keepsCardinality) {}

protected:
  Element call(Element arguments) {
    Element results = function(arguments);
    if (!results && instance->status == FIRN_END_OF_DATA)
      endEarly();
    return results;
  }

  Function function;

private:
  /// The function has read another iterator to its end.
  [[gnu::cold]] void endEarly() {
    instance->status = FIRN_OK;
    if (keepsCardinality)
      dataset->refuse("its function has read past the end of another dataset");
    else
      input = {};
  }

  bool keepsCardinality;
};

class Map : public Mapper {
public:
  using Mapper::Mapper;

  Element next() override {
    Element element = pull();
    return element ? call(element) : nullptr;
  }
  bool skip() override { return pass(); }
};

class MapDataset : public DatasetOf<Map> {
public:
  using DatasetOf::DatasetOf;

  bool isMap() const override { return true; }
};

class Filter : public Stage {
public:
  struct Settings {
    Callback predicate;
    /// Whether the first element that does not pass ends the dataset.
    bool stops;
  };
  Filter(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Stage(dataset, scope), predicate(dataset, scope, settings.predicate),
        stops(settings.stops) {}

  Element next() override {
    while (Element element = pull()) {
      Element passes = predicate(element);
      if (!passes)
        break;
      if (getScalar<bool>(*passes))
        return element;
      if (stops)
        input = {};
    }
    return nullptr;
  }

private:
  Function predicate;
  bool stops;
};

/// The function maps the state and an element to the next state and an element.
class Scan : public Mapper {
public:
  Scan(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Mapper(dataset, scope, settings),
        arguments(instance, function.parameters.count),
        state(dataset.getTensors()) {
    if (!hasFailed())
      previous = make<Record>(instance, instance, function.results->spec);
  }

  Element next() override {
    Element element = pull();
    if (!element)
      return nullptr;
    int64_t carried = previous->spec.count - dataset->spec.count;
    for (int64_t i = 0; i < arguments.size(); ++i)
      arguments[i] = i < carried ? state[i] : element[i - carried];
    Element results = call(arguments.begin());
    if (!results)
      return nullptr;
    function.results.swap(previous);
    state = results;
    return results + carried;
  }

private:
  Views arguments;
  Element state;
  Ref<Record> previous;
};

/// With a cycle of one, this is `flat_map`.
class Interleave : public Stage {
public:
  struct Settings {
    Callback function;
    int64_t cycleLength, blockLength;
    /// If so, an inner cursor's place is its element and not its slot, and a
    /// failure takes the turn of an element.
    bool isParallel;
  };
  Interleave(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Stage(dataset, scope), function(dataset, scope, settings.function),
        scope(scope), settings(settings), cycle(instance) {}

  Element next() override {
    while (input || openCount) {
      if (slot == cycle.size() && !cycle.emplace())
        return nullptr;
      Slot &current = cycle[slot];
      if (current.isOpen) {
        Element element = current.inner ? current.inner->next() : nullptr;
        if (element || hasFailed())
          return give(element);
        current = {};
        --openCount;
        advance();
      } else if (Element element = pull(); element || hasFailed()) {
        int64_t place = settings.isParallel ? opened++ : slot;
        if (element)
          current.inner = function.open(element, scope.enter(1 + place));
        current.isOpen = current.inner || settings.isParallel;
        openCount += current.isOpen;
        if (!current.inner)
          return give(nullptr);
      } else {
        advance();
      }
    }
    return nullptr;
  }

private:
  struct Slot {
    /// Null in an open slot if it could not be made.
    Ref<Cursor> inner;
    bool isOpen = false;
  };

  /// `element` is null if the call has failed.
  Element give(Element element) {
    if ((element || settings.isParallel) && ++taken == settings.blockLength)
      advance();
    return element;
  }

  /// The cycle grows only while there is input, however long it may be.
  void advance() {
    taken = 0;
    if (++slot == (input ? settings.cycleLength : cycle.size()))
      slot = 0;
  }

  Function function;
  Scope scope;
  Settings settings;
  Array<Slot> cycle;
  int64_t slot = 0, taken = 0, openCount = 0, opened = 0;
};
} // namespace

extern "C" void firn_rt_data_map(firn_instance *instance, const char *node,
                                 int64_t site, intptr_t function,
                                 const int64_t *specs, bool keepsCardinality,
                                 int64_t *handle) {
  Maker maker(instance, node, site, handle);
  maker.finishAs<MapDataset>(
      keepsCardinality ? maker.getCardinality() : Unknown,
      Map::Settings{{function, specs}, keepsCardinality});
}

extern "C" void firn_rt_data_filter(firn_instance *instance, const char *node,
                                    int64_t site, intptr_t predicate,
                                    const int64_t *specs, bool stops,
                                    int64_t *handle) {
  Maker(instance, node, site, handle)
      .finish<Filter>(Unknown, {{predicate, specs}, stops});
}

extern "C" void firn_rt_data_scan(firn_instance *instance, const char *node,
                                  int64_t site, intptr_t function,
                                  const int64_t *specs, bool keepsCardinality,
                                  int64_t *handle) {
  Maker maker(instance, node, site, handle);
  maker.finish<Scan>(keepsCardinality ? maker.getCardinality() : Unknown,
                     {{function, specs}, keepsCardinality});
}

/// TensorFlow's choice, from the calls that it would make at once: 0 for the
/// sequential op, and negative if it tunes them. It then counts three threads
/// to a slot.
static int64_t chooseCycleLength(int64_t parallelCalls) {
  int64_t cores = availableCores();
  if (parallelCalls < 0)
    return (cores + 2) / 3;
  return parallelCalls && parallelCalls < cores ? parallelCalls : cores;
}

/// A negative `cycleLength` leaves the choice open.
extern "C" void
firn_rt_data_interleave(firn_instance *instance, const char *node, int64_t site,
                        intptr_t function, const int64_t *specs,
                        int64_t cycleLength, int64_t blockLength,
                        int64_t parallelCalls, int64_t *handle) {
  if (cycleLength < 0)
    cycleLength = chooseCycleLength(parallelCalls);
  Maker(instance, node, site, handle)
      .finish<Interleave>(
          Unknown,
          {{function, specs}, cycleLength, blockLength, parallelCalls != 0});
}
