// Restores an instance. Everything is read, verified and allocated first, and
// only then is anything changed, by steps that cannot fail.

#include "runtime/checkpoint/Operation.h"
#include "runtime/checkpoint/Reader.h"
#include "runtime/checkpoint/Saver.h"
#include "runtime/core/Parallel.h"
#include "runtime/core/ShapeText.h"

namespace firn::rt::checkpoint {
namespace {

struct Change {
  int32_t number;
  /// For a variable that is in place.
  const void *elements;
  /// For any other.
  Variable value;
};

class Restoration {
public:
  Restoration(firn_instance *instance, Job &job, Reader &reader)
      : instance(instance), job(job), reader(reader), changes(job) {}

  bool prepare(SavedVariable saved);
  void apply();
  void abandon();

private:
  const firn_rt_variable &getInfo(int32_t number) const {
    return instance->variableTable->variables[number];
  }
  bool refuseType(const firn_rt_variable &info, const Entry &entry);

  firn_instance *instance;
  Job &job;
  Reader &reader;
  List<Change> changes;
};

} // namespace

static bool fits(const firn_rt_variable &info, const Entry &entry,
                 bool mayResize) {
  const SavedType &type = getSavedType(entry.dtype);
  if (!type.isPlain || type.storage != info.dtype || entry.rank != info.rank)
    return false;
  if (info.fullShape)
    return areEqual(info.rank, info.fullShape, entry.shape);
  for (int32_t axis = 0; axis < info.rank && !mayResize; ++axis)
    if (info.shape[axis] >= 0 && info.shape[axis] != entry.shape[axis])
      return false;
  return true;
}

static bool holds(const firn_rt_variable &info, const Variable &variable,
                  const int64_t *shape, const void *elements) {
  if (!variable.isInitialized || !areEqual(info.rank, variable.shape, shape))
    return false;
  if (info.dtype != FIRN_STRING) {
    int64_t bytes = countBytes(info.dtype, info.rank, shape);
    return !bytes || !memcmp(variable.data, elements, bytes);
  }
  for (int64_t i = 0, count = countElements(info.rank, shape); i < count; ++i)
    if (compare(static_cast<const firn_string *>(variable.data)[i],
                static_cast<const firn_string *>(elements)[i]))
      return false;
  return true;
}

bool Restoration::refuseType(const firn_rt_variable &info, const Entry &entry) {
  firn_tensor_info wanted = {
      .rank = info.rank, .shape = info.fullShape ? info.fullShape : info.shape};
  firn_tensor_info found = {
      .rank = entry.rank < FIRN_MAX_RANK ? int32_t(entry.rank) : FIRN_MAX_RANK,
      .shape = entry.shape};
  return job.fail("variable '%.300s' has dtype and shape %s%s, but '%.300s' in "
                  "'%s' has %s%s",
                  info.name, DTypes[info.dtype].name, ShapeText(wanted).text,
                  info.key, reader.getPrefix(), getSavedType(entry.dtype).name,
                  ShapeText(found).text);
}

bool Restoration::prepare(SavedVariable saved) {
  const firn_rt_variable &info = getInfo(saved.number);
  const Variable &variable = instance->variables[saved.number];
  const Entry *entry = reader.find(toText(info.key));
  bool isCarried = saved.onRestore == OnRestore::Carry;
  if (saved.onRestore == OnRestore::Ignore || (isCarried && !entry))
    return true;
  if (!entry)
    return job.fail(
        "the checkpoint '%s' has no '%.400s', for variable '%.400s'",
        reader.getPrefix(), info.key, info.name);
  if (!fits(info, *entry, /*mayResize=*/isCarried && !isInPlace(info)))
    return refuseType(info, *entry);

  Box box = {info.sliceStart, info.fullShape ? info.shape : entry->shape};
  for (int32_t axis = 0; axis < info.rank; ++axis)
    if (box.sizes[axis] < 0 || box.end(axis) > entry->shape[axis])
      return job.fail("variable '%.400s' is a partition of no fixed size",
                      info.name);
  const void *elements = reader.read(*entry, box);
  if (!elements)
    return false;
  if (info.isFrozen && holds(info, variable, box.sizes, elements))
    return true;
  if (saved.onRestore == OnRestore::Compare)
    return job.fail("variable '%.400s' is compiled in as a constant, and '%s' "
                    "has another value for it\ncompile with --swappable",
                    info.name, reader.getPrefix());

  changes.push({saved.number, elements});
  return !job.hasFailed() && (isInPlace(info) ||
                              makeValue(instance, info, box.sizes, elements,
                                        changes.end()[-1].value) ||
                              job.failForMemory());
}

void Restoration::apply() {
  for (const Change &change : changes) {
    const firn_rt_variable &info = getInfo(change.number);
    if (!isInPlace(info)) {
      replaceValue(instance, change.number, change.value);
      continue;
    }
    Variable &variable = instance->variables[change.number];
    int64_t bytes = countBytes(info.dtype, info.rank, info.shape);
    parallelFor(instance, bytes, bytes / 16, [&](int64_t begin, int64_t end) {
      memcpy(static_cast<char *>(variable.data) + begin,
             static_cast<const char *>(change.elements) + begin, end - begin);
    });
    variable.isInitialized = true;
  }
}

void Restoration::abandon() {
  for (const Change &change : changes)
    releaseValue(instance, change.value);
}

} // namespace firn::rt::checkpoint

using namespace firn::rt::checkpoint;

const firn_state_info *firn_rt_describe_state() { return &firn_rt_saver.info; }

firn_status firn_rt_restore(firn_instance *instance, const char *path) {
  return operate(instance, path, [&](Job &job) {
    Reader reader(job);
    Restoration restoration(instance, job, reader);
    const TableSaver &tables = firn_rt_saver.tables;
    bool isReady = reader.open(path);
    for (int64_t i = 0; isReady && i < firn_rt_saver.variableCount; ++i)
      isReady = restoration.prepare(firn_rt_saver.variables[i]);
    if (isReady && (!tables.count || tables.restore(instance, job, reader)))
      restoration.apply();
    else
      restoration.abandon();
  });
}
