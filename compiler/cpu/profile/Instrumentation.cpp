// Calls of the runtime are timed in the plan. Kernels are timed in their
// launchers, which is where entries and strips both pass.

#include "compiler/cpu/profile/Instrumentation.h"

#include "compiler/cpu/KernelEmitter.h"
#include "compiler/cpu/profile/Workload.h"
#include "dialects/firn/Module.h"
#include "dialects/plan/PlanOps.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

static constexpr llvm::StringLiteral startName = "firn.profile.start",
                                     stopName = "firn.profile.stop";

//===----------------------------------------------------------------------===//
// Nodes
//===----------------------------------------------------------------------===//

namespace {
struct GatherNodes : PassWrapper<GatherNodes, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GatherNodes)

  void runOnOperation() override {
    // Unlike the builder's, this form keeps the parts as they are.
    auto locate = [&](Operation *op, ArrayRef<Location> parts) {
      op->setLoc(FusedLoc::get(&getContext(), parts, Attribute()));
    };
    for (UpdateOp update : getOpsOutsideBodies<UpdateOp>(getOperation())) {
      SetVector<Location> parts;
      update->walk([&](ReduceOp reduce) {
        if (reduce.getContraction())
          parts.insert(reduce.getLoc());
      });
      // Constants and indices are shared, and so may bear another node's name.
      update->walk([&](Operation *op) {
        if (!op->hasTrait<OpTrait::ConstantLike>() && !isIndexArithmetic(op))
          parts.insert(op->getLoc());
      });
      locate(update, parts.getArrayRef());
    }
    for (StripsOp strips : getOpsOutsideBodies<StripsOp>(getOperation()))
      locate(strips,
             llvm::map_to_vector(strips.getOps<UpdateOp>(),
                                 [](UpdateOp nest) { return nest.getLoc(); }));
  }
};
} // namespace

std::unique_ptr<Pass> cpu::createGatherNodes() {
  return std::make_unique<GatherNodes>();
}

static SmallVector<Location> getParts(Location location) {
  auto fused = dyn_cast<FusedLoc>(location);
  return fused ? llvm::to_vector_of<Location>(fused.getLocations())
               : SmallVector<Location>{location};
}

/// A node in a function stands for itself, without its callers.
static std::vector<Site::Node> getNodes(ArrayRef<Location> locations) {
  SetVector<NameLoc> distinct;
  for (Location location : locations)
    for (Location part : getParts(location))
      if (auto node = part->findInstanceOf<NameLoc>())
        distinct.insert(node);
  std::vector<Site::Node> nodes;
  for (NameLoc node : distinct)
    if (auto op = dyn_cast<NameLoc>(node.getChildLoc()))
      nodes.push_back({node.getName().str(), op.getName().str()});
  return nodes;
}

namespace {
struct Launches {
  SmallVector<Location> locations;
  bool areInStrips = false;
};
} // namespace

/// Of each kernel that is a nest.
static llvm::MapVector<func::FuncOp, Launches> findLaunches(ModuleOp module) {
  SymbolTable symbols(module);
  llvm::MapVector<func::FuncOp, Launches> found;
  module.walk([&](plan::LaunchOp launch) {
    auto kernel = symbols.lookup<func::FuncOp>(launch.getKernel());
    StripsOp strips = getKernelStrips(kernel);
    if (!strips)
      return found[kernel].locations.push_back(launch.getLoc());
    SmallVector<Location> parts = getParts(launch.getLoc());
    auto steps = llvm::to_vector(strips.getOps<LaunchOp>());
    for (auto [number, step] : llvm::enumerate(steps)) {
      Launches &own = found[symbols.lookup<func::FuncOp>(step.getKernel())];
      own.areInStrips = true;
      own.locations.push_back(parts.size() == steps.size() ? parts[number]
                                                           : step.getLoc());
    }
  });
  return found;
}

//===----------------------------------------------------------------------===//
// Timers
//===----------------------------------------------------------------------===//

