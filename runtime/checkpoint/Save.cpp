// Saves an instance under the keys and slices of its graph's own saver.

#include "runtime/checkpoint/Commit.h"
#include "runtime/checkpoint/Operation.h"
#include "runtime/checkpoint/Saver.h"

namespace firn::rt::checkpoint {

static bool listVariables(firn_instance *instance, Job &job,
                          List<Item> &items) {
  for (int64_t i = 0; i < firn_rt_saver.variableCount; ++i) {
    SavedVariable saved = firn_rt_saver.variables[i];
    const firn_rt_variable &info =
        instance->variableTable->variables[saved.number];
    const Variable &variable = instance->variables[saved.number];
    if (!saved.isSaved)
      continue;
    if (!variable.isInitialized)
      return job.fail("variable '%.400s' has no value to save\nrun its "
                      "initializer or restore a checkpoint first",
                      info.name);
    Box box = {info.sliceStart, variable.shape};
    const int64_t *shape = info.fullShape ? info.fullShape : variable.shape;
    for (int32_t axis = 0; axis < info.rank; ++axis)
      if (box.end(axis) > shape[axis])
        return job.fail("variable '%.400s' has outgrown its partition",
                        info.name);
    items.push({toText(info.key), findSavedType(info.dtype), info.rank, shape,
                box, variable.data});
  }
  return !job.hasFailed();
}

} // namespace firn::rt::checkpoint

using namespace firn::rt::checkpoint;

firn_status firn_rt_save(firn_instance *instance, const char *prefix) {
  return operate(instance, prefix, [&](Job &job) {
    const TableSaver &tables = firn_rt_saver.tables;
    List<Item> items(job);
    if (listVariables(instance, job, items) &&
        (!tables.count || tables.save(instance, job, items)))
      commit(job, prefix, items);
  });
}
