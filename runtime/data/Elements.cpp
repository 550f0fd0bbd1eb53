// Copies elements, with the bytes of their strings.

#include "runtime/data/Elements.h"

#include "runtime/text/Bytes.h"

namespace firn::rt::data {

Record::Record(firn_instance *instance, Spec spec)
    : Object(instance), spec(spec), stores(instance),
      views(instance, spec.count) {
  for (int64_t column = 0; column < spec.count; ++column)
    stores.emplace(instance);
}

/// Copies `unit` to `count` places, by doubling.
static void repeatBytes(Array<char> &bytes, Text unit, int64_t count) {
  int64_t size = multiply(count, unit.size);
  char *room = size ? bytes.extend(size) : nullptr;
  if (!room)
    return;
  copyTo(room, unit);
  for (int64_t done = unit.size; done < size; done *= 2)
    memcpy(room + done, room, done < size - done ? done : size - done);
}

void Record::fill(int64_t column, const void *value, int64_t count) {
  repeatBytes(stores[column].values,
              {static_cast<const char *>(value), spec[column].width}, count);
  if (spec[column].kind == Column::Strings)
    repeatBytes(stores[column].text, *static_cast<const Text *>(value), count);
}

void Record::finish(int64_t column, int64_t rank, const int64_t *shape) {
  Store &store = stores[column];
  setShape(views[column], rank, shape);
  views[column].data = store.values.begin();
  if (spec[column].kind != Column::Strings)
    return;
  const char *text = store.text.begin();
  for (auto *string = reinterpret_cast<Text *>(store.values.begin());
       string != reinterpret_cast<Text *>(store.values.end()); ++string) {
    string->data = text;
    text += string->size;
  }
}

bool Record::set(int64_t column, const firn_tensor &tensor) {
  if (spec[column].kind == Column::Datasets) {
    stores[column].dataset = static_cast<Object *>(tensor.data);
    views[column].data = tensor.data;
    return true;
  }
  clear(column);
  if (!append(column, tensor.data, countValues(tensor)))
    return false;
  finish(column, tensor.rank, tensor.shape);
  return true;
}

//===----------------------------------------------------------------------===//
// Packed elements
//===----------------------------------------------------------------------===//

/// No dtype needs more than the alignment of a word.
static int64_t roundUp(int64_t bytes) { return (bytes + 7) & ~int64_t(7); }

/// Of the values of a column and their text, in a tensor that exists.
static int64_t countBytes(const Column &column, const firn_tensor &tensor) {
  int64_t bytes = countValues(tensor) * column.width;
  if (column.kind == Column::Strings)
    bytes += Strings(tensor).sumSizes();
  return roundUp(bytes);
}

void Packed::dropDatasets() {
  if (bytes.size())
    for (auto **dataset = reinterpret_cast<Object **>(bytes.begin()); *dataset;
         ++dataset)
      (*dataset)->drop();
  bytes.truncate(0);
}

bool Packed::assign(Spec spec, Element element) {
  dropDatasets();
  int64_t size = sizeof(Object *);
  for (int64_t i = 0; i < spec.count; ++i)
    size +=
        spec[i].kind == Column::Datasets
            ? sizeof(Object *)
            : spec[i].rank * sizeof(int64_t) + countBytes(spec[i], element[i]);
  // Otherwise rare large elements would in time enlarge every slot of a buffer.
  if (bytes.getCapacity() > 4 * size + 256)
    bytes.reset();
  auto **datasets = reinterpret_cast<Object **>(bytes.extend(size));
  if (!datasets)
    return false;
  for (int64_t i = 0; i < spec.count; ++i)
    if (spec[i].kind == Column::Datasets)
      (*datasets++ = static_cast<Object *>(element[i].data))->retain();
  *datasets++ = nullptr;

  auto *next = reinterpret_cast<char *>(datasets);
  for (int64_t i = 0; i < spec.count; ++i) {
    if (spec[i].kind == Column::Datasets)
      continue;
    const firn_tensor &tensor = element[i];
    int64_t count = countValues(tensor);
    char *values = copyTo(next, {reinterpret_cast<const char *>(tensor.shape),
                                 tensor.rank * int64_t{sizeof(int64_t)}});
    next = copyTo(values, {static_cast<const char *>(tensor.data),
                           count * spec[i].width});
    if (spec[i].kind == Column::Strings)
      for (auto *string = reinterpret_cast<Text *>(values); count--; ++string) {
        char *text = next;
        next = copyTo(text, *string);
        string->data = text;
      }
    next = values + roundUp(next - values);
  }
  return true;
}

Element Packed::view(Spec spec, const Views &views) const {
  auto **datasets = reinterpret_cast<Object **>(bytes.begin());
  for (int64_t i = 0; i < spec.count; ++i)
    if (spec[i].kind == Column::Datasets)
      views[i].data = *datasets++;

  auto *next = reinterpret_cast<char *>(datasets + 1);
  for (int64_t i = 0; i < spec.count; ++i) {
    if (spec[i].kind == Column::Datasets)
      continue;
    setShape(views[i], spec[i].rank, reinterpret_cast<int64_t *>(next));
    views[i].data = next += spec[i].rank * sizeof(int64_t);
    next += countBytes(spec[i], views[i]);
  }
  return views.begin();
}

} // namespace firn::rt::data
