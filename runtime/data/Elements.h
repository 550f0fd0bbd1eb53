// The elements of datasets: borrowed views, and two ways to own one.

#ifndef FIRN_RUNTIME_DATA_ELEMENTS_H
#define FIRN_RUNTIME_DATA_ELEMENTS_H

#include "runtime/data/Memory.h"
#include "runtime/data/Spec.h"
#include "runtime/text/Text.h"

namespace firn::rt::data {

/// A tensor for each column, all owned by someone else. The `data` of a nested
/// dataset is the `Object` itself.
using Element = const firn_tensor *;

/// Of the axes from `first` on; -1 if that overflows.
inline int64_t countValues(const firn_tensor &tensor, int64_t first = 0) {
  int64_t count = 1;
  for (int64_t axis = first; axis < tensor.rank; ++axis)
    count =
        tensor.shape[axis] && count ? multiply(count, tensor.shape[axis]) : 0;
  return count;
}

inline void setShape(firn_tensor &tensor, int64_t rank, const int64_t *shape) {
  tensor.rank = rank;
  for (int64_t axis = 0; axis < rank; ++axis)
    tensor.shape[axis] = shape[axis];
}

/// Room for the views of one element.
struct Views : Array<firn_tensor> {
  Views(firn_instance *instance, int64_t count) : Array(instance) {
    if (extend(count))
      memset(begin(), 0, count * sizeof(firn_tensor));
  }
};

/// An element that is built column by column, in memory that the next one uses
/// again.
class Record : public Object {
public:
  Record(firn_instance *instance, Spec spec);

  Element get() const { return views.begin(); }

  /// A column is cleared, gets copies of values, and is finished with a shape
  /// that fits them.
  void clear(int64_t column) {
    stores[column].values.truncate(0);
    stores[column].text.truncate(0);
  }
  bool append(int64_t column, const void *values, int64_t count);
  /// Appends one value many times.
  void fill(int64_t column, const void *value, int64_t count);
  void finish(int64_t column, int64_t rank, const int64_t *shape);

  /// All three steps, for any kind of column.
  bool set(int64_t column, const firn_tensor &tensor);
  /// For numbers that outlive the record.
  void borrow(int64_t column, const firn_tensor &tensor) {
    views[column] = tensor;
  }

  const Spec spec;

private:
  struct Store {
    explicit Store(firn_instance *instance)
        : values(instance), text(instance) {}
    Array<char> values, text;
    Ref<Object> dataset;
  };

  Array<Store> stores;
  Views views;
};

inline bool Record::append(int64_t column, const void *values, int64_t count) {
  Store &store = stores[column];
  int64_t bytes = multiply(count, spec[column].width);
  char *room = store.values.extend(bytes);
  if (!room)
    return false;
  copyTo(room, {static_cast<const char *>(values), bytes});
  if (spec[column].kind != Column::Strings)
    return true;
  // The text may yet move, so only `finish` points the strings at it.
  for (auto *string = static_cast<const Text *>(values); count--; ++string) {
    if (!(room = store.text.extend(string->size)))
      return false;
    copyTo(room, *string);
  }
  return true;
}

/// An element in one block, for those who keep many.
class Packed {
public:
  explicit Packed(firn_instance *instance) : bytes(instance) {}
  ~Packed() { dropDatasets(); }

  bool assign(Spec spec, Element element);
  /// Fills in `views`, and returns them.
  Element view(Spec spec, const Views &views) const;

private:
  void dropDatasets();

  /// The nested datasets, with a null after the last. Then for each other
  /// column its sizes, its values and its text.
  Array<char> bytes;
};

/// Some elements, in order.
struct Elements : Object {
  Elements(firn_instance *instance, Spec spec)
      : Object(instance), spec(spec), items(instance) {}

  bool add(Element element) {
    Packed *item = items.emplace(instance);
    if (item && !item->assign(spec, element))
      items.truncate(items.size() - 1);
    return !hasFailed();
  }

  const Spec spec;
  Array<Packed> items;
};

} // namespace firn::rt::data

#endif
