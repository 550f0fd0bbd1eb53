// Stacks consecutive elements, as they are or padded to one shape.

#include "runtime/core/ShapeText.h"
#include "runtime/data/Dataset.h"
#include "runtime/data/Failure.h"

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
struct Batching {
  int64_t size;
  bool dropsRemainder;
  /// With a map before it. The options decide if this is unset.
  Fusion fusion;

  int64_t countBatches(int64_t cardinality) const {
    if (cardinality < 0)
      return cardinality;
    return cardinality / size + (cardinality % size && !dropsRemainder);
  }
};

class Batcher : public Stage {
public:
  using Settings = Batching;
  Batcher(Dataset &dataset, const Scope &scope, const Batching &batching)
      : Stage(dataset, scope), batching(batching), spec(dataset.spec),
        batch(make<Record>(instance, instance, spec)),
        rows(instance, spec.count) {}

  bool skip() override {
    int64_t count = 0;
    while (count < batching.size && pass())
      ++count;
    return isComplete(count);
  }

protected:
  bool isComplete(int64_t count) const {
    return !hasFailed() && count &&
           (count == batching.size || !batching.dropsRemainder);
  }

  Element finish(int64_t count) {
    for (int64_t i = 0; i < spec.count; ++i) {
      int64_t shape[FIRN_MAX_RANK] = {count};
      memcpy(shape + 1, rows[i].shape, rows[i].rank * sizeof(int64_t));
      batch->finish(i, rows[i].rank + 1, shape);
    }
    return batch->get();
  }

  const Batching batching;
  const Spec spec;
  Ref<Record> batch;
  /// The shape of a row of each column.
  Views rows;
};

class Batch : public Batcher {
public:
  Batch(Dataset &dataset, const Scope &scope, const Batching &batching)
      : Batcher(dataset, scope, batching),
        isFused(dataset.getInput().isMap() &&
                (batching.fusion == Fusion::Unset
                     ? scope.fusions.batch
                     : batching.fusion) != Fusion::Off) {}

  Element next() override {
    int64_t count = 0;
    // TensorFlow reads the whole batch before it compares the shapes.
    Mismatch mismatch;
    for (Element element; count < batching.size && (element = pull()); ++count)
      for (int64_t i = 0; i < spec.count; ++i) {
        const firn_tensor &row = element[i];
        if (count == 0) {
          batch->clear(i);
          setShape(rows[i], row.rank, row.shape);
        }
        for (int64_t axis = 0; axis < row.rank; ++axis)
          if (row.shape[axis] != rows[i].shape[axis] && !mismatch.position)
            mismatch = {count, i, row};
        if (!batch->append(i, row.data, countValues(row)))
          return nullptr;
      }
    if (isFused && instance->status == FIRN_NODE_FAILED)
      dropRest(batching.size - count - 1);
    if (!isComplete(count))
      return nullptr;
    if (!mismatch.position)
      return finish(count);
    dataset->refuse("cannot batch tensors of different shapes: in component "
                    "%" PRId64 ", element 0 of the batch has the shape %s and "
                    "element %" PRId64 " has %s; use padded_batch",
                    mismatch.column, ShapeText(rows[mismatch.column]).text,
                    mismatch.position, ShapeText(mismatch.row).text);
    return nullptr;
  }

private:
  struct Mismatch {
    int64_t position = 0, column;
    firn_tensor row;
  };

  /// Fused with a map, a batch that fails still takes all of its elements.
  void dropRest(int64_t count) {
    Failure failure;
    failure.take(instance);
    for (; count && input && !hasFailed(); --count)
      if (!pullAndCleanUp() && instance->status == FIRN_NODE_FAILED)
        failure.take(instance);
    failure.report(instance);
  }

  const bool isFused;
};

/// The dataset holds the padded shape of each column, and then its padding.
class PaddedBatch : public Batcher {
public:
  PaddedBatch(Dataset &dataset, const Scope &scope, const Batching &batching)
      : Batcher(dataset, scope, batching), given(dataset.getInput().spec),
        pending(instance), views(instance, spec.count) {}

  Element next() override {
    int64_t count = 0;
    for (Element element; count < batching.size && (element = pull()); ++count)
      if ((count == pending.size() && !pending.emplace(instance)) ||
          !pending[count].assign(given, element))
        return nullptr;
    if (!isComplete(count) || !findShapes(count))
      return nullptr;
    for (int64_t i = 0; i < spec.count; ++i)
      batch->clear(i);
    for (int64_t row = 0; row < count && !hasFailed(); ++row) {
      Element element = pending[row].view(given, views);
      for (int64_t i = 0; i < spec.count; ++i)
        appendPadded(i, element[i], 0, static_cast<char *>(element[i].data));
    }
    return hasFailed() ? nullptr : finish(count);
  }

private:
  const int64_t *getPaddedShape(int64_t column) const {
    return static_cast<const int64_t *>(dataset->getTensors()[column].data);
  }

  bool findShapes(int64_t count) {
    for (int64_t i = 0; i < spec.count; ++i)
      setShape(rows[i], given[i].rank, getPaddedShape(i));
    for (int64_t row = 0; row < count; ++row) {
      Element element = pending[row].view(given, views);
      for (int64_t i = 0; i < spec.count; ++i)
        for (int64_t axis = 0; axis < rows[i].rank; ++axis) {
          int64_t size = element[i].shape[axis], most = getPaddedShape(i)[axis];
          if (most >= 0 && size > most)
            dataset->refuse("component %" PRId64 " has the shape %s, which is "
                            "larger than the padded size %" PRId64,
                            i, ShapeText(element[i]).text, most);
          if (size > rows[i].shape[axis])
            rows[i].shape[axis] = size;
        }
    }
    return !hasFailed();
  }

  /// Appends the block of `tensor` whose axes start at `axis`.
  void appendPadded(int64_t column, const firn_tensor &tensor, int64_t axis,
                    const char *values) {
    if (axis == tensor.rank) {
      batch->append(column, values, 1);
      return;
    }
    int64_t size = tensor.shape[axis], stride = countValues(tensor, axis + 1);
    int64_t paddedStride = countValues(rows[column], axis + 1);
    if (stride == paddedStride)
      batch->append(column, values, size * stride);
    else
      for (int64_t i = 0; i < size && !hasFailed(); ++i)
        appendPadded(column, tensor, axis + 1,
                     values + i * stride * spec[column].width);
    int64_t missing = multiply(rows[column].shape[axis] - size, paddedStride);
    batch->fill(column, dataset->getTensors()[spec.count + column].data,
                missing);
  }

  const Spec given;
  Array<Packed> pending;
  Views views;
};
} // namespace

extern "C" void firn_rt_data_batch(firn_instance *instance, const char *node,
                                   int64_t site, int64_t size,
                                   bool dropsRemainder, Fusion fusion,
                                   int64_t *handle) {
  Maker maker(instance, node, site, handle);
  Batching batching{size, dropsRemainder, fusion};
  maker.finish<Batch>(batching.countBatches(maker.getCardinality()), batching);
}

extern "C" void firn_rt_data_padded_batch(firn_instance *instance,
                                          const char *node, int64_t site,
                                          int64_t size, bool dropsRemainder,
                                          Fusion fusion, int64_t *handle) {
  Maker maker(instance, node, site, handle);
  Batching batching{size, dropsRemainder, fusion};
  maker.finish<PaddedBatch>(batching.countBatches(maker.getCardinality()),
                            batching);
}