static void instrumentRuntimeCalls(ModuleOp module, Profile &profile) {
  DenseMap<std::pair<StringRef, Location>, int64_t> numbers;
  module.walk([&](Operation *op) {
    auto call = dyn_cast<plan::CallOp>(op);
    auto copy = dyn_cast<plan::CopyOp>(op);
    if (!call && !copy)
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    StringRef name = call ? call.getFunction() : "copy";
    name.consume_front("firn_rt_");
    auto [number, isNew] =
        numbers.try_emplace({name, op->getLoc()}, profile.sites.size());
    if (isNew)
      profile.sites.push_back(
          {.name = name.str(), .nodes = getNodes(op->getLoc())});

    Value site = arith::ConstantIndexOp::create(builder, number->second);
    Value zero = arith::ConstantIndexOp::create(builder, 0), bytes = zero;
    if (copy)
      bytes = arith::AddIOp::create(builder, copy.getBytes(), copy.getBytes());
    Value started = plan::AccessOp::create(builder, builder.getIndexType(),
                                           startName, ValueRange())
                        .getResult();
    builder.setInsertionPointAfter(op);
    plan::AccessOp::create(builder, Type(), stopName,
                           ValueRange{site, started, zero, bytes});
  });
}

/// Like any function that a plan accesses, these take the instance first.
static void defineTimers(CodeBuilder &builder, ModuleOp module,
                         Profile &profile) {
  Type pointer = builder.getPointerType(), number = builder.getI64Type();
  auto getAddress = [&](auto *address) -> Value {
    return LLVM::IntToPtrOp::create(
        builder, pointer,
        builder.getInteger(reinterpret_cast<intptr_t>(address)));
  };
  auto define = [&](StringRef name, ArrayRef<Type> parameters) {
    if (Operation *declaration = module.lookupSymbol(name))
      declaration->erase();
    return builder.startFunction(name, parameters);
  };

  LLVM::LLVMFuncOp start = define(startName, pointer);
  start.setFunctionType(LLVM::LLVMFunctionType::get(number, pointer));
  LLVM::ReturnOp::create(
      builder,
      LLVM::CallOp::create(builder, LLVM::LLVMFunctionType::get(number, {}),
                           getAddress(&Profile::start))
          .getResult());

  LLVM::LLVMFuncOp stop =
      define(stopName, {pointer, number, number, number, number});
  Values operands{getAddress(&Profile::stop), getAddress(&profile)};
  llvm::append_range(operands, stop.getArguments().drop_front());
  LLVM::CallOp::create(builder, stop.getFunctionType(), operands);
  LLVM::ReturnOp::create(builder, ValueRange());
}

static void instrumentLauncher(CodeBuilder &builder, LLVM::LLVMFuncOp launcher,
                               func::FuncOp kernel, Workload &workload,
                               int64_t site) {
  Type number = builder.getI64Type();
  builder.setInsertionPointToStart(&launcher.front());
  Values slots = builder.reload(launcher.getArgument(0),
                                getLauncherSlots(builder, kernel));
  auto emit = [&](const Index &count) {
    return emitIndex(builder, count, number, [&](const Atom &atom) {
      return atom.isLeaf()
                 ? slots[1 + cast<BlockArgument>(atom.value).getArgNumber()]
                 : Value();
    });
  };
  Value flops = emit(workload.countFlops()),
        bytes = emit(workload.countBytes());
  Value started = builder.call(startName, slots[0], number);
  builder.setInsertionPoint(launcher.back().getTerminator());
  builder.call(stopName,
               {slots[0], builder.getInteger(site), started, flops, bytes});
}

LogicalResult
cpu::generateInstrumented(ModuleOp plan, const Target &target, Profile &profile,
                          function_ref<LogicalResult()> generateCode) {
  instrumentRuntimeCalls(plan, profile);
  // Generating code erases the kernels.
  SmallVector<std::pair<OwningOpRef<func::FuncOp>, Launches>> kernels;
  for (auto &[kernel, launches] : findLaunches(plan))
    kernels.emplace_back(kernel.clone(), launches);
  if (failed(generateCode()))
    return failure();

  CodeBuilder builder(plan, target);
  defineTimers(builder, plan, profile);
  SymbolTable symbols(plan);
  for (auto &[kernel, launches] : kernels) {
    Workload workload(*kernel);
    instrumentLauncher(
        builder,
        symbols.lookup<LLVM::LLVMFuncOp>(getLauncherName(kernel->getName())),
        *kernel, workload, int64_t(profile.sites.size()));
    Site &site = profile.sites.emplace_back(workload.describe());
    site.nodes = getNodes(launches.locations);
    site.isInStrips = launches.areInStrips;
  }
  return success();
}
