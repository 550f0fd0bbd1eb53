// The samplers of negative classes behind nce_loss and sampled_softmax_loss.
// For a given seed each gives what TensorFlow's kernel gives.

#include "runtime/training/Candidates.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/RuntimeResults.h"
#include "passes/lower/Strings.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/RandomStream.h"

#include <bit>

namespace firn {

using rt::CandidateLaw;

static Tensor getTrueClasses(Node &node) {
  Tensor classes = node.input(0, 2);
  checkEqual(classes.getSize(1), node.attr<int64_t>("num_true"),
             "each row has {} true classes, but num_true is {}");
  return classes;
}

/// `table` is for CandidateLaw::Table.
static Tensors sample(Node &node, CandidateLaw law, int64_t range,
                      llvm::ArrayRef<rt::Unigram> table = {}) {
  constexpr int64_t blocksPerCandidate = 512;
  Tensor classes = getTrueClasses(node);
  Index count = checkShape(Index(node.attr<int64_t>("num_sampled")))[0];
  bool isUnique = node.attr<bool>("unique");
  require(Index(range) > 0, "the range of classes must not be empty");
  int64_t possible = table.empty() ? range : llvm::count_if(table, [](auto x) {
    return x.probability > 0;
  });
  if (isUnique)
    require(count <= possible, "cannot draw {} distinct classes out of {}",
            {count, possible});
  checkIndices(classes, range, "true class");
  llvm::SmallVector<int32_t> words;
  for (const rt::Unigram &unigram : table)
    llvm::append_range(words, std::bit_cast<std::array<int32_t, 3>>(unigram));
  RandomStream stream =
      getStream(node, Seeding::Stateful, 0, count * blocksPerCandidate);
  return callRuntime("firn_rt_sample_candidates",
                     {toTensor(stream), Scalar(int(law)), Scalar(range),
                      constantVector<int32_t>(words), Scalar(int(isUnique)),
                      Scalar(count), classes, Scalar(classes.getCount())},
                     {uninitialized(count, dtype::int64()),
                      uninitialized(classes.getShape(), dtype::float32()),
                      uninitialized(count, dtype::float32())});
}

template <CandidateLaw Law> static Tensors sampleRange(Node &node) {
  return sample(node, Law, node.attr<int64_t>("range_max"));
}

/// Walker's alias method, which pairs each light class with a heavy one.
static std::vector<rt::Unigram> makeTable(llvm::ArrayRef<float> weights) {
  double total = llvm::sum_of(weights, 0.0);
  float roundedTotal = llvm::sum_of(weights, 0.0f);
  std::vector<rt::Unigram> table;
  std::vector<double> shares;
  std::vector<int32_t> light, heavy;
  for (auto [number, weight] : llvm::enumerate(weights)) {
    table.push_back({weight / roundedTotal, 1, int32_t(number)});
    shares.push_back(weight * float(weights.size()) / total);
    (shares.back() < 1 ? light : heavy).push_back(int32_t(number));
  }
  while (!light.empty() && !heavy.empty()) {
    int32_t taker = light.back(), giver = heavy.back();
    light.pop_back();
    heavy.pop_back();
    table[taker].kept = float(shares[taker]);
    table[taker].alias = giver;
    shares[giver] = shares[giver] + shares[taker] - 1;
    (shares[giver] < 1 ? light : heavy).push_back(giver);
  }
  return table;
}

static Tensors sampleUnigrams(Node &node) {
  int64_t range = node.attr<int64_t>("range_max");
  int64_t reserved = node.attr<int64_t>("num_reserved_ids", 0);
  auto distortion = float(node.attr<double>("distortion", 1));
  Numbers unigrams = node.attr<Numbers>("unigrams", {});
  constexpr int64_t maxReserved = 1 << 24;
  if (!node.attr<llvm::StringRef>("vocab_file", "").empty() ||
      node.attr<int64_t>("num_shards", 1) != 1 ||
      node.attr<int64_t>("shard", 0) != 0)
    refuse("vocab_file and shards are not supported",
           "give all the counts as unigrams");
  else if (reserved < 0 || reserved > maxReserved ||
           range != reserved + std::ssize(unigrams))
    refuse("range_max must count the unigrams and the reserved ids");
  if (TensorBuilder::get().failed())
    return {};
  std::vector<float> weights(reserved);
  for (double count : unigrams)
    weights.push_back(std::pow(float(count), distortion));
  if (float total = llvm::sum_of(weights, 0.0f);
      !std::isnormal(total) || *llvm::min_element(weights) < 0) {
    refuse("the unigrams must be finite, not negative, and not all 0");
    return {};
  }
  return sample(node, CandidateLaw::Table, range, makeTable(weights));
}

static Tensors takeAll(Node &node) {
  node.ignore({"unique", "seed", "seed2"});
  Shape count = checkShape(Index(node.attr<int64_t>("num_sampled")));
  Scalar one = Scalar(1).as(dtype::float32());
  return {
      map(count, [](Indices at) { return Scalar(at[0]).as(dtype::int64()); }),
      splat(getTrueClasses(node).getShape(), one), splat(count, one)};
}

static Tensors findAccidentalHits(Node &node) {
  node.ignore({"seed", "seed2"});
  Tensor classes = getTrueClasses(node), candidates = node.input(1, 1);
  auto hits = callRuntimeForVectors("firn_rt_accidental_hits",
                                    {classes, Scalar(classes.getSize(0)),
                                     Scalar(classes.getSize(1)), candidates,
                                     Scalar(candidates.getCount())},
                                    {}, {dtype::int32(), dtype::int64()});
  Scalar lowest = std::numeric_limits<float>::lowest();
  return {hits[0], hits[1],
          splat(hits[0].getShape(), lowest.as(dtype::float32()))};
}

void addCandidatesRules(RuleTable &rules) {
#define FIRN_CANDIDATES                                                        \
  "sampled_candidates:int64, true_expected_count:float32, "                    \
  "sampled_expected_count:float32"
  constexpr llvm::StringLiteral sampler = "int64 ~> " FIRN_CANDIDATES;
  rules.add("UniformCandidateSampler", sampler,
            sampleRange<CandidateLaw::Uniform>);
  rules.add("LogUniformCandidateSampler", sampler,
            sampleRange<CandidateLaw::LogUniform>);
  rules.add("FixedUnigramCandidateSampler", sampler, sampleUnigrams)
      .limit("Takes `unigrams`, but no `vocab_file` and no shards.");
  rules.add("AllCandidateSampler", "int64 -> " FIRN_CANDIDATES, takeAll);
#undef FIRN_CANDIDATES
  rules.add("ComputeAccidentalHits",
            "int64, int64 -> indices:int32, ids:int64, weights:float32",
            findAccidentalHits);
}

} // namespace firn
