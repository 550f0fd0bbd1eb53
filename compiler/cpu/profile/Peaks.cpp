// The probes come from the builder that makes the kernels, so every instruction
// set has them.

#include "compiler/cpu/profile/Peaks.h"

#include "compiler/cpu/CodeBuilder.h"
#include "compiler/cpu/Jit.h"
#include "runtime/core/Clock.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/Memory.h"
#include "llvm/TargetParser/Host.h"

#include <barrier>
#include <thread>
#include <unistd.h>

using namespace mlir;
using namespace firn;
using namespace firn::cpu;
using llvm::Error;
using llvm::Expected;
namespace orc = llvm::orc;

/// Independent sums: enough to hide their latency, and fewer than any target's
/// registers.
static constexpr int64_t chains = 12;
/// Noise only adds time, so the best trial counts.
static constexpr int trials = 8;
static constexpr int64_t trialNanoseconds = 2'000'000;

/// Takes a step on every chain `steps` times. `data` is a thread's own memory.
using Probe = void (*)(char *data, int64_t steps);

const Peaks::Level &Peaks::findLevel(double bytes) const {
  return *std::find_if(levels.begin(), levels.end() - 1, [&](const Level &own) {
    return bytes <= double(own.capacity);
  });
}

Error cpu::checkRunsHere(const Target &target) {
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  for (const auto &[feature, isHere] : llvm::sys::getHostCPUFeatures())
    // A virtual machine hides many features that kernels have no use for.
    for (StringRef family : {"avx", "bmi", "f16c", "fma", "sse", "sve", "xop"})
      if (!isHere && feature.starts_with(family) &&
          machine->getMCSubtargetInfo()->checkFeatures(("+" + feature).str()))
        return llvm::createStringError(
            "this machine cannot run code for '" + target.cpu + "': it lacks " +
            feature + "\nleave out --cpu, or name an older processor");
  return Error::success();
}

/// `step` gives a chain's next sum from its last, and from the address of a
/// vector that is new with each step.
static void emitProbe(CodeBuilder &builder, StringRef name, Type element,
                      function_ref<Value(Value sum, Value address)> step) {
  int64_t bytes = builder.target.vectorBytes;
  auto type = VectorType::get(bytes / getElementBytes(element), element);
  LLVM::LLVMFuncOp function = builder.startFunction(
      name, {builder.getPointerType(), builder.getI64Type()});
  function.setLinkage(LLVM::Linkage::External);
  Value data = function.getArgument(0);
  Values sums;
  for (int64_t chain : llvm::seq(chains))
    sums.push_back(LLVM::LoadOp::create(builder, type,
                                        builder.addBytes(data, chain * bytes)));
  sums =
      builder.loop(builder.getInteger(0), function.getArgument(1), sums,
                   [&](Value number, ValueRange last) {
                     Value row = builder.addBytes(
                         data, builder.apply<arith::MulIOp>(
                                   number, builder.getInteger(chains * bytes)));
                     Values next;
                     for (auto [chain, sum] : llvm::enumerate(last))
                       next.push_back(step(
                           sum, builder.addBytes(row, int64_t(chain) * bytes)));
                     return next;
                   });
  for (auto [chain, sum] : llvm::enumerate(sums))
    LLVM::StoreOp::create(builder, sum,
                          builder.addBytes(data, int64_t(chain) * bytes));
  LLVM::ReturnOp::create(builder, ValueRange());
}

static Expected<std::unique_ptr<orc::LLJIT>>
compileProbes(MLIRContext &context, const Target &target) {
  context.loadDialect<FirnDialect, LLVM::LLVMDialect, vector::VectorDialect,
                      cf::ControlFlowDialect>();
  OwningOpRef<ModuleOp> code = ModuleOp::create(UnknownLoc::get(&context));
  CodeBuilder builder(*code, target);
  // The memory is all zeros, which the sums thus stay.
  auto multiply = [&](Value sum, Value) {
    return builder.multiplyAdd(sum, sum, sum);
  };
  emitProbe(builder, "f32", builder.getF32Type(), multiply);
  emitProbe(builder, "f64", builder.getF64Type(), multiply);
  if (target.multipliesBFloat16)
    emitProbe(builder, "bf16", builder.getF32Type(), [&](Value sum, Value) {
      builder.accumulateNarrow(sum, sum, sum);
      return sum;
    });
  emitProbe(builder, "sum", builder.getI64Type(), [&](Value sum, Value place) {
    Value loaded = LLVM::LoadOp::create(builder, sum.getType(), place);
    return builder.apply<arith::AddIOp>(sum, loaded);
  });

  return createJit(*code, target, llvm::CodeGenOptLevel::Default);
}

