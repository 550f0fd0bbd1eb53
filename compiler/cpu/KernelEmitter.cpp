// The loops around a kernel's tiles, and the functions that launch them.

#include "compiler/cpu/KernelEmitter.h"

#include "compiler/cpu/Schedule.h"
#include "compiler/cpu/TileEmitter.h"

#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

std::string cpu::getLauncherName(StringRef kernel) {
  return ("firn." + kernel).str();
}

namespace {
/// The loops of one function of a kernel.
class NestEmitter {
public:
  /// `arguments` are the instance, then those of the kernel.
  NestEmitter(CodeBuilder &builder, KernelAnalysis &kernel,
              const Schedule &schedule, ValueRange arguments);

  Value emitTaskCount();
  Value emitCycles();
  void emitTasks(Value begin, Value end);

private:
  /// Tiles [begin, end) of a loop.
  struct Range {
    Index begin, end;
  };

  Index getTiles(unsigned loop) {
    return ceilDiv(extents[loop], schedule.loops[loop].tile);
  }
  Index getBlocks(unsigned loop) {
    std::optional<int64_t> block = schedule.loops[loop].block;
    return block ? ceilDiv(getTiles(loop), *block) : Index(1);
  }
  Value emitIsBackwards();
  void startPrefetching();
  void emitCopy(unsigned loop, Point &point);
  void emitLoops(unsigned depth, Points points);
  void emitTiles(unsigned loop, const Range &range,
                 function_ref<void(const Index &)> body);
  void emitTile(unsigned loop, const Index &first, int64_t width, Points points,
                const std::optional<Index> &end = std::nullopt);
  void emitRunTimeRemainder(unsigned loop, Points points);

  CodeBuilder &builder;
  KernelAnalysis &kernel;
  const Schedule &schedule;
  TileEmitter tile;
  Point origin;
  Shape extents;
  /// The current task's block of each loop.
  SmallVector<Range> blocks;
};
} // namespace

NestEmitter::NestEmitter(CodeBuilder &builder, KernelAnalysis &kernel,
                         const Schedule &schedule, ValueRange arguments)
    : builder(builder), kernel(kernel), schedule(schedule),
      tile(builder, kernel, arguments[0], arguments[1]) {
  Block *function = kernel.update->getBlock();
  for (auto [parameter, argument] :
       llvm::zip(function->getArguments(), arguments.drop_front())) {
    auto makesExtent = [&](Operation *user) {
      return isa<LoopsOp>(user) || user->getBlock() == function;
    };
    if (parameter.getType().isIndex() &&
        llvm::any_of(parameter.getUsers(), makesExtent))
      tile.makeSymbol(argument, {.min = 0});
    tile.bind(origin, parameter, argument);
  }
  tile.emitOps(llvm::filter_to_vector(llvm::make_pointer_range(*function),
                                      isIndexArithmetic),
               &origin);
  extents = tile.getExtents(kernel.update, origin);
}

Value NestEmitter::emitTaskCount() {
  Value count = builder.getInteger(1);
  for (unsigned loop : llvm::seq(kernel.getNumLoops()))
    count = builder.apply<arith::MulIOp>(
        count, tile.emit(min(getBlocks(loop), extents[loop])));
  return count;
}

/// Corrects the schedule's estimate by the sizes that it had to guess.
Value NestEmitter::emitCycles() {
  SmallVector<Value> sizes(kernel.update.getDynamicExtents());
  kernel.update->walk([&](ReduceOp reduce) {
    for (Value extent : reduce.getDynamicExtents())
      if (origin.indices.contains(extent) &&
          (kernel.contraction || !llvm::is_contained(sizes, extent)))
        sizes.push_back(extent);
  });
  Type real = builder.getF64Type();
  double guessed = 1;
  for (Value size : sizes)
    guessed *= double(estimate(kernel.indices.get(size)));
  Value cycles = builder.getFloat(
      std::max(schedule.cycles - schedule.sharingCycles, 0.0) / guessed, real);
  for (Value size : sizes)
    cycles = builder.apply<arith::MulFOp>(
        cycles, arith::SIToFPOp::create(builder, real, tile.get(origin, size)));
  cycles =
      builder.apply<arith::MinNumFOp>(cycles, builder.getFloat(1e15, real));
  return builder.createOrFold<arith::FPToSIOp>(builder.getI64Type(), cycles);
}

/// Whether the second panel of weights lies before the first.
Value NestEmitter::emitIsBackwards() {
  Index offset = kernel.indices.getOffset(kernel.findProduct().weights);
  auto locate = [&](int64_t panel) {
    Point point = origin;
    point.indices[kernel.getLoop(0)] = panel * schedule.loops[0].tile;
    return tile.evaluate(offset, point).value_or(0);
  };
  return tile.emitCompare(arith::CmpIPredicate::slt, locate(1), locate(0));
}

