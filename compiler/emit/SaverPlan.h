// Decides what a save and a restore do with each of a model's variables.

#ifndef FIRN_COMPILER_EMIT_SAVERPLAN_H
#define FIRN_COMPILER_EMIT_SAVERPLAN_H

#include "compiler/emit/Interface.h"
#include "runtime/checkpoint/Saver.h"

namespace firn {

struct SaverPlan {
  std::vector<rt::checkpoint::SavedVariable> variables;
  /// The tensors of a checkpoint that a restore assigns to variables.
  std::vector<TensorInterface> assigned;
};

SaverPlan planSaver(const ModelInterface &model);

} // namespace firn

#endif
