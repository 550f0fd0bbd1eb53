// The iterators that an instance owns, through which entries read datasets.

#include "runtime/core/OwnedObjects.h"
#include "runtime/core/ShapeText.h"
#include "runtime/data/Function.h"
#include "runtime/random/Words.h"
#include "runtime/text/Arena.h"

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
/// One pass over a dataset. As in TensorFlow, the seeded random ops of its
/// functions start afresh. So that the others do not, it has a seed of its own.
struct Pass : Object {
  Pass(Dataset &dataset, uint64_t seed)
      : Object(dataset.instance), spec(dataset.spec), seed(seed) {
    cursor = dataset.open({.draws = &draws, .fusions = dataset.fusions});
  }
  ~Pass() override {
    draws.clear(instance->allocator);
    streams.clear(instance->allocator);
  }

  /// To the element at `position`, or to the next if that has been given.
  void advance(uint64_t position) {
    switchOver();
    while (given < position && cursor->skip())
      ++given;
    current = given < position ? nullptr : cursor->next();
    given += current != nullptr;
    switchOver();
  }

  const Spec spec;
  Element current = nullptr;
  uint64_t given = 0;
  /// Set while the cursor runs, and may call back into compiled code.
  bool isBusy = false;

private:
  void switchOver() {
    isBusy = !isBusy;
    swapBytes(instance->streams, streams);
    swapBytes(instance->seed, seed);
  }

  CounterTable draws, streams;
  uint64_t seed;
  Ref<Cursor> cursor;
};

struct Iterator {
  void clear(const firn_allocator &) { replace(pass); }

  Pass *pass;
  uint64_t passes;
  /// For a one-shot iterator: gives the dataset, when it is first needed.
  Callback factory;
  /// Its string handle, if an entry has asked for that.
  Text name;
};
} // namespace

/// Null if the call has failed. Valid until another iterator is used.
static uint64_t *getPosition(firn_instance *instance, const char *node,
                             int64_t number) {
  uint64_t *position =
      instance->iterators.find(number + 1, instance->allocator);
  if (!position)
    failForMemory(instance, node);
  return position;
}

static void start(Iterator &iterator, int64_t number, Dataset &dataset) {
  Words words({firn_rt_seed(dataset.instance), 0, uint64_t(number)},
              iterator.passes++);
  uint64_t seed = uint64_t{words.take()} << 32;
  seed |= words.take() | 1;
  if (Ref<Pass> pass = make<Pass>(dataset.instance, dataset, seed))
    replace(iterator.pass, pass.get());
}

/// Null if the call has failed.
static Pass *getPass(firn_instance *instance, const char *node,
                     int64_t number) {
  Iterator *iterator = getObject<Iterator>(instance, node, number);
  if (iterator && !iterator->pass && iterator->factory.address) {
    Function factory(instance, iterator->factory, nullptr, 0);
    if (Element made = firn_rt_failed(instance) ? nullptr : factory(nullptr))
      start(*iterator, number, *static_cast<Dataset *>(made->data));
  }
  if (iterator && !iterator->pass)
    failInNode(instance, FIRN_NODE_FAILED, node,
               "the iterator has not been initialized; first call an entry "
               "that runs its MakeIterator node");
  else if (iterator && iterator->pass->isBusy)
    failInNode(instance, FIRN_NODE_FAILED, node,
               "a function of a dataset reads that dataset's own iterator");
  return firn_rt_failed(instance) ? nullptr : iterator->pass;
}

static bool fits(const Column &wanted, const Column &given,
                 const firn_tensor &tensor) {
  if (memcmp(wanted.dtype, given.dtype, sizeof given.dtype) != 0 ||
      wanted.rank != given.rank)
    return false;
  for (int64_t axis = 0; axis < wanted.rank; ++axis)
    if (wanted.shape[axis] >= 0 && wanted.shape[axis] != tensor.shape[axis])
      return false;
  return true;
}

/// Which dataset an iterator reads is known only now.
static bool checkElement(const char *node, const Pass &pass, Spec wanted) {
  if (wanted.count != pass.spec.count)
    return !failInNode(pass.instance, FIRN_NODE_FAILED, node,
                       "expects %" PRId64
                       " components, but the dataset has %" PRId64,
                       wanted.count, pass.spec.count);
  for (int64_t i = 0; i < wanted.count; ++i)
    if (const Column &column = wanted[i];
        !fits(column, pass.spec[i], pass.current[i]))
      return !failInNode(
          pass.instance, FIRN_NODE_FAILED, node,
          "expects component %" PRId64
          " to be %s%s, but the dataset gives %s%s",
          i, column.dtype,
          ShapeText(firn_tensor_info{.rank = int32_t(column.rank),
                                     .shape = column.shape})
              .text,
          pass.spec[i].dtype, ShapeText(pass.current[i]).text);
  return true;
}

