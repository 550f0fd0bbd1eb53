// Shuffles through a buffer, and draws numbers, as TensorFlow does for given
// seeds.

#include "runtime/data/Dataset.h"
#include "runtime/random/Words.h"

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
struct Shuffling {
  /// Negative for all elements.
  int64_t bufferSize;
  uint64_t seed, seed2;
  Reshuffling reshuffling;
  /// Set for `shuffle_and_repeat`; negative for ever.
  int64_t passes;
  bool isRepeated;
};

class ShuffleDataset : public Dataset {
public:
  template <typename... Arguments>
  explicit ShuffleDataset(const Shuffling &settings, Arguments &...arguments)
      : Dataset(arguments...), settings(settings) {}

  Ref<Cursor> open(const Scope &scope) override;
  Ref<Cursor> openRepeated(const Scope &scope, int64_t count) override;

  /// The stream of the given seeds themselves.
  Words getWords(uint64_t block = 0) const {
    return {{settings.seed, 0, settings.seed2}, block};
  }
  /// The stream for one more pass.
  Words drawWords(const Scope &scope);

  const Shuffling settings;

private:
  uint64_t draws = 0;
};

/// The buffer is a queue. The element that is drawn changes places with the
/// first, which then leaves. A pass ends before the next enters the buffer.
class Shuffle : public Stage {
public:
  Shuffle(ShuffleDataset &dataset, const Scope &scope, int64_t passes,
          bool isRepeated)
      : Stage(dataset, scope), owner(dataset), scope(scope),
        runsOn(isRepeated &&
               dataset.settings.reshuffling == Reshuffling::Legacy),
        words(runsOn ? dataset.getWords() : dataset.drawWords(scope)),
        passesLeft(passes), slots(instance),
        views(instance, dataset.spec.count) {}

  Element next() override {
    while (passesLeft && fill()) {
      if (count)
        return draw();
      startNextPass();
    }
    return nullptr;
  }

private:
  Packed &getSlot(int64_t position) const {
    position += first;
    return slots[position < slots.size() ? position : position - slots.size()];
  }

  /// Slots are added only before the first draw of a pass.
  bool fill() {
    for (Element element;
         count != owner.settings.bufferSize && (element = pull()); ++count)
      if ((count == slots.size() && !slots.emplace(instance)) ||
          !getSlot(count).assign(dataset->spec, element))
        break;
    return !hasFailed();
  }

  Element draw() {
    Packed &front = getSlot(0);
    swapBytes(front, getSlot(int64_t(count > UINT32_MAX
                                         ? words.take()
                                         : words.take() % uint32_t(count))));
    --count;
    first = first + 1 < slots.size() ? first + 1 : 0;
    isEmpty = false;
    return front.view(dataset->spec, views);
  }

  void startNextPass() {
    passesLeft = passesLeft > 0 ? passesLeft - 1 : isEmpty ? 0 : passesLeft;
    // TensorFlow 1 opens its input once more, which draws the input's seeds.
    if (passesLeft || runsOn)
      input = dataset->openInput(scope);
    if (!passesLeft) {
      input = {};
      slots.reset();
    } else if (!runsOn) {
      words = owner.drawWords(scope);
    }
    first = 0;
    isEmpty = true;
  }

  ShuffleDataset &owner;
  Scope scope;
  /// Whether one stream serves all passes.
  bool runsOn;
  Words words;
  int64_t passesLeft;
  Array<Packed> slots;
  int64_t first = 0, count = 0;
  bool isEmpty = true;
  Views views;
};

class RandomNumbers : public Cursor {
public:
  RandomNumbers(ShuffleDataset &dataset, const Scope &scope)
      : Cursor(dataset), words(dataset.drawWords(scope)) {}

  Element next() override {
    value = words.take();
    return &view;
  }

private:
  Words words;
  int64_t value = 0;
  firn_tensor view = {&value};
};

/// Has no input, but is seeded as a shuffle is.
class RandomDataset : public ShuffleDataset {
public:
  using ShuffleDataset::ShuffleDataset;

  Ref<Cursor> open(const Scope &scope) override {
    return make<RandomNumbers>(instance, *this, scope);
  }
  Ref<Cursor> openRepeated(const Scope &, int64_t) override { return {}; }
};
} // namespace

Words ShuffleDataset::drawWords(const Scope &scope) {
  Reshuffling mode = settings.reshuffling;
  if (mode == Reshuffling::Never)
    return getWords();
  bool isByPlace = mode == Reshuffling::Legacy ||
                   (mode == Reshuffling::PerIterator && !scope.isNested);
  uint64_t *drawn =
      isByPlace ? scope.draws->find(scope.path << 1 | 1, instance->allocator)
                : &draws;
  if (!drawn) {
    failForMemory(instance, node);
    return getWords();
  }
  // A block of the stream holds two pairs of seeds.
  Words seeds = getWords(*drawn / 2);
  uint64_t pairs[2][2] = {{seeds.take(), seeds.take()},
                          {seeds.take(), seeds.take()}};
  auto [seed, seed2] = pairs[(*drawn)++ % 2];
  return {{seed, 0, seed2}, 0};
}

Ref<Cursor> ShuffleDataset::open(const Scope &scope) {
  return make<Shuffle>(instance, *this, scope, settings.passes,
                       settings.isRepeated);
}

Ref<Cursor> ShuffleDataset::openRepeated(const Scope &scope, int64_t count) {
  bool fuses = scope.fusions.repeat == Fusion::Unset
                   ? settings.reshuffling != Reshuffling::Legacy
                   : scope.fusions.repeat == Fusion::On;
  if (!fuses || !count || settings.isRepeated ||
      settings.reshuffling == Reshuffling::Never)
    return {};
  return make<Shuffle>(instance, *this, scope, count, /*isRepeated=*/true);
}

/// With no seeds, the order depends on the instance's seed.
static Shuffling chooseSeeds(firn_instance *instance, const Maker &maker,
                             Shuffling settings) {
  if (settings.seed || settings.seed2)
    return settings;
  settings.seed = firn_rt_seed(instance);
  settings.seed2 = maker.getSerial();
  // No order has to be matched, and so none need come again.
  if (settings.reshuffling != Reshuffling::Never)
    settings.reshuffling = Reshuffling::PerDataset;
  return settings;
}

extern "C" void firn_rt_data_shuffle(firn_instance *instance, const char *node,
                                     int64_t site, int64_t bufferSize,
                                     uint64_t seed, uint64_t seed2,
                                     Reshuffling reshuffling, int64_t passes,
                                     bool isRepeated, int64_t *handle) {
  Maker maker(instance, node, site, handle);
  maker.finishAs<ShuffleDataset>(
      countRepeated(maker.getCardinality(), passes),
      chooseSeeds(instance, maker,
                  {bufferSize, seed, seed2, reshuffling, passes, isRepeated}));
}

extern "C" void firn_rt_data_random(firn_instance *instance, const char *node,
                                    int64_t site, uint64_t seed, uint64_t seed2,
                                    bool isRedrawn, int64_t *handle) {
  Maker maker(instance, node, site, handle);
  Reshuffling mode = isRedrawn ? Reshuffling::PerDataset : Reshuffling::Never;
  maker.finishAs<RandomDataset>(
      Infinite, chooseSeeds(instance, maker, {0, seed, seed2, mode}));
}
