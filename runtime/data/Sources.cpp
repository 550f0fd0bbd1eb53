// Datasets that come from numbers and tensors, and the slices of an element.

#include "runtime/core/ShapeText.h"
#include "runtime/data/Dataset.h"

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
class Range : public Cursor {
public:
  struct Settings {
    int64_t start, step;
    uint64_t count;
  };
  Range(Dataset &dataset, const Scope &, const Settings &settings)
      : Cursor(dataset), left(settings) {
    view.data = &value;
    view.rank = 0;
  }

  Element next() override {
    if (!left.count)
      return nullptr;
    --left.count;
    value = left.start;
    left.start = int64_t(uint64_t(left.start) + left.step);
    return &view;
  }

private:
  Settings left;
  int64_t value = 0;
  firn_tensor view;
};

/// The dataset holds the tensors of each element in turn.
class Listed : public Cursor {
public:
  struct Settings {};
  Listed(Dataset &dataset, const Scope &, Settings) : Cursor(dataset) {}

  Element next() override {
    if (position == dataset->cardinality)
      return nullptr;
    return dataset->getTensors() + position++ * dataset->spec.count;
  }

private:
  int64_t position = 0;
};

/// Walks along the first axis of some tensors.
class Rows {
public:
  explicit Rows(const Dataset &dataset)
      : spec(dataset.spec), views(dataset.instance, spec.count),
        strides(dataset.instance) {
    strides.extend(spec.count);
  }

  /// The tensors have equally many rows.
  void start(Element tensors) {
    whole = tensors;
    row = 0;
    count = tensors[0].shape[0];
    for (int64_t i = 0; i < spec.count && count; ++i) {
      setShape(views[i], tensors[i].rank - 1, tensors[i].shape + 1);
      strides[i] = countValues(views[i]) * spec[i].width;
    }
  }

  Element next() {
    if (row == count)
      return nullptr;
    for (int64_t i = 0; i < spec.count; ++i)
      views[i].data = static_cast<char *>(whole[i].data) + row * strides[i];
    ++row;
    return views.begin();
  }

private:
  Spec spec;
  Views views;
  Array<int64_t> strides;
  Element whole = nullptr;
  int64_t row = 0, count = 0;
};

class Slices : public Cursor {
public:
  struct Settings {};
  Slices(Dataset &dataset, const Scope &, Settings)
      : Cursor(dataset), rows(dataset) {
    if (!hasFailed())
      rows.start(dataset.getTensors());
  }

  Element next() override { return rows.next(); }

private:
  Rows rows;
};

class Unbatch : public Stage {
public:
  struct Settings {};
  Unbatch(Dataset &dataset, const Scope &scope, Settings)
      : Stage(dataset, scope), rows(dataset) {}

  Element next() override {
    Element row;
    while (!(row = rows.next())) {
      Element batch = pull();
      if (!batch || !checkRows(batch))
        return nullptr;
      rows.start(batch);
    }
    return row;
  }

private:
  bool checkRows(Element batch) const {
    for (int64_t i = 1; i < dataset->spec.count; ++i)
      if (batch[i].shape[0] != batch[0].shape[0])
        dataset->refuse("the components of a batch must have one size along "
                        "the first axis, but have the shapes %s and %s",
                        ShapeText(batch[0]).text, ShapeText(batch[i]).text);
    return !hasFailed();
  }

  Rows rows;
};
} // namespace

extern "C" void firn_rt_data_range(firn_instance *instance, const char *node,
                                   int64_t site, int64_t start, int64_t stop,
                                   int64_t step, int64_t *handle) {
  uint64_t distance =
      step > 0 ? uint64_t(stop) - start : uint64_t(start) - stop;
  uint64_t stride = step > 0 ? step : -uint64_t(step);
  bool isEmpty = step > 0 ? stop <= start : start <= stop;
  uint64_t count = isEmpty ? 0 : (distance - 1) / stride + 1;
  // `enumerate` and `counter` count up to the largest integer.
  bool isEndless = stop == INT64_MAX || count > INT64_MAX;
  Maker(instance, node, site, handle)
      .finish<Range>(isEndless ? Infinite : int64_t(count),
                     {start, step, count});
}

extern "C" void firn_rt_data_tensors(firn_instance *instance, const char *node,
                                     int64_t site, int64_t count,
                                     int64_t *handle) {
  Maker(instance, node, site, handle).finish<Listed>(count);
}

extern "C" void firn_rt_data_slices(firn_instance *instance, const char *node,
                                    int64_t site, int64_t *handle) {
  Maker maker(instance, node, site, handle);
  maker.finish<Slices>(maker.getTensors()->shape[0]);
}

/// `rows` is the size of every batch, or -1.
extern "C" void firn_rt_data_unbatch(firn_instance *instance, const char *node,
                                     int64_t site, int64_t rows,
                                     int64_t *handle) {
  Maker maker(instance, node, site, handle);
  int64_t batches = maker.getCardinality();
  int64_t count = multiply(batches, rows);
  maker.finish<Unbatch>(batches < 0 ? batches : count < 0 ? Unknown : count);
}
