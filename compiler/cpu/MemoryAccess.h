// Loads and stores of scalars and of vectors, some of whose lanes may be off.

#ifndef FIRN_COMPILER_CPU_MEMORYACCESS_H
#define FIRN_COMPILER_CPU_MEMORYACCESS_H

#include "compiler/cpu/CodeBuilder.h"

namespace firn::cpu {

/// The lanes that take part. Those that are off never touch memory.
struct Mask {
  int64_t lanes = 1;
  /// The lanes from here on are off.
  int64_t active = 1;
  /// A vector that turns off further lanes at the end, never the first.
  mlir::Value tail;
  /// A scalar or a vector that may turn off any lane.
  mlir::Value guard;

  bool isFull() const { return active == lanes && !tail && !guard; }
};

/// Whether each lane takes part: a scalar if all agree, and null if all do.
mlir::Value emitCondition(CodeBuilder &builder, const Mask &mask);

/// Lane `i` is at element `first + i * stride` of `base`. With no stride, all
/// lanes are at `first`, which may itself be a vector.
struct Address {
  mlir::Value base;
  /// As `CodeBuilder::convertType` gives it.
  mlir::Type element;
  mlir::Value first;
  mlir::Value stride;
};

/// A scalar if all lanes are at one element. Lanes that are off hold anything.
mlir::Value emitLoad(CodeBuilder &builder, const Address &address,
                     const Mask &mask);
void emitStore(CodeBuilder &builder, const Address &address, const Mask &mask,
               mlir::Value value);

/// For each lane in turn, the `length` elements from its address on. `lanes` is
/// a power of two.
mlir::Value emitLoadRuns(CodeBuilder &builder, const Address &address,
                         int64_t lanes, int64_t length);

/// 0, 1, 2 and so on.
mlir::Value emitLaneNumbers(CodeBuilder &builder, int64_t lanes);

} // namespace firn::cpu

#endif
