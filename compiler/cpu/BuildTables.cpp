// Fills tables at compile time, by running the initialiser's calls of the
// runtime here. What they leave becomes an image in read-only data, which an
// instance reads in place until it first writes that table.

#include "compiler/cpu/Passes.h"
#include "compiler/cpu/Weights.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/Module.h"
#include "dialects/firn/StateOps.h"
#include "dialects/plan/PlanOps.h"
#include "runtime/core/OwnedObjects.h"
#include "runtime/tables/Table.h"
#include "runtime/text/Bytes.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/AsmState.h"

#include <deque>

namespace firn::cpu {
#define GEN_PASS_DEF_BUILDTABLES
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

bool cpu::isTableCall(Operation *op) {
  auto call = dyn_cast<CallOp>(op);
  return call && call.getFunction().starts_with("firn_rt_table_");
}

/// Every call on a table begins with its empty image.
static int64_t getTableNumber(CallOp call) {
  auto image = call.getArguments().front().getDefiningOp<ConstantOp>();
  std::string storage;
  rt::TableHeader header;
  std::memcpy(&header, getBytes(image.getValue(), storage).data(),
              sizeof header);
  return header.number;
}

namespace {
/// An instance of no model, and the constant arguments of one call on it.
class Replay {
public:
  Replay() { rt::createInstance(/*arenaBytes=*/0, nullptr, &instance); }
  Replay(const Replay &) = delete;
  ~Replay() { rt::destroyInstance(instance); }

  /// Returns false, having done nothing, unless it is a write of constants.
  bool run(CallOp call);

  firn_instance *instance = nullptr;

private:
  std::optional<uint64_t> evaluate(Value argument);
  template <typename... Parameters>
  bool invoke(CallOp call,
              void (*function)(firn_instance *, const char *, Parameters...));

  /// An empty image must outlive the table that starts as a view of it.
  std::deque<std::string> bytes;
  std::deque<std::vector<firn_string>> strings;
};
} // namespace

static bool isStringConstant(CallOp call) {
  return call && call.getFunction() == "firn_rt_string_constant";
}

/// A number, or the address of a tensor.
std::optional<uint64_t> Replay::evaluate(Value argument) {
  if (!isa<ShapedType>(argument.getType()))
    return getConstantIntValue(argument);
  Operation *source = skipReshapes(argument).getDefiningOp();
  if (auto constant = dyn_cast_if_present<ConstantOp>(source))
    return uint64_t(getBytes(constant.getValue(), bytes.emplace_back()).data());
  auto call = dyn_cast_if_present<CallOp>(source);
  if (!isStringConstant(call))
    return std::nullopt;
  ValueRange parts = call.getArguments();
  auto text = evaluate(parts[0]), offsets = evaluate(parts[1]);
  auto count = evaluate(parts[2]);
  if (!text || !offsets || !count)
    return std::nullopt;
  firn_string *result = strings.emplace_back(*count).data();
  firn_rt_string_constant(instance, "", std::bit_cast<const char *>(*text),
                          std::bit_cast<const int64_t *>(*offsets),
                          int64_t(*count), result);
  return uint64_t(result);
}

template <typename... Parameters>
bool Replay::invoke(CallOp call, void (*function)(firn_instance *, const char *,
                                                  Parameters...)) {
  SmallVector<uint64_t> slots;
  for (Value argument : call.getArguments())
    if (std::optional<uint64_t> slot = evaluate(argument))
      slots.push_back(*slot);
  if (slots.size() != sizeof...(Parameters))
    return false;
  // Braces evaluate from left to right.
  const uint64_t *next = slots.data();
  std::string node(call.getNode());
  std::apply(function, std::tuple{instance, node.c_str(),
                                  std::bit_cast<Parameters>(*next++)...});
  return true;
}

bool Replay::run(CallOp call) {
  StringRef function = call.getFunction();
  if (function == "firn_rt_table_import")
    return invoke(call, firn_rt_table_import);
  if (function == "firn_rt_table_insert")
    return invoke(call, firn_rt_table_insert);
  if (function == "firn_rt_table_remove")
    return invoke(call, firn_rt_table_remove);
  return function == "firn_rt_table_read_file" &&
         invoke(call, firn_rt_table_read_file);
}

/// Puts one call that opens the table's image in the place of `writes`.
static void replaceWrites(ArrayRef<CallOp> writes, const rt::Table &table) {
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(table.getImageBytes(),
                                                       plan::bufferAlignment);
  table.writeImage(blob.getMutableData().data());
  CallOp first = writes.front();
  ImplicitLocOpBuilder builder(first.getLoc(), first);
  Value image = ConstantOp::create(
      builder,
      DenseResourceElementsAttr::get(
          RankedTensorType::get(table.getImageBytes(), builder.getI8Type()),
          "table" + std::to_string(table.number), std::move(blob)));
  CallOp::create(builder, TypeRange(), "firn_rt_table_open", first.getNode(),
                 image, ValueRange());
  for (CallOp write : writes)
    write.erase();
}

static LogicalResult buildTables(ModuleOp module, func::FuncOp initializer) {
  // A table is built as far as the first use of it that cannot be replayed.
  DenseSet<int64_t> finished;
  auto finishTablesIn = [&](Operation *op) {
    op->walk([&](CallOp call) {
      if (isTableCall(call))
        finished.insert(getTableNumber(call));
    });
  };
  Replay replay;
  if (!replay.instance)
    return initializer.emitError("out of memory");
  llvm::MapVector<int64_t, SmallVector<CallOp>> writes;
  bool hasCalled = false;
  for (Operation &op : initializer.front()) {
    if (auto call = dyn_cast<CallOp>(op);
        isTableCall(&op) && !finished.contains(getTableNumber(call)) &&
        replay.run(call)) {
      if (firn_rt_failed(replay.instance))
        return module.emitError(rt::lastError(replay.instance));
      writes[getTableNumber(call)].push_back(call);
      continue;
    }
    finishTablesIn(&op);
    if (!hasCalled && op.walk([](func::CallOp) {
                          return WalkResult::interrupt();
                        }).wasInterrupted()) {
      hasCalled = true;
      for (func::FuncOp function : getFunctions(module))
        if (function.isPrivate())
          finishTablesIn(function);
    }
  }

  for (auto &[number, calls] : writes)
    replaceWrites(calls, *rt::findObject<rt::Table>(replay.instance, number));
  for (CallOp call : llvm::to_vector(initializer.getOps<CallOp>()))
    if (isStringConstant(call) &&
        llvm::all_of(call->getUsers(), isOpTriviallyDead)) {
      for (Operation *user : llvm::to_vector(call->getUsers()))
        user->erase();
      call.erase();
    }
  eraseDeadCode(initializer.front());
  return success();
}

namespace {
struct BuildTables : firn::cpu::impl::BuildTablesBase<BuildTables> {
  void runOnOperation() override {
    for (func::FuncOp entry : getEntries(getOperation()))
      if (isInitializer(entry) && failed(buildTables(getOperation(), entry)))
        signalPassFailure();
  }
};
} // namespace