extern "C" void firn_rt_iterator_start(firn_instance *instance,
                                       const char *node, int64_t number,
                                       int64_t handle) {
  Iterator *iterator = getObject<Iterator>(instance, node, number);
  if (uint64_t *position = getPosition(instance, node, number))
    *position = 0;
  if (Dataset *dataset = findDataset(instance, node, handle);
      dataset && iterator)
    start(*iterator, number, *dataset);
}

extern "C" void firn_rt_iterator_stop(firn_instance *instance, const char *,
                                      int64_t number) {
  if (Iterator *iterator = findObject<Iterator>(instance, number))
    replace(iterator->pass);
}

extern "C" void firn_rt_iterator_one_shot(firn_instance *instance,
                                          const char *node, int64_t number,
                                          intptr_t factory,
                                          const int64_t *specs) {
  if (Iterator *iterator = getObject<Iterator>(instance, node, number))
    iterator->factory = {factory, specs};
}

/// Moves on to the next element. `found` gets whether there is one, and then
/// the sizes that `spec` leaves open and the addresses of nested datasets.
extern "C" void firn_rt_iterator_next(firn_instance *instance, const char *node,
                                      int64_t number, const int64_t *spec,
                                      bool mayEnd, int64_t *found) {
  // A function of the dataset may restart the iterator.
  Ref<Pass> pass = getPass(instance, node, number);
  uint64_t *position = pass ? getPosition(instance, node, number) : nullptr;
  if (!position)
    return;
  pass->advance(*position);
  if (findObject<Iterator>(instance, number)->pass != pass.get())
    failInNode(instance, FIRN_NODE_FAILED, node,
               "a function of a dataset restarts that dataset's own iterator");
  else if (pass->current)
    *getPosition(instance, node, number) = pass->given;
  if (!pass->current && !mayEnd)
    failInNode(instance, FIRN_END_OF_DATA, node,
               "end of sequence: the dataset has no more elements");

  Spec wanted = Spec::read(spec);
  bool isThere = pass->current && checkElement(node, *pass, wanted);
  *found++ = isThere;
  for (int64_t i = 0; i < wanted.count; ++i) {
    if (wanted[i].kind == Column::Datasets)
      *found++ =
          isThere ? reinterpret_cast<intptr_t>(pass->current[i].data) : 0;
    for (int64_t axis = 0; axis < wanted[i].rank; ++axis)
      if (wanted[i].shape[axis] < 0)
        *found++ = isThere ? pass->current[i].shape[axis] : 0;
  }
}

/// Copies a column of the element that has just been found.
extern "C" void firn_rt_iterator_read(firn_instance *instance, const char *node,
                                      int64_t number, int64_t column,
                                      void *values) {
  const Pass &pass = *findObject<Iterator>(instance, number)->pass;
  const firn_tensor &tensor = pass.current[column];
  int64_t count = countValues(tensor);
  copyTo(static_cast<char *>(values), {static_cast<const char *>(tensor.data),
                                       count * pass.spec[column].width});
  if (pass.spec[column].kind == Column::Strings)
    for (auto *string = static_cast<Text *>(values); count--; ++string)
      *string = copyText(instance, node, *string);
}

/// `name` is a constant.
extern "C" void firn_rt_iterator_publish(firn_instance *instance,
                                         const char *node, int64_t number,
                                         const Text *name) {
  if (Iterator *iterator = getObject<Iterator>(instance, node, number))
    iterator->name = *name;
}

extern "C" void firn_rt_iterator_find(firn_instance *instance, const char *node,
                                      const Text *name, int64_t *number) {
  for (*number = 0; *number < instance->objectCount; ++*number)
    if (isObject<Iterator>(instance, *number) && name->size &&
        areEqual(findObject<Iterator>(instance, *number)->name, *name))
      return;
  failInNode(instance, FIRN_NODE_FAILED, node,
             "%s is not the handle of an iterator; feed what an entry has "
             "returned for its IteratorToStringHandle node",
             Quoted(*name).text);
}
