// Insertion points, checks and the emission of sizes.

#include "dialects/firn/builder/Builder.h"

#include "dialects/tf/NodeLocation.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace firn;

/// Enough for any shape arithmetic; larger constants are left to the folder.
static constexpr int64_t maxEvaluationSteps = 1024;

static thread_local TensorBuilder *current;

TensorBuilder::TensorBuilder(Operation *op)
    : ImplicitLocOpBuilder(op->getLoc(), op),
      outer(std::exchange(current, this)) {}

TensorBuilder::~TensorBuilder() { current = outer; }

TensorBuilder &TensorBuilder::get() { return *current; }

void TensorBuilder::moveTo(Operation *op) {
  setInsertionPoint(op);
  setLoc(op->getLoc());
}

void TensorBuilder::fill(Block &block, function_ref<void()> fill) {
  InsertionGuard guard(*this);
  llvm::SaveAndRestore inside(nest, nest ? nest : block.getParentOp());
  setInsertionPointToEnd(&block);
  fill();
}

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

static std::string describeSize(const Index &size) {
  std::optional<int64_t> constant = size.getConstant();
  return constant ? std::to_string(*constant) : "?";
}

std::string firn::describe(Indices shape) {
  return "[" + llvm::join(llvm::map_to_vector(shape, describeSize), ", ") + "]";
}

void TensorBuilder::refuse(const Twine &message, const Twine &note) {
  if (std::exchange(hasFailed, true))
    return;
  InFlightDiagnostic error = tf::emitNodeError(getLoc()) << message.str();
  if (!note.isTriviallyEmpty())
    error.attachNote() << note.str();
}

void TensorBuilder::require(Value condition, StringRef message,
                            Indices values) {
  if (matchPattern(condition, m_One()))
    return;
  if (evaluation) {
    evaluation->checks.push_back({condition, message.str(), Shape(values)});
    return;
  }
  // A body may not run at all, so even a certain failure waits for it.
  if (!isInBody() && matchPattern(condition, m_Zero())) {
    std::string text = message.str();
    for (const Index &value : values)
      text.replace(text.find("{}"), 2, describeSize(value));
    return refuse(text);
  }
  CheckOp::create(*this, condition, tf::describeNode(getLoc()), message,
                  llvm::map_to_vector(
                      values, [&](const Index &value) { return emit(value); }));
}

//===----------------------------------------------------------------------===//
// Evaluation
//===----------------------------------------------------------------------===//

bool TensorBuilder::evaluate(function_ref<void()> compute) {
  Evaluation attempt;
  {
    llvm::SaveAndRestore trying(evaluation, &attempt);
    compute();
  }
  if (attempt.abandoned)
    return false;
  for (Check &check : attempt.checks)
    require(check.condition, check.message, check.values);
  return true;
}

void TensorBuilder::abandon() {
  assert(evaluation && "this expression belongs in the body of a map");
  evaluation->abandoned = true;
}

bool TensorBuilder::spend(const Index &steps) {
  std::optional<int64_t> count = steps.getConstant();
  if (!count || *count < 0 || *count > maxEvaluationSteps ||
      (evaluation->steps += *count) > maxEvaluationSteps)
    abandon();
  return !isAbandoned();
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

bool TensorBuilder::isInvariant(const Index &index) {
  auto isInvariantAtom = [&](const Atom *atom) {
    if (auto found = invariant.find(atom); found != invariant.end())
      return found->second;
    Value value = atom->value;
    bool result = value ? !getNest(value.getParentBlock()->getParentOp())
                        : isInvariant(atom->lhs) && isInvariant(atom->rhs);
    return invariant[atom] = result;
  };
  return llvm::all_of(index.getTerms(), [&](const Index::Term &term) {
    return llvm::all_of(term.factors, isInvariantAtom);
  });
}

Value TensorBuilder::emit(const Index &index) {
  if (auto found = emitted.find(index); found != emitted.end())
    return found->second;
  bool hoisted = !index.getConstant() && isInvariant(index);
  InsertionGuard guard(*this);
  if (hoisted && nest)
    setInsertionPoint(nest);
  Value value = emitIndex(*this, index, getIndexType(), [&](const Atom &atom) {
    bool isPart = !atom.isLeaf() && &atom != index.getAtom();
    return isPart ? emit(Index(atom)) : atom.value;
  });
  indices.define(value, index);
  if (hoisted)
    emitted.emplace(index, value);
  return value;
}

MixedIndices TensorBuilder::emitMixed(Indices indices) {
  return {indices, [&](const Index &index) { return emit(index); }};
}
