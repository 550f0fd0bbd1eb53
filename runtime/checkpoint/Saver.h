// What the compiler tells the runtime about a model's checkpoints, and the
// public functions that save and restore an instance.

#ifndef FIRN_RUNTIME_CHECKPOINT_SAVER_H
#define FIRN_RUNTIME_CHECKPOINT_SAVER_H

#include "runtime/core/Abi.h"

namespace firn::rt {
struct TableHeader;
} // namespace firn::rt

namespace firn::rt::checkpoint {

class Job;
class Reader;
struct Item;
template <typename T> class List;

/// What a restore does with a variable.
enum class OnRestore : uint8_t {
  Assign,
  /// Its value is compiled in, so the checkpoint must have the same.
  Compare,
  /// It is only passed on to later saves, so the checkpoint may lack it.
  Carry,
  Ignore,
};

struct SavedVariable {
  /// Among the instance's variables. It has a key.
  int32_t number;
  OnRestore onRestore;
  /// False if an earlier one has the same key and slice.
  bool isSaved;
};

struct SavedTable {
  const char *keysKey, *valuesKey;
  const TableHeader *image;
};

/// How tables take part. Only a model that has some links the functions.
struct TableSaver {
  /// Appends each table's keys and values.
  bool (*save)(firn_instance *, Job &, List<Item> &);
  /// Replaces all tables or none.
  bool (*restore)(firn_instance *, Job &, Reader &);
  int64_t count;
  const SavedTable *tables;
};

} // namespace firn::rt::checkpoint

extern "C" {

struct firn_rt_saver_table {
  firn_state_info info;
  int64_t variableCount;
  const firn::rt::checkpoint::SavedVariable *variables;
  /// All zeros if there are none.
  firn::rt::checkpoint::TableSaver tables;
};

/// Only a model that has state defines it.
extern const firn_rt_saver_table firn_rt_saver;

const firn_state_info *firn_rt_describe_state();
firn_status firn_rt_save(firn_instance *instance, const char *prefix);
firn_status firn_rt_restore(firn_instance *instance, const char *path);

bool firn_rt_save_tables(
    firn_instance *instance, firn::rt::checkpoint::Job &job,
    firn::rt::checkpoint::List<firn::rt::checkpoint::Item> &items);
bool firn_rt_restore_tables(firn_instance *instance,
                            firn::rt::checkpoint::Job &job,
                            firn::rt::checkpoint::Reader &reader);
}

#endif
