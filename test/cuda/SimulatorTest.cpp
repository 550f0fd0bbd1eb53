// The simulator judges the GPU back end, so it is itself tested here: on the
// instructions whose layout is easy to get wrong, and on each kind of fault.

#include "runtime/cuda/Driver.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <numeric>

using namespace firn::rt::cuda;

extern "C" {
#define FIRN_DECLARE(symbol, parameters) Result symbol parameters;
FIRN_CUDA_FUNCTIONS(FIRN_DECLARE)
}

namespace {

using Words = std::vector<uint32_t>;

/// `%g` and `%s` point to the thread's word of global and of shared memory.
/// The body starts on line 10.
const std::string prologue = R"(.version 8.0
.target sm_90
.extern .shared .align 16 .b8 shared[];
.entry test(.param .u64 data) .maxnreg 129 {
  .reg .pred %p; .reg .b32 %t, %r<10>; .reg .b64 %g, %s, %offset;
  mov.u32 %t, %tid.x; mul.wide.u32 %offset, %t, 4;
  ld.param.u64 %g, [data]; add.u64 %g, %g, %offset;
  mov.u64 %s, shared; add.u64 %s, %s, %offset;
  setp.lt.u32 %p, %t, 16;
)";

Module load(const std::string &body, std::string &log) {
  Context context;
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  log.resize(200);
  JitOption options[] = {JitOption::ErrorLogBuffer,
                         JitOption::ErrorLogBufferBytes};
  void *values[] = {log.data(), reinterpret_cast<void *>(log.size())};
  Module module = nullptr;
  cuModuleLoadDataEx(&module, (prologue + body + "}").c_str(), 2, options,
                     values);
  return module;
}

Words count(size_t size) {
  Words words(size);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

/// Runs one block on `words`. A fault spoils the driver, so it ends the
/// process.
Words run(const std::string &body, unsigned threads, Words words = count(64),
          unsigned sharedBytes = 256) {
  std::string log;
  Module module = load(body, log);
  if (!module) {
    ADD_FAILURE() << log;
    return {};
  }
  Function function;
  cuModuleGetFunction(&function, module, "test");
  size_t bytes = words.size() * sizeof(uint32_t);
  void *data, *parameters[] = {&data};
  cuMemAlloc_v2(&data, bytes);
  cuMemcpyAsync(data, words.data(), bytes, nullptr);
  LaunchConfig config = {{1, 1, 1}, {threads, 1, 1}, sharedBytes};
  if (cuLaunchKernelEx(&config, function, parameters, nullptr) ||
      cuMemcpyAsync(words.data(), data, bytes, nullptr))
    std::exit(1);
  return words;
}

template <typename Rule> Words tabulate(size_t size, Rule rule) {
  Words words = count(size);
  std::ranges::transform(words, words.begin(), rule);
  return words;
}

TEST(Simulator, ShufflesAfterPathsJoin) {
  EXPECT_EQ(run(R"(@%p bra late; mov.u32 %r0, %t;
                   join: shfl.sync.bfly.b32 %r1, %r0, 16, 31, -1;
                   st.global.u32 [%g], %r1; ret;
                   late: add.u32 %r0, %t, 100; bra join;)",
                32, count(32)),
            tabulate(32, [](int t) { return t < 16 ? t + 16 : t + 84; }));
}

TEST(Simulator, CopiesLandAtTheWaitAndFillWithZeros) {
  Words words = run(R"(selp.u32 %r0, 4, 0, %p;
                       cp.async.ca.shared.global [%s], [%g], 4, %r0;
                       cp.async.commit_group; cp.async.wait_group 1;
                       ld.shared.u32 %r1, [%s]; st.global.u32 [%g+128], %r1;
                       cp.async.wait_group 0;
                       ld.shared.u32 %r1, [%s]; st.global.u32 [%g], %r1;)",
                    32);
  EXPECT_EQ(words, tabulate(64, [](int t) {
              return t < 16 ? t : t < 32 ? 0 : -1;
            }));
}

TEST(Simulator, OtherThreadsWritesAreSeenOnlyAfterABarrier) {
  auto handOver = [](const std::string &barrier) {
    return run(
        "@!%p st.global.u32 [%g], 7;" + barrier +
            "@%p ld.global.u32 %r0, [%g+64]; @%p st.global.u32 [%g], %r0;",
        32, count(32));
  };
  EXPECT_EQ(handOver("bar.sync 0;"), Words(32, 7));
  EXPECT_EQ(handOver(""), tabulate(32, [](int t) { return t < 16 ? -1 : 7; }));
}

TEST(Simulator, BarriersVote) {
  EXPECT_EQ(run("bar.red.popc.u32 %r0, 0, !%p; st.global.u32 [%g], %r0;", 64),
            Words(64, 48));
}