void NestEmitter::emitTasks(Value begin, Value end) {
  // Each thread keeps its panels, whichever way they are taken.
  if (kernel.update->hasAttr(alternatesAttr)) {
    Value isBackwards = emitIsBackwards(), count = emitTaskCount();
    auto choose = [&](Value forwards, Value mirrored) {
      return builder.apply<arith::SelectOp>(
          isBackwards, builder.apply<arith::SubIOp>(count, mirrored), forwards);
    };
    std::tie(begin, end) = std::pair{choose(begin, end), choose(end, begin)};
  }
  Shape counts =
      llvm::map_to_vector<4>(llvm::seq(kernel.getNumLoops()),
                             [&](unsigned loop) { return getBlocks(loop); });
  auto emitTask = [&](const Index &task, ValueRange) {
    blocks.clear();
    for (auto [loop, number] : llvm::enumerate(delinearize(task, counts))) {
      std::optional<int64_t> size = schedule.loops[loop].block;
      Index first = tile.makeSymbol(tile.emit(number),
                                    {0, (counts[loop] - 1).getBounds().max}) *
                    size.value_or(0);
      blocks.push_back({first, size ? first + *size : getTiles(loop)});
    }
    if (schedule.streamedWeights)
      startPrefetching();
    emitLoops(0, &origin);
    return Values();
  };
  if (product(counts) == 1)
    emitTask(0, {});
  else
    tile.loop(tile.makeSymbol(begin, {.min = 0}), tile.makeSymbol(end, {}), {},
              emitTask);
}

/// The task's tiles of rows share out the fetching of the next task's panel.
void NestEmitter::startPrefetching() {
  unsigned columns = kernel.getNumLoops() - 1;
  Point next = origin;
  Index passes = 1;
  for (auto [loop, block] : llvm::enumerate(blocks)) {
    Index first = loop == columns ? block.begin + 1 : block.begin;
    next.indices[kernel.getLoop(loop)] = first * schedule.loops[loop].tile;
    if (loop != columns)
      passes *= min(block.end, getTiles(loop)) - block.begin;
  }
  tile.prefetcher.start(schedule.streamedWeights, next,
                        schedule.loops[columns].tile, passes);
}

/// Runs `body` for the tiles of `range` that are in the current block.
void NestEmitter::emitTiles(unsigned loop, const Range &range,
                            function_ref<void(const Index &)> body) {
  if ((range.begin - range.end).isNonNegative())
    return;
  tile.loop(max(range.begin, blocks[loop].begin),
            min(range.end, blocks[loop].end), {},
            [&](const Index &number, ValueRange) {
              body(number);
              return Values();
            });
}

/// Runs the inner loops for `width` points of `loop`, at each of `points`.
void NestEmitter::emitTile(unsigned loop, const Index &first, int64_t width,
                           Points points, const std::optional<Index> &end) {
  bool isVectorLoop = loop == schedule.vectorLoop;
  int64_t step = isVectorLoop ? schedule.lanes : 1;
  std::deque<Point> inner;
  for (Point *point : points)
    for (int64_t offset = 0; offset < width; offset += step) {
      Point &copy = inner.emplace_back(*point);
      copy.indices[kernel.getLoop(loop)] = first + offset;
      if (!isVectorLoop && width > 1)
        std::tie(copy.rowLoop, copy.row, copy.rows) =
            std::tuple(kernel.getLoop(loop), offset, width);
      if (step > 1)
        tile.bindLanes(copy, kernel.getLoop(loop), first + offset, step, end);
    }
  bool isBorder = schedule.loops[loop].peeled && first.getConstant();
  llvm::SaveAndRestore peeled(tile.peeledLoop, isBorder ? kernel.getLoop(loop)
                                                        : tile.peeledLoop);
  emitLoops(loop + 1, llvm::to_vector(llvm::make_pointer_range(inner)));
}

/// Columns are finished a masked vector at a time. Rows get a tile for each
/// number that can be left, so that a small batch passes the weights once.
void NestEmitter::emitRunTimeRemainder(unsigned loop, Points points) {
  int64_t width = schedule.loops[loop].tile, lanes = schedule.lanes;
  Index extent = extents[loop], whole = floorDiv(extent, width);
  if (loop == schedule.vectorLoop) {
    tile.loop(whole * (width / lanes), ceilDiv(extent, lanes), {},
              [&](const Index &number, ValueRange) {
                emitTile(loop, number * lanes, lanes, points, extent);
                return Values();
              });
    return;
  }
  int64_t step = width;
  for (const Index::Term &term : extent.getTerms())
    step = std::gcd(step, term.coefficient);
  for (int64_t rows = step; rows < width; rows += step)
    tile.branch(tile.emitCompare(arith::CmpIPredicate::eq,
                                 extent - whole * width, rows),
                [&] {
                  emitTile(loop, whole * width, rows, points);
                  return Values();
                });
}

