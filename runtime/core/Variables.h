// The variables of an instance. Those of numbers and of static size lie in one
// block, where compiled code updates them. Each of the others has its own.

#ifndef FIRN_RUNTIME_CORE_VARIABLES_H
#define FIRN_RUNTIME_CORE_VARIABLES_H

#include "runtime/core/Abi.h"

extern "C" {

/// What the compiler knows of a variable.
struct firn_rt_variable {
  const char *name;
  /// In a checkpoint; null if it is not saved.
  const char *key;
  firn_dtype dtype;
  int32_t rank;
  /// -1 stands for a size that may change.
  const int64_t *shape;
  /// Null unless it is a part of a partitioned variable.
  const int64_t *fullShape, *sliceStart;
  /// In the instance's block; -1 if it lies elsewhere.
  int64_t offset;
  /// Whether its value is compiled in, and is here only to be saved.
  int64_t isFrozen;
};

// For generated code, which knows a variable by its number.

/// The instance's block, aligned to 64 bytes.
void *firn_rt_state(firn_instance *instance);
void *firn_rt_variable_data(firn_instance *instance, int64_t number);
int64_t firn_rt_variable_size(firn_instance *instance, int64_t number,
                              int64_t axis);
int32_t firn_rt_variable_is_initialized(firn_instance *instance,
                                        int64_t number);
void firn_rt_variable_mark(firn_instance *instance, int64_t number,
                           int64_t isInitialized);
/// For a variable that is not in place. `elements` may be its own.
void firn_rt_variable_assign(firn_instance *instance, const char *node,
                             int64_t number, const int64_t *shape,
                             const void *elements);
/// The same without a copy, for a frozen variable and a constant.
void firn_rt_variable_share(firn_instance *instance, const char *node,
                            int64_t number, const int64_t *shape,
                            const void *elements);
}

namespace firn::rt {

struct StateBlock;

struct Variable {
  void *data;
  bool isInitialized;
  int64_t shape[FIRN_MAX_RANK];
  /// Holds `data` and the bytes of its strings, unless they lie elsewhere.
  StateBlock *block;
};

struct VariableTable {
  int64_t count;
  const firn_rt_variable *variables;
  int64_t bytes;
};

inline bool isInPlace(const firn_rt_variable &info) { return info.offset >= 0; }

/// Returns false if there is no memory. No variable is initialised yet.
bool createVariables(firn_instance *instance, const VariableTable &table);
void destroyVariables(firn_instance *instance);

/// Makes a value for a variable that is not in place, from a copy of
/// `elements`, which for numbers may be null. False if there is no memory.
bool makeValue(firn_instance *instance, const firn_rt_variable &info,
               const int64_t *shape, const void *elements, Variable &value);
void replaceValue(firn_instance *instance, int64_t number,
                  const Variable &value);
/// For a value that replaces nothing after all.
void releaseValue(firn_instance *instance, const Variable &value);

/// Frees the strings that variables have had, which the last call's tensors and
/// outputs may have pointed to.
void releaseOldStrings(firn_instance *instance);

} // namespace firn::rt

#endif
