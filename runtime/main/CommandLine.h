// Parses the executable's command line.

#ifndef FIRN_RUNTIME_MAIN_COMMANDLINE_H
#define FIRN_RUNTIME_MAIN_COMMANDLINE_H

#include "firn/runtime.h"

namespace firn::rt {

struct Call {
  const firn_entry_info *entry;
  /// In the entry's order. An output without a file has null.
  const char **inputFiles, **outputFiles;
  firn_tensor *inputs, *outputs;
};

struct CommandLine {
  int32_t threads = 0;
  int64_t repeat = 1;
  /// 0 leaves it to the operating system.
  uint64_t seed = 0;
  bool time = false;
  /// Null if they are not given. The model supports those that are.
  const char *restore = nullptr, *save = nullptr;
  /// Each has a file for every input, and its tensors are still empty.
  Call *calls = nullptr;
  int callCount = 0;
};

/// Exits after `--help`, and if the command line is wrong. `state` is null if
/// the model has none.
CommandLine parseCommandLine(const firn_model_info &model,
                             const firn_state_info *state, int argc,
                             char **argv);

} // namespace firn::rt

#endif
