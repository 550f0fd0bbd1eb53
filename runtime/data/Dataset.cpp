// Sites, handles, and the steps that all kinds of dataset share.

#include "runtime/data/Dataset.h"

#include "runtime/core/OwnedObjects.h"

#include <stdarg.h>
#include <stdio.h>

namespace firn::rt::data {

Dataset::Dataset(firn_instance *instance, const char *node, Spec spec,
                 const Ref<Record> &held, int64_t inputCount)
    : Object(instance), node(node), spec(spec), held(held),
      inputCount(inputCount) {
  for (int64_t i = 0; held && i < held->spec.count; ++i) {
    if (held->spec[i].kind != Column::Datasets)
      continue;
    const Dataset &inner = getInput(i);
    depth = inner.depth < depth ? depth : inner.depth + 1;
    if (i < inputCount)
      fusions.update(inner.fusions);
  }
  if (depth > MaxDepth)
    refuse("a pipeline may have at most %" PRId64 " steps", MaxDepth);
}

Ref<Cursor> Dataset::open(const Scope &scope) { return openInput(scope); }
Ref<Cursor> Dataset::openRepeated(const Scope &, int64_t) { return {}; }

Ref<Cursor> Dataset::openInput(const Scope &scope, int64_t number) const {
  return getInput(number).open(scope.enter(number));
}

void Dataset::refuse(const char *format, ...) const {
  char cause[sizeof instance->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  failInNode(instance, FIRN_NODE_FAILED, node, "%s", cause);
}

Element Stage::pullAndCleanUp() {
  Workspace::Mark mark = instance->buffers.mark();
  if (!mark.buffer) {
    failForMemory(instance, dataset->node);
    return nullptr;
  }
  Element element = pull();
  instance->buffers.freeSince(mark);
  return element;
}

//===----------------------------------------------------------------------===//
// Sites
//===----------------------------------------------------------------------===//

void Site::clear(const firn_allocator &) {
  replace(held);
  replace(dataset);
}

int64_t Site::install(Dataset &made) {
  replace(dataset, &made);
  replace(held);
  // A handle of 0 is no dataset.
  generation = generation % UINT32_MAX + 1;
  return int64_t(uint64_t{generation} << 32 | number);
}

Site *getSite(firn_instance *instance, const char *node, int64_t number) {
  Site *site = getObject<Site>(instance, node, number);
  if (site)
    site->number = number;
  return site;
}

Dataset *findDataset(firn_instance *instance, const char *node,
                     int64_t handle) {
  auto generation = uint32_t(uint64_t(handle) >> 32);
  Site *site =
      generation ? findObject<Site>(instance, uint32_t(handle)) : nullptr;
  if (site && site->generation == generation)
    return site->dataset;
  failInNode(instance, FIRN_NODE_FAILED, node,
             "a dataset cannot be used once the node that made it has run "
             "again");
  return nullptr;
}

Dataset *Maker::install(const Ref<Dataset> &dataset, int64_t cardinality) {
  if (dataset) {
    dataset->cardinality = cardinality;
    *handle = site.install(*dataset);
  }
  return dataset.get();
}

} // namespace firn::rt::data

using namespace firn::rt;
using namespace firn::rt::data;

/// `specs` is that of the elements, and then that of what the dataset holds.
extern "C" void firn_rt_data_start(firn_instance *instance, const char *node,
                                   int64_t number, const int64_t *specs,
                                   int64_t inputCount, Record **record) {
  Site *site = getSite(instance, node, number);
  if (!site)
    return;
  site->spec = Spec::read(specs);
  site->inputCount = inputCount;
  replace(site->held,
          make<Record>(instance, instance, site->spec.readNext()).get());
  *record = site->held;
}

/// Sets a column of a record. A dataset comes as its handle.
extern "C" void firn_rt_data_put(firn_instance *instance, const char *node,
                                 intptr_t address, int64_t column,
                                 bool isConstant, void *values,
                                 const int64_t *shape) {
  Record &record = *__builtin_bit_cast(Record *, address);
  firn_tensor tensor;
  tensor.data = values;
  setShape(tensor, record.spec[column].rank, shape);
  if (record.spec[column].kind == Column::Datasets)
    tensor.data = findDataset(instance, node, *static_cast<int64_t *>(values));
  if (isConstant)
    record.borrow(column, tensor);
  else
    record.set(column, tensor);
}

/// Gives a handle to a dataset that is part of an element.
extern "C" void firn_rt_data_adopt(firn_instance *instance, const char *node,
                                   int64_t number, intptr_t dataset,
                                   int64_t *handle) {
  if (Site *site = getSite(instance, node, number))
    *handle = site->install(*__builtin_bit_cast(Dataset *, dataset));
}

extern "C" void firn_rt_data_cardinality(firn_instance *instance,
                                         const char *node, int64_t handle,
                                         int64_t *cardinality) {
  if (Dataset *dataset = findDataset(instance, node, handle))
    *cardinality = dataset->cardinality;
}
