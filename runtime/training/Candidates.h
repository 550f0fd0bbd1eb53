// What the compiler tells a candidate sampler of its distribution.

#ifndef FIRN_RUNTIME_TRAINING_CANDIDATES_H
#define FIRN_RUNTIME_TRAINING_CANDIDATES_H

#include <stdint.h>

namespace firn::rt {

enum class CandidateLaw : uint8_t { Uniform, LogUniform, Table };

/// A class of the table. A uniform draw of it is `kept` that often, and
/// otherwise stands for its `alias`.
struct Unigram {
  float probability, kept;
  int32_t alias;
};

} // namespace firn::rt

#endif
