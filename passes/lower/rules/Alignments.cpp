// Connectionist temporal classification: its loss, its greedy decoder, and the
// edit distance that measures it.

#include "passes/lower/RuleTable.h"
#include "passes/lower/RuntimeResults.h"
#include "passes/lower/rules/Channels.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/SparseTensor.h"

namespace firn {

namespace {
/// Scores for each step, sequence and class, and the steps of each sequence.
struct Frames {
  Frames(Node &node, unsigned lengthInput)
      : scores(node.input(0, 3)), steps(scores.getSize(0)),
        batch(scores.getSize(1)), classes(scores.getSize(2)),
        lengths(
            expectShape(node.input(lengthInput), batch, "sequence_length")) {
    require(classes > 0, "the inputs must have at least one class");
    checkIndices(lengths, steps + 1, "sequence length");
  }

  Tensor scores;
  Index steps, batch, classes;
  Tensor lengths;
};
} // namespace

/// How many entries of a sparse matrix each of its `rows` has.
static Tensor countEntries(const Tensor &indices, const Index &rows) {
  checkEqual(indices.getSize(1), 2, "the indices have {} columns, not {}");
  if (TensorBuilder::get().failed())
    return uninitialized(rows, dtype::int64());
  Index count = indices.getSize(0);
  checkOrder(reshape(indices, {count, 2}));
  CheckedIndices row(map(count, [&](Indices at) { return indices(at[0], 0); }),
                     rows, "sequence");
  return update(splat(rows, Scalar(0).as(dtype::int64())), count,
                /*ordered=*/0, [&](Indices at, Destination &out) {
                  out.store(row(at), out.current(row(at)) + 1);
                });
}

static Tensors ctcLoss(Node &node) {
  Frames frames(node, 3);
  Tensor indices = node.input(1, 2);
  Tensor labels = expectShape(node.input(2), indices.getSize(0), "the labels");
  Index least = getLeast(labels, 0);
  require(least >= 0, "the label {} is negative", least);
  auto flag = [&](llvm::StringRef name, bool otherwise) {
    return Scalar(int(node.attr<bool>(name, otherwise)));
  };

  Tensor scores = convert(frames.scores, dtype::float64());
  Tensor shifted = scores - reduceMax(scores, /*axes=*/-1, KeepDims);
  Tensor logs = shifted - log(reduceSum(exp(shifted), /*axes=*/-1, KeepDims));
  auto results = callRuntime(
      "firn_rt_ctc_loss",
      {logs, Scalar(frames.steps), Scalar(frames.batch), Scalar(frames.classes),
       frames.lengths, labels, countEntries(indices, frames.batch),
       flag("preprocess_collapse_repeated", false),
       flag("ctc_merge_repeated", true),
       flag("ignore_longer_outputs_than_inputs", false)},
      {uninitialized(frames.batch, dtype::float64()),
       uninitialized(logs.getShape(), dtype::float64())});
  return {convert(results[0], node.getOutputType()),
          convert(results[1], node.getOutputType())};
}

static Tensors ctcGreedyDecoder(Node &node) {
  Frames frames(node, 1);
  int64_t given = node.attr<int64_t>("blank_index", -1);
  Index blank = given < 0 ? frames.classes + given : Index(given);
  require(inRange(blank, frames.classes), "blank_index is no class");
  Tensor best = reduceMax(frames.scores, /*axes=*/-1, DropDims);
  Tensor chosen = map(best.getShape(), [&](Indices at) {
    return reduce(Reduction::Min, frames.classes, [&](Indices label) {
      return select(equal(frames.scores(join({at, label})), best(at)),
                    Scalar(label[0]).as(dtype::int64()), frames.classes - 1);
    });
  });
  auto decoded = callRuntimeForVectors(
      "firn_rt_ctc_decode",
      {chosen, Scalar(frames.batch), frames.lengths, Scalar(blank),
       Scalar(int(node.attr<bool>("merge_repeated", false)))},
      uninitialized(Index(2), dtype::int64()),
      {dtype::int64(), dtype::int64()});
  Tensor cost = map({frames.batch, 1}, [&](Indices at) {
    return reduce(Reduction::Sum, frames.steps, [&](Indices step) {
      return select(step[0] < toIndex(frames.lengths(at[0])),
                    -best(step[0], at[0]), 0);
    });
  });
  Shape indexShape{decoded[2].getCount(), 2};
  return {map(indexShape,
              [&](Indices at) {
                return loadOr(decoded[1], linearize(at, indexShape), 0);
              }),
          decoded[2], decoded[0], cost};
}

static Tensor editDistance(Node &node) {
  Tensors counts, values;
  SparseTensor hypothesis = SparseTensor::read(node, 0);
  SparseTensor truth = SparseTensor::read(node, 3);
  if (hypothesis.getRank() != 2 || truth.getRank() != 2 ||
      !truth.values.getType().isInteger()) {
    refuse("compares only the rows of two matrices of integers");
    return {};
  }
  Index rows = max(hypothesis.shape[0], truth.shape[0]);
  for (const SparseTensor &side : {hypothesis, truth}) {
    counts.push_back(countEntries(side.indices, rows));
    values.push_back(convert(side.values, dtype::int64()));
  }
  Tensor edits =
      callRuntime("firn_rt_edit_distance",
                  {Scalar(rows), values[0], counts[0], values[1], counts[1]},
                  uninitialized(rows, dtype::float32()))[0];
  if (!node.attr<bool>("normalize", true))
    return edits;
  return map(rows, [&](Indices at) {
    return select(equal(edits(at), 0), 0,
                  edits(at) / convert(counts[1](at), dtype::float32()));
  });
}

void addAlignmentsRules(RuleTable &rules) {
  rules.add("CTCLoss", "T, int64, int32, int32 -> loss:T, gradient:T", ctcLoss);
  rules.add("CTCGreedyDecoder",
            "T, int32 -> decoded_indices:int64, decoded_values:int64, "
            "decoded_shape:int64, log_probability:T",
            ctcGreedyDecoder);
  rules
      .add("EditDistance", "int64, T, int64, int64, T, int64 -> float32",
           editDistance)
      .limit("Compares the rows of two matrices of integers, whose entries are "
             "in order.");
}

} // namespace firn
