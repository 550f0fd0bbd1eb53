// Datasets that choose among the elements of others by their positions.

#include "runtime/data/Dataset.h"
#include "runtime/data/Failure.h"

#include <stdio.h>

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
/// A step without effect, which TensorFlow removes before it fuses its
/// neighbours.
class Removed : public Dataset {
public:
  using Dataset::Dataset;

  Ref<Cursor> openRepeated(const Scope &scope, int64_t count) override {
    return getInput().openRepeated(scope, count);
  }
  bool isMap() const override { return getInput().isMap(); }
};

/// Does not even open its input.
class Empty : public Cursor {
public:
  struct Settings {};
  Empty(Dataset &dataset, const Scope &, Settings) : Cursor(dataset) {}
};

class Take : public Stage {
public:
  using Settings = int64_t;
  Take(Dataset &dataset, const Scope &scope, int64_t count)
      : Stage(dataset, scope), left(count) {}

  Element next() override {
    if (!left)
      input = {};
    Element element = pull();
    left -= element != nullptr;
    return element;
  }

private:
  int64_t left;
};

/// Drops `first` elements, and then `between` after each one that it gives. As
/// in TensorFlow, a failure among those makes it count them afresh.
class Skip : public Stage {
public:
  struct Settings {
    int64_t first, between;
  };
  Skip(Dataset &dataset, const Scope &scope, const Settings &settings)
      : Stage(dataset, scope), left(settings.first), between(settings.between) {
  }

  Element next() override {
    for (int64_t i = 0; i < left; ++i)
      if (!pull())
        return nullptr;
    Element element = pull();
    left = element ? between : 0;
    return element;
  }

private:
  int64_t left, between;
};

/// Opening a shuffle draws its seeds, so this opens its input exactly when
/// TensorFlow does: a counted repeat once more than it needs.
class Repeat : public Cursor {
public:
  using Settings = int64_t;
  Repeat(Dataset &dataset, const Scope &scope, int64_t count)
      : Cursor(dataset), scope(scope), left(count) {
    if (left > 0)
      input = dataset.openInput(scope);
  }

  Element next() override { return advance(&Cursor::next); }
  bool skip() override { return advance(&Cursor::skip); }

private:
  template <typename Result> Result advance(Result (Cursor::*step)()) {
    while (left) {
      if (!input && !(input = dataset->openInput(scope)))
        return {};
      if (Result result = (input.get()->*step)()) {
        isEmpty = false;
        return result;
      }
      if (hasFailed())
        return {};
      input = {};
      if (left < 0 && isEmpty)
        left = 0;
      if (left > 0 && --left == 0)
        dataset->openInput(scope);
      isEmpty = true;
    }
    return {};
  }

  Scope scope;
  Ref<Cursor> input;
  /// Negative for ever.
  int64_t left;
  bool isEmpty = true;
};

class RepeatDataset : public DatasetOf<Repeat> {
public:
  using DatasetOf::DatasetOf;

  Ref<Cursor> open(const Scope &scope) override {
    Ref<Cursor> fused = getInput().openRepeated(scope.enter(0), settings);
    return fused || hasFailed() ? fused : DatasetOf::open(scope);
  }
};

class Concatenate : public Stage {
public:
  struct Settings {};
  Concatenate(Dataset &dataset, const Scope &scope, Settings)
      : Stage(dataset, scope), scope(scope) {}

  Element next() override {
    Element element = pull();
    if (element || hasFailed() || isSecond)
      return element;
    input = dataset->openInput(scope, 1);
    isSecond = !hasFailed();
    return pull();
  }

private:
  Scope scope;
  bool isSecond = false;
};

class Zip : public Cursor {
public:
  struct Settings {};
  Zip(Dataset &dataset, const Scope &scope, Settings)
      : Cursor(dataset), inputs(instance), views(instance, dataset.spec.count) {
    for (int64_t i = 0; i < dataset.inputCount && !hasFailed(); ++i)
      inputs.emplace(dataset.openInput(scope, i));
  }

  Element next() override {
    firn_tensor *view = views.begin();
    // After a failure the others move on too, so that all stay in step.
    Failure failure;
    for (int64_t i = 0; i < inputs.size(); ++i) {
      Element part = inputs[i]->next();
      if (hasFailed())
        failure.take(instance);
      else if (!part)
        inputs.truncate(0);
      for (int64_t j = 0; part && j < dataset->getInput(i).spec.count; ++j) {
        view->data = part[j].data;
        setShape(*view++, part[j].rank, part[j].shape);
      }
    }
    failure.report(instance);
    return inputs.size() && !hasFailed() ? views.begin() : nullptr;
  }

private:
  Array<Ref<Cursor>> inputs;
  Views views;
};

/// The first input says which of the others gives each element.
class Choose : public Stage {
public:
  using Settings = bool;
  Choose(Dataset &dataset, const Scope &scope, bool stopsAtFirstEnd)
      : Stage(dataset, scope), sources(instance),
        endsLeft(stopsAtFirstEnd ? 1 : dataset.inputCount - 1) {
    for (int64_t i = 1; i < dataset.inputCount && !hasFailed(); ++i)
      sources.emplace(dataset.openInput(scope, i));
  }

