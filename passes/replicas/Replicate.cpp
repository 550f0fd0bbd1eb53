// Synchronous data parallelism. docs/scaling.md says what users get.

#include "dialects/firn/Module.h"
#include "dialects/firn/Replicas.h"
#include "passes/replicas/Datasets.h"
#include "passes/replicas/Exchanges.h"
#include "passes/replicas/Flatten.h"
#include "passes/replicas/Passes.h"
#include "passes/replicas/Roles.h"
#include "passes/replicas/Totals.h"

namespace firn::replicas {
#define GEN_PASS_DEF_REPLICATE
#include "passes/replicas/Passes.h.inc"
} // namespace firn::replicas

using namespace mlir;
using namespace firn;
using namespace firn::replicas;

/// Where an entry changes what the replicas share, the end of one replica's
/// data must stop them all at the same node. Returns those nodes.
static SmallVector<Operation *> findCommonReaders(const Flow &flow,
                                                  const Accesses &accesses) {
  DenseSet<Operation *> entries;
  for (Operation *op : flow.getOps())
    if (changesObject(op) ||
        llvm::any_of(accesses.getWritten(op), [](const Variable *variable) {
          return variable->role == Role::Shared;
        }))
      entries.insert(op->getParentOfType<func::FuncOp>());
  return llvm::filter_to_vector(flow.getOps(), [&](Operation *op) {
    return isAnyOf(op, {"IteratorGetNext", "IteratorGetNextSync"}) &&
           entries.contains(op->getParentOfType<func::FuncOp>());
  });
}

/// What is demanded to be equal keeps the stream that all replicas start with.
static void varyRandomNodes(const Flow &flow, const Variation &variation,
                            const Agreement &agreement) {
  for (Operation *op : flow.getOps())
    if (variation.isRandom(op) && llvm::none_of(op->getResults(), [&](Value x) {
          return agreement.isDemanded(x);
        }))
      op->setAttr(perReplicaAttr, BoolAttr::get(op->getContext(), true));
}

static bool hasExchanges(func::FuncOp entry) {
  return entry
      .walk([](Operation *op) {
        return isExchange(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

namespace {
struct Replicate : replicas::impl::ReplicateBase<Replicate> {
  using Base::Base;

  LogicalResult replicate(ArrayRef<func::FuncOp> entries, SymbolTable &symbols);
  void runOnOperation() override;
};
} // namespace

LogicalResult Replicate::replicate(ArrayRef<func::FuncOp> entries,
                                   SymbolTable &symbols) {
  Location location = getOperation().getLoc();
  for (func::FuncOp entry : entries)
    if (failed(exposeWrites(entry, symbols)))
      return failure();
  FailureOr<ValueSet> named = findNamedGradients(entries, gradients, location);
  llvm::for_each(entries, eraseIdentities);
  Flow flow(entries);
  Accesses accesses(getOperation(), flow);
  if (failed(named) ||
      failed(markOwnVariables(accesses, ownVariables, location)))
    return failure();
  Variation variation(flow, accesses, std::move(*named));
  chooseRoles(flow, accesses, variation);

  Agreement agreement(variation);
  for (Variable &variable : accesses.variables)
    if (variable.role == Role::Shared)
      agreement.share(variable);
  for (Operation *op : llvm::make_filter_range(flow.getOps(), changesObject))
    agreement.shareChange(op);
  if (failed(agreement.settle()))
    return failure();
  Uses datasets = findIteratedDatasets(flow, variation, symbols);
  for (OpOperand *dataset : datasets)
    if (sharesDatasets &&
        dataset->getOwner()->getParentOfType<func::FuncOp>().isPublic())
      agreement.shareSetup(*dataset,
                           "but they take shares of the dataset that it makes; "
                           "to give each its own, compile with --no-shard");
  SmallVector<Operation *> readers = findCommonReaders(flow, accesses);
  for (Operation *reader : readers)
    agreement.shareControl(reader);
  if (failed(agreement.settle()) ||
      failed(combineTotals(flow, variation, accesses, agreement)) ||
      failed(agreement.settle()))
    return failure();

  varyRandomNodes(flow, variation, agreement);
  for (Operation *reader : readers) {
    OpBuilder builder(reader->getNextNode());
    createNode(builder, reader->getLoc(), "firn.Wait", {});
  }
  addExchanges(agreement, accesses);
  keepTotalsWhole(symbols, accesses);
  for (OpOperand *dataset : datasets) {
    varyAugmentation(dataset->get(), symbols);
    if (sharesDatasets)
      takeShare(*dataset);
  }
  return success();
}

void Replicate::runOnOperation() {
  SymbolTable symbols(getOperation());
  SmallVector<func::FuncOp> entries = getEntries(getOperation());
  SmallVector<OwningOpRef<func::FuncOp>> originals;
  for (func::FuncOp entry : entries)
    originals.emplace_back(entry.clone());
  if (failed(replicate(entries, symbols)))
    return signalPassFailure();

  // An exchange keeps an update from fusing with its gradient, so a process
  // that is alone runs the entry as it was.
  for (auto [entry, original] : llvm::zip_equal(entries, originals)) {
    entry.setType(FunctionType::get(&getContext(), entry.getArgumentTypes(),
                                    entry.front().back().getOperandTypes()));
    if (isInitializer(entry) || !hasExchanges(entry))
      continue;
    original->setSymName((alonePrefix + entry.getSymName()).str());
    symbols.insert(original.release(), std::next(entry->getIterator()));
  }
  getOperation()->setAttr(replicatedAttr, UnitAttr::get(&getContext()));
}
