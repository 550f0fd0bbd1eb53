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

  /// Checks `condition` at run time, or refuses now if it is certain to fail.
  void require(mlir::Value condition, llvm::StringRef message, Indices values);

  /// Whatever depends on no loop is computed once, outside the body.
  mlir::Value emit(const Index &index);
  MixedIndices emitMixed(Indices indices);

  bool isInBody() const { return nest; }
  /// Runs `fill` with the insertion point at the end of `block`.
  void fill(mlir::Block &block, llvm::function_ref<void()> fill);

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
  /// The results of broadcasting sizes not known to be equal, by those sizes.
  llvm::DenseMap<std::pair<mlir::Value, mlir::Value>, Index> broadcasts;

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

  bool isInvariant(const Index &index);

  TensorBuilder *outer;
  mlir::Operation *nest = nullptr;
  Evaluation *evaluation = nullptr;
  bool hasFailed = false;
  std::unordered_map<Index, mlir::Value, IndexHash> emitted;
  llvm::DenseMap<const Atom *, bool> invariant;
};

inline void refuse(const llvm::Twine &message, const llvm::Twine &note = "") {
  TensorBuilder::get().refuse(message, note);
}

/// "[2, ?, 3]"
std::string describe(Indices shape);

} // namespace firn

#endif
