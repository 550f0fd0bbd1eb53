// Turns each entry into a plan. A first walk decides which tensors share a
// buffer and how long it lives; a second places the buffers and writes the
// plan.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/IndexAnalysis.h"
#include "dialects/firn/Module.h"
#include "dialects/plan/PlanOps.h"
#include "passes/Passes.h"
#include "passes/memory/Arena.h"

#include "llvm/ADT/TypeSwitch.h"

namespace firn {
#define GEN_PASS_DEF_PLANMEMORY
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

namespace {

/// Memory that the entry writes: one tensor, then each in-place update of it.
struct Buffer {
  /// Gives the size.
  Value tensor;
  Operation *lastUser = nullptr;
  /// Set if it is the caller's buffer for this output.
  std::optional<unsigned> output;
  /// Set once it is placed.
  Value place;
};

class Planner {
public:
  explicit Planner(func::FuncOp entry)
      : entry(entry), builder(entry.getLoc(), entry) {}
  void run();

private:
  void assignBuffers();
  Buffer *addBuffer(Value tensor) { return &buffers.emplace_back(tensor); }
  bool canOverwrite(Operation *op, Value destination);

  void plan(Operation &op);
  void planResults(func::ReturnOp op);
  Value place(Buffer &buffer);
  void release(Buffer &buffer);
  Value prepare(Value destination, Value result);
  Value lookUp(Value value);
  SmallVector<Value> lookUp(ValueRange values);
  SmallVector<Value> emitDynamicSizes(Value tensor);
  void copy(Value tensor, Value target);