  Element next() override {
    while (Element choice = endsLeft ? pull() : nullptr) {
      int64_t number = *static_cast<const int64_t *>(choice->data);
      if (number < 0 || number >= sources.size()) {
        dataset->refuse("the choice %" PRId64 " is not in [0, %" PRId64 ")",
                        number, sources.size());
        break;
      }
      if (!sources[number])
        continue;
      if (Element element = sources[number]->next(); element || hasFailed())
        return element;
      sources[number] = {};
      --endsLeft;
    }
    return nullptr;
  }

private:
  Array<Ref<Cursor>> sources;
  int64_t endsLeft;
};

class IgnoreErrors : public Stage {
public:
  using Settings = bool;
  IgnoreErrors(Dataset &dataset, const Scope &scope, bool warns)
      : Stage(dataset, scope), warns(warns) {}

  Element next() override;

private:
  bool warns;
};

class AssertCardinality : public Stage {
public:
  struct Settings {};
  AssertCardinality(Dataset &dataset, const Scope &scope, Settings)
      : Stage(dataset, scope) {}

  Element next() override {
    if (!input)
      return nullptr;
    Element element = pull();
    int64_t expected = dataset->cardinality;
    count += element != nullptr;
    if (element ? expected >= 0 && count > expected : count != expected)
      dataset->refuse("the dataset was said to have %" PRId64
                      " elements, but has %s%" PRId64,
                      expected, element ? "at least " : "", count);
    return hasFailed() ? nullptr : element;
  }

private:
  int64_t count = 0;
};
} // namespace

Element IgnoreErrors::next() {
  while (true) {
    Element element = pullAndCleanUp();
    if (instance->status != FIRN_NODE_FAILED)
      return element;
    if (warns)
      fprintf(stderr, "warning: %s\n", instance->message);
    instance->status = FIRN_OK;
  }
}

extern "C" void firn_rt_data_same(firn_instance *instance, const char *node,
                                  int64_t site, bool isRemoved, Fusion repeat,
                                  Fusion batch, int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t count = maker.getCardinality();
  Dataset *made = isRemoved ? maker.finishAs<Removed>(count)
                            : maker.finishAs<Dataset>(count);
  if (made)
    made->fusions.update({repeat, batch});
}

extern "C" void firn_rt_data_take(firn_instance *instance, const char *node,
                                  int64_t site, int64_t count,
                                  int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t all = maker.getCardinality();
  if (count < 0)
    maker.finishAs<Removed>(all);
  else if (count == 0)
    maker.finish<Empty>(all == Unknown ? all : 0);
  else
    maker.finish<Take>(all == Infinite || count < all ? count : all, count);
}

extern "C" void firn_rt_data_skip(firn_instance *instance, const char *node,
                                  int64_t site, int64_t count,
                                  int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t all = maker.getCardinality();
  if (count == 0)
    maker.finishAs<Removed>(all);
  else if (count < 0)
    maker.finish<Empty>(all < 0 ? all : 0);
  else
    maker.finish<Skip>(all < 0       ? all
                       : all > count ? all - count
                                     : 0,
                       {count, 0});
}

extern "C" void firn_rt_data_shard(firn_instance *instance, const char *node,
                                   int64_t site, int64_t shards, int64_t index,
                                   int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t all = maker.getCardinality();
  maker.finish<Skip>(all < 0 ? all : all / shards + (index < all % shards),
                     {index, shards - 1});
}

extern "C" void firn_rt_data_repeat(firn_instance *instance, const char *node,
                                    int64_t site, int64_t count,
                                    int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t all = maker.getCardinality();
  if (count == 1)
    maker.finishAs<Removed>(all);
  else
    maker.finishAs<RepeatDataset>(countRepeated(all, count), count);
}

extern "C" void firn_rt_data_concatenate(firn_instance *instance,
                                         const char *node, int64_t site,
                                         int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t a = maker.getCardinality(0), b = maker.getCardinality(1), sum;
  if (a == Infinite || b == Infinite)
    sum = Infinite;
  else if (a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum))
    sum = Unknown;
  maker.finish<Concatenate>(sum);
}

extern "C" void firn_rt_data_zip(firn_instance *instance, const char *node,
                                 int64_t site, int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t least = Infinite;
  for (int64_t i = 0; i < maker.getInputCount(); ++i)
    if (int64_t count = maker.getCardinality(i);
        count != Infinite && (least == Infinite || count < least))
      least = count;
  maker.finish<Zip>(least);
}

extern "C" void firn_rt_data_choose(firn_instance *instance, const char *node,
                                    int64_t site, bool stopsAtFirstEnd,
                                    int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t count = Unknown;
  for (int64_t i = 1; i < maker.getInputCount(); ++i)
    count = maker.getCardinality(i) == Infinite ? Infinite : count;
  maker.finish<Choose>(count, stopsAtFirstEnd);
}

extern "C" void firn_rt_data_ignore_errors(firn_instance *instance,
                                           const char *node, int64_t site,
                                           bool warns, int64_t *handle) {
  Maker(instance, node, site, handle).finish<IgnoreErrors>(Unknown, warns);
}

extern "C" void firn_rt_data_assert_cardinality(firn_instance *instance,
                                                const char *node, int64_t site,
                                                int64_t count,
                                                int64_t *handle) {
  Maker(instance, node, site, handle).finish<AssertCardinality>(count);
}