/// Register `index` of `lane` is word `32 * index + lane`: A, B, then C.
void expectProduct(const std::string &shapeAndTypes, int perRegister) {
  auto a = [](int row, int k) { return float((row * 3 + k * k) % 11); };
  auto b = [](int k, int column) {
    return float((k * 5 + column * column) % 7);
  };
  auto pack = [&](auto item, int part) {
    if (perRegister == 1)
      return std::bit_cast<uint32_t>(item(part)) | 0x1FFF * (item(part) != 0);
    return std::bit_cast<uint32_t>(item(2 * part)) >> 16 |
           std::bit_cast<uint32_t>(item(2 * part + 1));
  };
  Words words = tabulate(320, [&](int word) {
    int index = word / 32, group = word % 32 / 4, part = word % 4;
    if (index < 4)
      return pack([&](int k) { return a(group + index % 2 * 8, k); },
                  part + index / 2 * 4);
    if (index < 6)
      return pack([&](int k) { return b(k, group); }, part + index % 2 * 4);
    return std::bit_cast<uint32_t>(float(word - 192));
  });
  std::string loads, stores;
  for (int index = 0; index < 10; ++index) {
    std::string name = "%r" + std::to_string(index);
    std::string place = "[%g+" + std::to_string(128 * index) + "]";
    loads += "ld.global.b32 " + name + ", " + place + ";";
    stores += "st.global.b32 " + place + ", " + name + ";";
  }
  words = run(loads + "mma.sync.aligned.row.col." + shapeAndTypes +
                  "{%r0,%r1,%r2,%r3}, {%r0,%r1,%r2,%r3}, {%r4,%r5},"
                  "{%r6,%r7,%r8,%r9};" +
                  stores,
              32, words);
  words.resize(128);
  EXPECT_EQ(words, tabulate(128, [&](int word) {
              int row = word % 32 / 4 + word / 64 * 8;
              int column = word % 4 * 2 + word / 32 % 2;
              float sum = word;
              for (int k = 0; k < 8 * perRegister; ++k)
                sum += a(row, k) * b(k, column);
              return std::bit_cast<uint32_t>(sum);
            }));
}

TEST(Simulator, MultipliesFragments) {
  expectProduct("m16n8k8.f32.tf32.tf32.f32", 1);
  expectProduct("m16n8k16.f32.bf16.bf16.f32", 2);
}

TEST(Simulator, RoundsAndFlushes) {
  std::pair<std::string, uint32_t> cases[] = {
      {"add.rp.f32 %r0, 0f3F800000, 0f00800000;", 0x3F800001},
      {"mul.rn.f32 %r0, 0f00800000, 0f3F000000;", 0x00400000},
      {"mul.rn.ftz.f32 %r0, 0f80800000, 0f3F000000;", 0x80000000},
      {"max.f32 %r0, 0fFFC00000, 0f3F800000;", 0x3F800000},
      {"max.NaN.f32 %r0, 0fFFC00000, 0f3F800000;", 0x7FFFFFFF},
      {"cvt.rna.tf32.f32 %r0, 0f3F801000;", 0x3F802000},
      {"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000;", 0x3F803F82},
      {"cvt.rzi.s32.f32 %r0, 0f7F800000;", 0x7FFFFFFF},
      {"fma.rn.f16x2 %r0, 0x40003C00, 0x40004000, 0x3C003C00;", 0x45004200},
      {"bfe.s32 %r0, 0xF0, 4, 4;", 0xFFFFFFFF},
      {"prmt.b32 %r0, 0x80, 0x1200, 0x5108;", 0x120080FF}};
  for (const auto &[instruction, expected] : cases)
    EXPECT_EQ(run(instruction + "st.global.b32 [%g], %r0;", 1, {0}),
              Words{expected})
        << instruction;
}

TEST(Simulator, RefusesWhatItDoesNotKnow) {
  std::string log;
  EXPECT_EQ(load("add.odd.u32 %r0, 1, 2;", log), nullptr);
  EXPECT_STREQ(
      log.c_str(),
      "kernel test, line 10: unknown instruction 'add.odd.u32' for sm_90");
}

TEST(SimulatorDeathTest, NamesEachFault) {
  std::pair<const char *, const char *> cases[] = {
      {"ld.global.u32 %r0, [%g+4];",
       "kernel test, PTX line 10, block 0, thread 63: access outside any"},
      {"st.shared.u32 [%s+-4], 1;", "thread 0: access outside shared memory"},
      {"cvta.shared.u64 %s, %s; st.shared.u32 [%s], 1;", "outside shared"},
      {"ld.global.v2.u32 {%r0, %r1}, [%g];", "misaligned"},
      {"st.shared.u32 [%s], 1; ld.shared.u32 %r0, [shared];", "race"},
      {"ld.shared.u32 %r0, [shared]; @%p st.shared.u32 [%s], 1;", "race"},
      {"@%p st.shared.u32 [%s], 1; @%p ld.shared.u32 %r0, [shared];", "race"},
      {"@%p ld.shared.u32 %r0, [shared]; @%p st.shared.u32 [%s], 1;", "race"},
      {"st.global.u32 [%g], 1; @%p st.global.u8 [%g+7], 1;", "global memory"},
      {"st.global.u32 [%g], 1; @%p red.global.add.u32 [%g+4], 1;",
       "global memory"},
      {"cp.async.ca.shared.global [%s], [%g], 4; bar.sync 0;"
       "cp.async.wait_all; ld.shared.u32 %r0, [shared];",
       "race"},
      {"@%p ret; shfl.sync.bfly.b32 %r0, %t, 16, 31, -1;", "missing lane"},
      {"@%p bra other; bar.sync 0; ret; other: bar.sync 0;", "deadlock"},
      {"@%p ret; mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
       "{%r0,%r1,%r2,%r3}, {0,0,0,0}, {0,0}, {0,0,0,0};",
       "missing lanes"}};
  for (auto [body, message] : cases)
    EXPECT_DEATH(run(body, 64), message) << body;
  EXPECT_DEATH(run("", 64, {0}, 49 * 1024), "50176 shared bytes");
  EXPECT_EQ(run("", 384, {0}), Words{0});
  EXPECT_DEATH(run("", 416, {0}), "416 threads");
}

} // namespace
