// Datasets that keep elements to give them later: caches and windows.

#include "runtime/data/Failure.h"
#include "runtime/data/Replay.h"

using namespace firn::rt;
using namespace firn::rt::data;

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
        ahead(make<Elements>(instance, instance, given)), gaps(instance),
        windows(make<Record>(instance, instance, dataset.spec)),
        views(instance, given.count) {}

  Element next() override {
    if (!readAhead())
      return nullptr;
    Ref<Elements> chosen = make<Elements>(instance, instance, given);
    for (const Gap &gap : gaps)
      if (gap.position % settings.stride == 0)
        gap.failure.report(instance);
    int64_t count = (countAhead() - 1) / settings.stride + 1;
    for (int64_t i = 0; i < count && !hasFailed(); ++i)
      chosen->add(ahead->items[first + i * settings.stride].view(given, views));
    for (int64_t i = 0; i < given.count && !hasFailed(); ++i)
      windows->set(i, {makeWindow(*dataset, chosen, i, 1).get()});
    shift();
    return hasFailed() ? nullptr : windows->get();
  }

private:
  /// An element that has failed keeps its place, and fails the windows that
  /// would have held it.
  struct Gap {
    int64_t position;
    Failure failure;
  };

  int64_t countAhead() const { return ahead->items.size() - first; }
  /// Whether there is another window.
  bool readAhead();
  void shift();

  Settings settings;
  Spec given;
  Ref<Elements> ahead;
  /// Where the next window starts in `ahead`. The places of gaps count from it.
  int64_t first = 0;
  Array<Gap> gaps;
  /// How many elements lie between the last window and the next.
  int64_t skipped = 0;
  Ref<Record> windows;
  Views views;
};
} // namespace

bool Window::readAhead() {
  Array<Packed> &items = ahead->items;
  while (input && !hasFailed() && countAhead() < settings.getSpan()) {
    Element element = pullAndCleanUp();
    Failure failure;
    if (instance->status == FIRN_NODE_FAILED)
      failure.take(instance);
    else if (!element)
      break;
    if (skipped)
      --skipped;
    else if (element)
      ahead->add(element);
    else if (gaps.emplace(Gap{countAhead(), failure}) &&
             !items.emplace(instance))
      gaps.truncate(gaps.size() - 1);
  }
  return !hasFailed() && countAhead() &&
         (!settings.dropsRemainder || countAhead() == settings.getSpan());
}

void Window::shift() {
  int64_t dropped = __builtin_elementwise_min(settings.shift, countAhead());
  skipped = settings.shift - dropped;
  first += dropped;
  // The rest moves to the front only once that is paid for.
  if (first >= countAhead()) {
    ahead->items.dropFront(first);
    first = 0;
  }
  int64_t passed = 0;
  for (Gap &gap : gaps)
    passed += (gap.position -= dropped) < 0;
  gaps.dropFront(passed);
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
