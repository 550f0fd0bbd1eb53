// Datasets of elements that another has kept.

#ifndef FIRN_RUNTIME_DATA_REPLAY_H
#define FIRN_RUNTIME_DATA_REPLAY_H

#include "runtime/data/Dataset.h"

namespace firn::rt::data {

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

inline Ref<Dataset> makeWindow(const Dataset &origin,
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

} // namespace firn::rt::data

#endif
