// Builds the code of one thread of a kernel: indices, control flow, memory, and
// what it shares with its warp and its block.

#ifndef FIRN_COMPILER_CUDA_THREAD_H
#define FIRN_COMPILER_CUDA_THREAD_H

#include "compiler/cpu/ValueCache.h"
#include "compiler/cuda/Target.h"

namespace firn::cuda {

using cpu::Values;

constexpr unsigned globalSpace = 1, sharedSpace = 3;
/// The symbol of a block's shared memory.
constexpr llvm::StringLiteral sharedName = "firn_shared";

/// On a load that can run at any time: of a constant, and provably inside it.
constexpr llvm::StringLiteral earlyAttr = "firn.early";

/// An array that starts at a multiple of `accessBytes`.
struct Array {
  mlir::Value base;
  /// As `CodeBuilder::convertType` gives it.
  mlir::Type element;
  /// Whether nothing writes it while the kernel runs, so that loads are reused.
  bool isReadOnly = false;
  /// Whether no kernel ever writes it.
  bool isConstant = false;
  /// Its elements, or 0 if that is not known.
  int64_t size = 0;
};

/// An element, which is touched only if the guard is null or holds.
struct Access {
  Index offset;
  mlir::Value guard;
};

/// The greatest of 1, 2 and 4 that provably divides `index`.
int64_t getAlignment(const Index &index);

class Thread : public cpu::ValueCache {
public:
  explicit Thread(cpu::CodeBuilder &builder) : builder(builder) {}

  //===--------------------------------------------------------------------===//
  // Indices and control flow
  //===--------------------------------------------------------------------===//

  Index makeSymbol(mlir::Value value, Bounds bounds);
  /// For an index that is known to be in [0, count): the same, with those
  /// bounds.
  Index assumeBelow(const Index &index, const Index &count);
  /// As `delinearize`, but each index knows its bounds.
  Shape split(const Index &offset, Indices shape);
  /// `index`, or the last one below `count`, which must not be 0.
  Index clamp(const Index &index, const Index &count);
  /// In 32 bits if it provably fits, which takes a GPU half the work.
  mlir::Value emit(const Index &index);
  mlir::Value emit(const Index &index, mlir::Type type);
  /// A constant if the comparison can be decided.
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, const Index &lhs,
                      const Index &rhs);

  /// Null stands for true in these.
  mlir::Value isBelow(const Index &index, const Index &limit);
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);
  void when(mlir::Value condition, llvm::function_ref<void()> body);

  /// The loop is not unrolled later.
  Values loop(const Index &count, mlir::ValueRange initial,
              llvm::function_ref<Values(const Index &, mlir::ValueRange)> body);
  void repeat(const Index &count, llvm::function_ref<void(const Index &)> body);

  //===--------------------------------------------------------------------===//
  // Memory. Neighbouring elements are moved together where they are aligned.
  //===--------------------------------------------------------------------===//

  mlir::Value getPointer(const Array &array, const Index &offset);
  /// An element whose guard fails has any value.
  Values load(const Array &array, llvm::ArrayRef<Access> accesses);
  void store(const Array &array, llvm::ArrayRef<Access> accesses,
             mlir::ValueRange values);
  /// All threads of the block must come here. Earlier arrays may be lost.
  Array allocateShared(mlir::Type element, int64_t count);

  //===--------------------------------------------------------------------===//
  // Other threads
  //===--------------------------------------------------------------------===//

  /// The number of its block, of at most `count`.
  Index getBlock(int64_t count);
  void synchronize();
  /// The same, and whether the condition holds in any thread of the block.
  mlir::Value synchronizeAny(mlir::Value condition);
  /// The value of the lane whose number differs in the bits of `distance`.
  mlir::Value exchange(mlir::Value value, int64_t distance);
  mlir::Value callIntrinsic(llvm::StringRef name, mlir::Type result,
                            mlir::ValueRange operands);

  /// PTX that stays in its place among loads and stores.
  mlir::Value assemble(llvm::StringRef text, llvm::StringRef constraints = "",
                       mlir::ValueRange operands = {},
                       mlir::Type result = nullptr);

  cpu::CodeBuilder &builder;
  /// Its number in its block.
  Index number;
  /// The `firn_rt_cuda_context`.
  mlir::Value context;
  /// What its block needs.
  int64_t sharedBytes = 0;

private:
  mlir::Value emit(const Atom &atom);
  mlir::Value resize(mlir::Value value, mlir::Type type);
  mlir::Value loadIf(mlir::Value guard, mlir::Value pointer, mlir::Type type,
                     int64_t bytes);
  mlir::Type chooseType(Indices indices);

  int64_t nextShared = 0;
  AtomTable atoms;
  llvm::DenseMap<mlir::Value, const Atom *> symbols;
};

} // namespace firn::cuda

#endif
