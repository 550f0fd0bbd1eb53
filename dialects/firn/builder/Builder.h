// The state behind tensor expressions: where ops go, what is known of sizes,
// and whether anything has been refused.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_BUILDER_H
#define FIRN_DIALECTS_FIRN_BUILDER_BUILDER_H

#include "dialects/firn/IndexAnalysis.h"

namespace firn {

/// While one lives, the functions of this folder create their ops through it.
///
/// Errors are sticky. After `refuse`, expressions go on with stand-in values of
/// the right rank, so a rule is straight-line code; its caller asks `failed()`
/// and drops the IR.
class TensorBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Inserts before `op`, with its location.
  explicit TensorBuilder(mlir::Operation *op);
  TensorBuilder(const TensorBuilder &) = delete;
  ~TensorBuilder();

  static TensorBuilder &get();

  /// Moves on to a later op of the same block.
  void moveTo(mlir::Operation *op);

  /// Reports an error at the current node, unless there has been one.
  void refuse(const llvm::Twine &message, const llvm::Twine &note = "");
  bool failed() const { return hasFailed; }

  /// Checks `condition` at run time. One that is certain to fail is refused
  /// now, or else ends the region that it is in; see `enter`.
  void require(mlir::Value condition, llvm::StringRef message, Indices values);

  /// Computes an index once, outside every body and region that it can leave.
  mlir::Value emit(const Index &index);
  MixedIndices emitMixed(Indices indices);

  bool isInBody() const { return nest; }
  /// Runs `fill` with the insertion point at the end of `block`.
  void fill(mlir::Block &block, llvm::function_ref<void()> fill);

  /// Runs `fill` at the end of a block of a branch, a loop or a function. The
  /// block may never run, so a certain failure in it is no refusal: the block
  /// ends with that check, and this returns false, as it does after a refusal.
  bool enter(mlir::Block &block, llvm::function_ref<void()> fill);
  bool isInRegion() const { return regionDepth > 0; }
  /// Says that `op` cannot but reach the check that last ended a block.
  void failAfter(mlir::Operation *op);

  /// Whether what the block defines, or an index, can be used here.
  bool isVisible(mlir::Block *block) const;
  bool isVisible(const Index &index);
  /// The innermost block that defines a part of `index`; null for a constant.
  mlir::Block *getHome(const Index &index);
  /// Moves the insertion point out to a visible block.
  void leaveFor(mlir::Block *block);

  /// Takes `op` out of the IR. Everything here is remembered by value, so it is
  /// erased only with the builder.
  void discard(mlir::Operation *op);

  /// Tries to compute a small tensor element by element, outside any body.
  /// Returns false, with no check made, if `compute` calls `abandon`.
  bool evaluate(llvm::function_ref<void()> compute);
  bool isEvaluating() const { return evaluation; }
  bool isAbandoned() const { return evaluation && evaluation->abandoned; }
  void abandon();
  /// Counts steps of the evaluation, and abandons one that takes too many.
  bool spend(const Index &steps);

  IndexAnalysis indices;
  /// The integers that are expressions in sizes.
  llvm::DenseMap<mlir::Value, Index> sizes;
  /// The other integers that are used as sizes, as indices.
  llvm::DenseMap<mlir::Value, mlir::Value> symbols;
  /// Elements read outside any body, by tensor and offset.
  llvm::DenseMap<std::pair<mlir::Value, int64_t>, mlir::Value> reads;
  /// A row of a tensor that is a tensor of its own too, and is read there.
  llvm::DenseMap<mlir::Value, std::pair<Index, mlir::Value>> rows;
  /// The counters of loops, which unlike sizes may be made to wrap around.
  llvm::DenseSet<const Atom *> counters;

  struct Broadcast {
    Index size;
    mlir::Block *checkedIn;
  };
  /// The results of broadcasting sizes not known to be equal, by those sizes.
  llvm::DenseMap<std::pair<mlir::Value, mlir::Value>, Broadcast> broadcasts;

  /// For a list of axes whose length is known only at run time: 1 for each axis
  /// that it holds, and 0 for the others.
  llvm::DenseMap<mlir::Value, Shape> axisMasks;

private:
  struct Check {
    mlir::Value condition;
    std::string message;
    Shape values;
  };
  struct Evaluation {
    bool abandoned = false;
    int64_t steps = 0;
    std::vector<Check> checks;
  };

  mlir::Block *getInner(mlir::Block *a, mlir::Block *b) const;

  TensorBuilder *outer;
  mlir::Operation *nest = nullptr;
  Evaluation *evaluation = nullptr;
  bool hasFailed = false;
  unsigned regionDepth = 0;
  /// The op after which the current block is cut off, and what it reports.
  mlir::Operation *failure = nullptr;
  std::string failureText;
  mlir::Block discarded;
  std::unordered_map<Index, mlir::Value, IndexHash> emitted;
  llvm::DenseMap<const Atom *, mlir::Block *> homes;
};

inline void refuse(const llvm::Twine &message, const llvm::Twine &note = "") {
  TensorBuilder::get().refuse(message, note);
}

/// "[2, ?, 3]"
std::string describe(Indices shape);

} // namespace firn

#endif
