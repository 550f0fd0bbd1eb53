// The random ops of `tf.random.Generator`, whose stream lies in a variable: the
// two halves of Philox's counter, and then its key.

#include "passes/lower/RuleTable.h"
#include "passes/lower/objects/Variable.h"
#include "passes/lower/rules/RandomStream.h"

namespace firn {

static constexpr int64_t stateWords = 3;

/// Moves the stream past `results` results, and returns the state before that.
static Tensor skip(Node &node, const Scalar &results) {
  Variable variable(node.input(0));
  Tensor state = variable.read(dtype::int64());
  requirePhilox(toIndex(getScalar(node.input(1), "the algorithm")));
  require(state.getRank() == 1, "the state must be a vector");
  require(state.getCount() >= stateWords,
          "the state must have at least 3 elements, not {}", state.getCount());
  if (TensorBuilder::get().failed())
    return uninitialized({stateWords}, dtype::int64());

  DType word = dtype::unsignedInteger(64);
  Scalar blocks = convert(results, word) * blocksPerResult;
  Scalar low = convert(state(0), word) + blocks;
  Scalar counter[] = {low,
                      convert(state(1), word) + convert(low < blocks, word)};
  Tensor before = fromElements({stateWords}, dtype::int64(),
                               {state(0), state(1), state(2)});
  variable.assign(update(state, Index(1), {}, [&](Indices, Destination &out) {
    for (auto [place, half] : llvm::enumerate(counter))
      out.store(Index(place), convert(half, dtype::int64()));
  }));
  return before;
}

static Tensor readAndSkip(Node &node) {
  return skip(node, getScalar(node.input(2), "delta"));
}

/// Draws as the stateless op does, which takes the shape, the key, the counter
/// and the algorithm, and then any further inputs.
static Tensors draw(Node &node, llvm::StringRef stateless) {
  Shape shape = checkShape(getIndices(node.input(2, 1), "the shape"));
  Tensor state = convert(skip(node, Scalar(product(shape)).as(dtype::int64())),
                         dtype::unsignedInteger(64));
  Tensors inputs{node.input(2), sliceAxis(state, 0, 2, 1),
                 sliceAxis(state, 0, 0, 2), node.input(1)};
  llvm::append_range(inputs, node.inputs().drop_front(3));
  mlir::Operation *op = node.getOperation();
  op->setOperands(llvm::map_to_vector(inputs, std::mem_fn(&Tensor::getValue)));
  node = Node(op);
  return RuleTable::get().getRules().at(stateless).lower(node);
}

void addGeneratorsRules(RuleTable &rules) {
  rules.add("RngReadAndSkip", "&resource, int32, uint64 -> int64", readAndSkip)
      .withHandles();
  rules
      .add("RngSkip", "&resource, int64, int64 ->",
           [](Node &node) {
             readAndSkip(node);
             return Tensors();
           })
      .withHandles();

  auto add = [&](llvm::StringRef op, llvm::StringRef signature,
                 llvm::StringRef stateless) {
    rules.add(op, signature, [=](Node &node) { return draw(node, stateless); })
        .withHandles();
  };
  constexpr llvm::StringLiteral real =
      "&resource, int64, shape_dtype ~> dtype=float32";
  add("StatefulUniform", real, "StatelessRandomUniformV2");
  add("StatefulStandardNormalV2", real, "StatelessRandomNormalV2");
  add("StatefulTruncatedNormal", real, "StatelessTruncatedNormalV2");
  add("StatefulUniformFullInt", "&resource, int64, shape_dtype ~> dtype=uint64",
      "StatelessRandomUniformFullIntV2");
  add("StatefulUniformInt",
      "&resource, int64, shape_dtype, dtype, dtype ~> dtype",
      "StatelessRandomUniformIntV2");
}

} // namespace firn
