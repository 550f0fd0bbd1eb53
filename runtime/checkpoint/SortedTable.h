// LevelDB's table format, which holds a V2 index and a whole V1 checkpoint.

#ifndef FIRN_RUNTIME_CHECKPOINT_SORTEDTABLE_H
#define FIRN_RUNTIME_CHECKPOINT_SORTEDTABLE_H

#include "runtime/checkpoint/Job.h"

namespace firn::rt::checkpoint {

struct Row {
  firn_string key, value;
};

/// Whether `file` ends as a table does.
bool isTable(firn_string file);

/// Appends the rows in the order of their keys, with all checksums verified.
/// Values point into `file` unless it is compressed. `path` is for messages.
bool readTable(Job &job, const char *path, firn_string file, List<Row> &rows);

/// Appends the file of `rows`, whose keys are sorted and distinct.
void writeTable(Job &job, const List<Row> &rows, Bytes &file);

} // namespace firn::rt::checkpoint

#endif