void NestEmitter::emitCopy(unsigned loop, Point &point) {
  StoreOp store = schedule.copy;
  auto load = store.getValue().getDefiningOp<LoadOp>();
  int64_t width = schedule.loops[loop].tile;
  Index first = blocks[loop].begin * width;
  point.indices[kernel.getLoop(loop)] = first;
  tile.emitOps(llvm::filter_to_vector(
                   llvm::make_pointer_range(kernel.update.getBlock()),
                   [&](Operation *op) { return op != load && op != store; }),
               &point);
  auto locate = [&](auto access) {
    return tile.getPointer(access, point,
                           point.indices.at(access.getIndices()[0]));
  };
  Value target = locate(store), source = locate(load);
  Index count = min(blocks[loop].end * width, extents[loop]) - first;
  LLVM::MemcpyOp::create(builder, target, source,
                         tile.emit(count * getElementBytes(load.getType())),
                         /*isVolatile=*/false);
}

void NestEmitter::emitLoops(unsigned depth, Points points) {
  if (depth == kernel.getNumLoops() && !schedule.scattered.empty())
    tile.prefetcher.fetchAhead(schedule.scattered, schedule.fetchDistance,
                               points);
  tile.emitOps(llvm::filter_to_vector(
                   llvm::make_pointer_range(kernel.update.getBlock()),
                   [&](Operation *op) { return kernel.getDepth(op) == depth; }),
               points);
  if (depth == kernel.getNumLoops())
    return;
  if (schedule.copy && depth == schedule.vectorLoop) {
    for (Point *point : points)
      emitCopy(depth, *point);
    return;
  }

  int64_t width = schedule.loops[depth].tile;
  Index extent = extents[depth], whole = floorDiv(extent, width),
        tiles = getTiles(depth);
  auto emitWhole = [&](const Index &number) {
    emitTile(depth, number * width, width, points);
  };
  Range middle{0, whole};
  if (schedule.loops[depth].peeled && extent.getConstant())
    middle = {min(whole, Index(1)), max(tiles - 1, min(whole, Index(1)))};
  emitTiles(depth, {0, middle.begin}, emitWhole);
  emitTiles(depth, middle, emitWhole);
  emitTiles(depth, {middle.end, whole}, emitWhole);
  emitTiles(depth, {whole, tiles}, [&](const Index &) {
    if (std::optional<int64_t> left = (extent - whole * width).getConstant())
      emitTile(depth, whole * width, *left, points, extent);
    else
      emitRunTimeRemainder(depth, points);
  });
}

SmallVector<Type> cpu::getLauncherSlots(CodeBuilder &builder,
                                        func::FuncOp kernel) {
  SmallVector<Type> types{builder.getPointerType()};
  for (Type type : kernel.getArgumentTypes())
    types.push_back(builder.convertType(type));
  return types;
}

EmittedKernel cpu::emitKernel(CodeBuilder &builder, func::FuncOp function) {
  KernelAnalysis kernel(getKernelUpdate(function));
  Schedule schedule = chooseSchedule(kernel, builder.target);
  std::string name = getLauncherName(function.getName());
  Type pointer = builder.getPointerType(), number = builder.getI64Type();
  SmallVector<Type> types = getLauncherSlots(builder, function);

  // The body is a function of its own so that its pointers can be `noalias`.
  SmallVector<Type> parameters(types);
  parameters.append(2, number);
  LLVM::LLVMFuncOp body = builder.startFunction(name + ".body", parameters);
  body.setNoInline(true);
  for (unsigned parameter : llvm::seq<unsigned>(1, types.size()))
    if (types[parameter] == pointer)
      body.setArgAttr(parameter, LLVM::LLVMDialect::getNoAliasAttrName(),
                      builder.getUnitAttr());
  ValueRange arguments = body.getArguments();
  NestEmitter(builder, kernel, schedule, arguments.drop_back(2))
      .emitTasks(arguments[types.size()], arguments.back());
  LLVM::ReturnOp::create(builder, ValueRange());

  LLVM::LLVMFuncOp tasks =
      builder.startFunction(name + ".tasks", {pointer, number, number});
  Values forwarded = builder.reload(tasks.getArgument(0), types);
  llvm::append_range(forwarded, tasks.getArguments().drop_front());
  builder.call(body.getName(), forwarded);
  LLVM::ReturnOp::create(builder, ValueRange());

  LLVM::LLVMFuncOp launcher = builder.startFunction(name, pointer);
  launcher.setNoInline(true);
  Values values = builder.reload(launcher.getArgument(0), types);
  NestEmitter nest(builder, kernel, schedule, values);
  builder.call("firn_rt_parallel",
               {values[0], LLVM::AddressOfOp::create(builder, tasks),
                launcher.getArgument(0), nest.emitTaskCount(),
                nest.emitCycles()});
  LLVM::ReturnOp::create(builder, ValueRange());
  return {launcher,
          kernel.update.getDynamicExtents().empty() ? schedule.cycles : 0};
}