  func::FuncOp entry;
  ImplicitLocOpBuilder builder;
  IndexAnalysis indices;
  Arena arena;
  std::deque<Buffer> buffers;
  /// By tensor, past reshapes. Inputs and constants have no buffer.
  DenseMap<Value, Buffer *> bufferOf;
  DenseMap<Value, Operation *> lastUser;
  IRMapping mapping;
};

} // namespace

static SmallVector<Value> getDestinations(Operation *op) {
  if (auto call = dyn_cast<CallOp>(op))
    return call.getDestinations();
  if (auto launch = dyn_cast<LaunchOp>(op))
    return {launch.getDestination()};
  return {};
}

static RankedTensorType getTensorType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

/// The bytes of a tensor, leaving out its run-time sizes.
static int64_t getStaticBytes(Value tensor) {
  int64_t bytes = getElementBytes(tensor.getType());
  for (int64_t size : getTensorType(tensor).getShape())
    bytes *= ShapedType::isDynamic(size) ? 1 : size;
  return bytes;
}

//===----------------------------------------------------------------------===//
// Buffers and lifetimes
//===----------------------------------------------------------------------===//

bool Planner::canOverwrite(Operation *op, Value destination) {
  Value tensor = skipReshapes(destination);
  return bufferOf.contains(tensor) && lastUser[tensor] == op &&
         llvm::count(llvm::map_range(op->getOperands(), skipReshapes),
                     tensor) == 1;
}

void Planner::assignBuffers() {
  for (Operation &op : entry.front())
    if (!isa<ReshapeOp, tensor::DimOp>(op))
      for (Value operand : op.getOperands())
        lastUser[skipReshapes(operand)] = &op;

  for (Operation &op : entry.front()) {
    if (auto elements = dyn_cast<tensor::FromElementsOp>(op))
      bufferOf[elements] = addBuffer(elements);
    for (auto [destination, result] :
         llvm::zip(getDestinations(&op), op.getResults())) {
      Buffer *buffer = canOverwrite(&op, destination)
                           ? bufferOf[skipReshapes(destination)]
                           : addBuffer(result);
      bufferOf[result] = buffer;
    }
    for (Value result : op.getResults())
      if (Buffer *buffer = bufferOf.lookup(result))
        buffer->lastUser = lastUser.lookup_or(result, &op);
  }

  // The caller's buffer has room only for a size that needs no check.
  for (auto [number, result] :
       llvm::enumerate(entry.front().getTerminator()->getOperands())) {
    Buffer *buffer = bufferOf.lookup(skipReshapes(result));
    if (buffer && !buffer->output && getTensorType(result).hasStaticShape() &&
        getTensorType(buffer->tensor).hasStaticShape() &&
        getStaticBytes(result) == getStaticBytes(buffer->tensor))
      buffer->output = number;
  }
}

//===----------------------------------------------------------------------===//
// The plan
//===----------------------------------------------------------------------===//

SmallVector<Value> Planner::emitDynamicSizes(Value tensor) {
  SmallVector<Value> sizes;
  for (auto [axis, size] : llvm::enumerate(indices.getShape(tensor)))
    if (getTensorType(tensor).isDynamicDim(axis))
      sizes.push_back(emitIndex(
          builder, size, builder.getIndexType(), [&](const Atom &atom) {
            return atom.value ? mapping.lookup(atom.value) : Value();
          }));
  return sizes;
}

Value Planner::place(Buffer &buffer) {
  int64_t bytes = getStaticBytes(buffer.tensor);
  if (buffer.place)
    return buffer.place;
  if (buffer.output)
    return buffer.place = plan::OutputOp::create(builder, *buffer.output);
  if (getTensorType(buffer.tensor).hasStaticShape())
    return buffer.place =
               plan::ArenaOp::create(builder, arena.allocate(bytes), bytes);
  return buffer.place = plan::AllocOp::create(builder, bytes,
                                              emitDynamicSizes(buffer.tensor));
}

void Planner::release(Buffer &buffer) {
  if (auto slice = buffer.place.getDefiningOp<plan::ArenaOp>())
    arena.release(int64_t(slice.getOffset()), int64_t(slice.getBytes()));
  else if (!buffer.output)
    plan::FreeOp::create(builder, buffer.place);
  buffer.lastUser = nullptr;
}

Value Planner::lookUp(Value value) {
  value = skipReshapes(value);
  if (Buffer *buffer = bufferOf.lookup(value))
    return buffer->place;
  // A tensor that nothing has written is read only if it has no elements.
  if (value.getDefiningOp<tensor::EmptyOp>() && !mapping.contains(value))
    mapping.map(value, place(*addBuffer(value)));
  return mapping.lookup(value);
}

SmallVector<Value> Planner::lookUp(ValueRange values) {
  return llvm::map_to_vector(values,
                             [&](Value value) { return lookUp(value); });
}

void Planner::copy(Value tensor, Value target) {
  if (skipReshapes(tensor).getDefiningOp<tensor::EmptyOp>() ||
      lookUp(tensor) == target)
    return;
  Value bytes = arith::ConstantIndexOp::create(builder, getStaticBytes(tensor));
  for (Value size : emitDynamicSizes(tensor))
    bytes = arith::MulIOp::create(builder, bytes, size);
  plan::CopyOp::create(builder, lookUp(tensor), target, bytes);
}

/// The buffer of `result`, holding what `destination` does.
Value Planner::prepare(Value destination, Value result) {
  Value target = place(*bufferOf[result]);
  copy(destination, target);
  return target;
}

void Planner::planResults(func::ReturnOp op) {
  for (auto [number, result] : llvm::enumerate(op.getOperands())) {
    Buffer *buffer = bufferOf.lookup(skipReshapes(result));
    if (getTensorType(result).hasStaticShape()) {
      if (!buffer || buffer->output != number)
        copy(result, plan::OutputOp::create(builder, number));
      continue;
    }
    // The result must outlive the caller's own buffers.
    Value target =
        place(buffer && !buffer->output ? *buffer : *addBuffer(result));
    copy(result, target);
    plan::PublishOp::create(builder, number, target, emitDynamicSizes(result));
  }
}

void Planner::plan(Operation &op) {
  auto define = [&](Value value) { mapping.map(op.getResult(0), value); };
  TypeSwitch<Operation *>(&op)
      .Case<ReshapeOp, tensor::EmptyOp>([](auto) {})
      .Case([&](tensor::DimOp dim) {
        define(plan::InputSizeOp::create(
            builder, cast<BlockArgument>(dim.getSource()).getArgNumber(),
            dim.getConstantIndex().value_or(0)));
      })
      .Case([&](ConstantOp constant) {
        define(plan::ConstantOp::create(builder, constant.getValue()));
      })
      .Case([&](tensor::FromElementsOp elements) {
        plan::WriteOp::create(builder, place(*bufferOf[elements]),
                              lookUp(elements.getElements()));
      })
      .Case([&](LoadOp load) {
        define(plan::ReadOp::create(builder, load.getType(),
                                    lookUp(load.getSource()),
                                    lookUp(load.getIndices()[0])));
      })
      .Case([&](LaunchOp launch) {
        Value target = prepare(launch.getDestination(), launch);
        plan::LaunchOp::create(builder, launch.getKernel(), target,
                               lookUp(launch.getArguments()),
                               launch.getChecked());
      })
      .Case([&](CallOp call) {
        SmallVector<Value> arguments = lookUp(call.getArguments());
        for (auto [destination, result] :
             llvm::zip(call.getDestinations(), call.getResults()))
          arguments.push_back(prepare(destination, result));
        plan::CallOp::create(builder, call.getFunction(), call.getNode(),
                             arguments);
      })
      .Case([&](func::ReturnOp results) { planResults(results); })
      .Default([&](Operation *scalar) { builder.clone(*scalar, mapping); });
}

static ArrayAttr getNames(ArrayAttr attributes, size_t count,
                          MLIRContext *context) {
  SmallVector<Attribute> names;
  for (size_t number : llvm::seq(count)) {
    Attribute name =
        attributes
            ? cast<DictionaryAttr>(attributes[number]).get(tensorNameAttr)
            : nullptr;
    names.push_back(name ? name : StringAttr::get(context, Twine(number)));
  }
  return ArrayAttr::get(context, names);
}

void Planner::run() {
  assignBuffers();
  MLIRContext *context = entry.getContext();
  auto result = plan::EntryOp::create(
      builder, entry.getSymName(), entry.getFunctionType(),
      getNames(entry.getArgAttrsAttr(), entry.getNumArguments(), context),
      getNames(entry.getResAttrsAttr(), entry.getNumResults(), context), 0);
  builder.createBlock(&result.getRegion());
  for (BlockArgument input : entry.getArguments()) {
    mapping.map(input, plan::InputOp::create(builder, input.getArgNumber()));
    // Puts the ops that read its sizes in place before the walk.
    indices.getShape(input);
  }

  for (Operation &op : entry.front()) {
    builder.setLoc(op.getLoc());
    plan(op);
    if (isa<func::ReturnOp>(op))
      break;
    for (Value value : llvm::concat<Value>(op.getOperands(), op.getResults()))
      if (Buffer *buffer = bufferOf.lookup(skipReshapes(value));
          buffer && buffer->lastUser == &op)
        release(*buffer);
  }
  result.setArena(arena.getSize());
  eraseDeadCode(*result.getBody());
}

namespace {
struct PlanMemory : firn::impl::PlanMemoryBase<PlanMemory> {
  void runOnOperation() override {
    for (func::FuncOp entry : getEntries(getOperation())) {
      Planner(entry).run();
      entry.erase();
    }
  }
};
} // namespace