namespace {
/// Runs probes on several threads at once, each with a share of one block.
struct Prober {
  /// The bytes of vectors that all threads get through in a second.
  double measure(StringRef name, int64_t bytes) const;

  orc::LLJIT &jit;
  char *memory;
  int64_t stepBytes;
  unsigned threads;
};
} // namespace

double Prober::measure(StringRef name, int64_t bytes) const {
  auto probe = llvm::cantFail(jit.lookup(name)).toPtr<Probe>();
  int64_t steps = std::max<int64_t>(bytes / threads / stepBytes, 1);
  std::vector<std::array<double, trials>> rates(threads);
  std::barrier together(threads);
  auto run = [&](unsigned thread) {
    char *data = memory + thread * steps * stepBytes;
    // Pages that were never written are all one page.
    memset(data, 0, steps * stepBytes);
    // Enough between two looks at the clock that those do not count.
    int64_t rounds = llvm::divideCeil(1 << 13, steps);
    for (double &rate : rates[thread]) {
      together.arrive_and_wait();
      int64_t start = rt::nanoseconds(), elapsed = 0, done = 0;
      for (; elapsed < trialNanoseconds; elapsed = rt::nanoseconds() - start)
        for (int64_t round = 0; round < rounds; ++round, ++done)
          probe(data, steps);
      rate = 1e9 * double(done * steps * stepBytes) / double(elapsed);
    }
  };
  {
    std::vector<std::jthread> workers;
    for (unsigned thread : llvm::seq(threads))
      workers.emplace_back(run, thread);
  }
  double best = 0;
  for (int trial : llvm::seq(trials)) {
    double sum = 0;
    for (const auto &own : rates)
      sum += own[trial];
    best = std::max(best, sum);
  }
  return best;
}

Expected<Peaks> cpu::measurePeaks(MLIRContext &context, const Target &target,
                                  unsigned threads) {
  Expected<std::unique_ptr<orc::LLJIT>> jit = compileProbes(context, target);
  if (!jit)
    return jit.takeError();
  // The C library gives 0 for a size that it does not know.
  int64_t l1 = std::max(sysconf(_SC_LEVEL1_DCACHE_SIZE), target.l1Bytes),
          l2 = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), target.l2Bytes / 2),
          l3 = sysconf(_SC_LEVEL3_CACHE_SIZE);
  Peaks peaks{.levels = {{"L1", l1 * threads, 0}, {"L2", l2 * threads, 0}}};
  if (l3 > 2 * l2 * threads)
    peaks.levels.push_back({"L3", l3, 0});

  // A shared cache may be reported whole, though a core reaches only a part.
  int64_t beyond = std::clamp(4 * peaks.levels.back().capacity,
                              int64_t(128) << 20, int64_t(512) << 20);
  std::error_code code;
  llvm::sys::OwningMemoryBlock block(llvm::sys::Memory::allocateMappedMemory(
      std::max(beyond, 4 * l2 * threads), nullptr,
      llvm::sys::Memory::MF_READ | llvm::sys::Memory::MF_WRITE, code));
  if (code)
    return llvm::createStringError("cannot measure the memory's speed: " +
                                   code.message());
  Prober prober{**jit, static_cast<char *>(block.base()),
                chains * target.vectorBytes, threads};
  // Each probe is past the level before, and well inside its own.
  int64_t nearer = peaks.levels.front().capacity;
  for (Peaks::Level &level : peaks.levels) {
    level.bytes = prober.measure(
        "sum", std::min(level.capacity * 2 / 3,
                        4 * std::exchange(nearer, level.capacity)));
  }
  peaks.levels.push_back({"memory", 0, prober.measure("sum", beyond)});

  auto multiply = [&](NumberFormat format, StringRef name, double bytes) {
    peaks.flops[format] = 2 * prober.measure(name, l2 * threads) / bytes;
  };
  multiply(NumberFormat::Float32, "f32", 4);
  multiply(NumberFormat::Float64, "f64", 8);
  if (target.multipliesBFloat16)
    multiply(NumberFormat::BFloat16, "bf16", 2);
  return peaks;
}
