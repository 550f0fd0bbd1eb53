// Takes out of a counted loop each contraction of an invariant tensor with one
// that only the counter changes, such as a recurrent layer's input projection.
//
// A few rows times a matrix are bound by reading the matrix, and many rows are
// not. So one contraction serves many iterations: all of them, before the loop,
// if they are known to be few, and otherwise the next chunk of them, which
// keeps the products in the cache and a long loop in constant memory.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Elementwise.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Reductions.h"
#include "passes/Passes.h"
#include "passes/loops/Stepwise.h"

namespace firn {
#define GEN_PASS_DEF_LIFTCONTRACTIONS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// This many rows fill register tiles by themselves.
static constexpr int64_t enoughRows = 24;
/// The most rows and products of a chunk; the latter take half a second cache.
static constexpr int64_t maxChunkRows = 128;
static constexpr int64_t maxChunkElements = int64_t(1) << 17;

namespace {
/// A contraction, with the operand that is invariant on the right.
struct Product {
  static std::optional<Product> match(ContractOp op, const Stepwise &stepwise);
  std::string getEquation(StringRef extra = "") const {
    return (extra + letters.lhs + "," + letters.rhs + "->" + extra +
            letters.result)
        .str();
  }
  /// How many rows share the weights in one iteration.
  Index countRows() const;

  ContractOp op;
  Value input, weights;
  Equation letters;
};

/// One operand of a concatenation, and where it starts along the joined axis.
struct Part {
  Value tensor;
  int64_t begin;
};
} // namespace

std::optional<Product> Product::match(ContractOp op, const Stepwise &stepwise) {
  Product product{op, op.getLhs(), op.getRhs(), Equation(op.getEquation())};
  if (stepwise.isInvariant(product.input)) {
    std::swap(product.input, product.weights);
    std::swap(product.letters.lhs, product.letters.rhs);
  }
  TensorBuilder builder(op);
  auto isInvariant = [&](Value value) { return stepwise.isInvariant(value); };
  if (isInvariant(product.input) || !isInvariant(product.weights) ||
      !llvm::all_of(op.getSizes(), isInvariant) ||
      product.countRows().getBounds().min >= enoughRows)
    return std::nullopt;
  return product;
}

Index Product::countRows() const {
  Index rows = 1;
  Tensor result(op->getResult(0));
  for (auto [letter, size] : llvm::zip(letters.result, result.getShape()))
    rows *= letters.rhs.contains(letter) ? 1 : size;
  return rows;
}

//===----------------------------------------------------------------------===//
// Concatenations
//===----------------------------------------------------------------------===//

/// The parts of a tensor that updates have joined along `axis`, from last to
/// first; none if it was made in any other way.
static SmallVector<Part> findParts(Value tensor, size_t axis) {
  IndexAnalysis indices;
  Shape shape = indices.getShape(tensor);
  SmallVector<Part> parts;
  Index end = shape[axis];
  while (auto update = tensor.getDefiningOp<UpdateOp>()) {
    Block &body = update.getBlock();
    auto store = llvm::hasSingleElement(body.getOps<StoreOp>())
                     ? dyn_cast<StoreOp>(body.back())
                     : nullptr;
    auto load = store ? store.getValue().getDefiningOp<LoadOp>() : nullptr;
    Shape extents = indices.getExtents(update);
    if (!load || holds<CheckOp, scf::IfOp>(update) ||
        extents.size() != shape.size())
      return {};
    Shape at = indices.get(body.getArguments());
    for (auto [index, extent] : llvm::zip(at, extents))
      index = extent == 1 ? Index(0) : index;
    end = end - extents[axis];
    if (!end.getConstant() || !extents[axis].getConstant() ||
        extents != replaceAt(shape, axis, extents[axis]) ||
        extents != indices.getShape(load.getSource()) ||
        indices.getOffset(load) != linearize(at, extents) ||
        indices.getOffset(store) !=
            linearize(replaceAt(at, axis, at[axis] + end), shape))
      return {};
    parts.push_back({load.getSource(), end.getConstantTerm()});
    if (end == 0)
      return parts;
    tensor = update.getDestination();
  }
  return {};
}

/// Where the input joins a stepwise tensor to the state along a summed axis,
/// multiplies each part by its own rows of the weights.
static void splitConcatenation(Product product, const Stepwise &stepwise) {
  const Equation &letters = product.letters;
  for (auto [axis, letter] : llvm::enumerate(letters.lhs)) {
    if (letters.result.contains(letter) || letters.lhs.count(letter) != 1 ||
        letters.rhs.count(letter) != 1)
      continue;
    SmallVector<Part> parts = findParts(product.input, axis);
    if (llvm::none_of(
            parts, [&](Part part) { return stepwise.contains(part.tensor); }))
      continue;

    Value sum;
    for (Part part : llvm::reverse(parts)) {
      TensorBuilder before(product.op->getParentOp());
      before.setLoc(product.op.getLoc());
      Value rows =
          sliceAxis(Tensor(product.weights), int64_t(letters.rhs.find(letter)),
                    part.begin, Tensor(part.tensor).getSize(int64_t(axis)))
              .getValue();
      TensorBuilder inside(product.op);
      Tensor term(ContractOp::create(inside, product.op.getType(),
                                     product.getEquation(), part.tensor, rows,
                                     product.op.getSizes()));
      sum = (sum ? Tensor(sum) + term : term).getValue();
    }
    product.op.replaceAllUsesWith(sum);
    return product.op.erase();
  }
}

//===----------------------------------------------------------------------===//
// Lifting
//===----------------------------------------------------------------------===//

/// The results of `steps` iterations from `first` on, along a new first axis.
static Tensor multiply(Product product, const Stepwise &stepwise,
                       const Index &first, const Index &steps) {
  char letter = 'A';
  while (product.op.getEquation().contains(letter))
    ++letter;
  Tensor inputs = stepwise.stack(product.input, first, steps);
  SizedType result(join({steps, Tensor(product.op).getShape()}),
                   inputs.getType());
  return Tensor(ContractOp::create(
      TensorBuilder::get(), result.type, product.getEquation({&letter, 1}),
      inputs.getValue(), product.weights, result.sizes));
}

/// A tensor as control flow passes it.
static SmallVector<Value> withSizes(const Tensor &tensor) {
  SmallVector<Value> values =
      SizedType(tensor.getShape(), tensor.getType()).sizes;
  values.insert(values.begin(), tensor.getValue());
  return values;
}

/// Makes `loop` carry more values, and returns its body's arguments for them.
/// The caller adds to what the body yields.
static ValueRange carry(scf::WhileOp &loop, ValueRange more) {
  SmallVector<Value> inits =
      llvm::to_vector(llvm::concat<Value>(loop.getInits(), more));
  OpBuilder builder(loop);
  auto wider =
      scf::WhileOp::create(builder, loop.getLoc(), ValueRange(inits).getTypes(),
                           inits, loop->getAttrs());
  for (auto [from, to] : llvm::zip(loop->getRegions(), wider->getRegions())) {
    to.takeBody(from);
    for (Value value : more)
      to.addArgument(value.getType(), loop.getLoc());
  }
  wider.getConditionOp().getArgsMutable().assign(
      ValueRange(wider.getBeforeArguments()));
  loop.replaceAllUsesWith(wider.getResults().drop_back(more.size()));
  std::exchange(loop, wider).erase();
  return loop.getAfterArguments().take_back(more.size());
}

/// How many iterations one contraction serves.
static Index getChunk(Product product, const Index &trips) {
  Index count = Tensor(product.op).getCount();
  Index chunk = max(min(floorDiv(Index(maxChunkRows), product.countRows()),
                        floorDiv(Index(maxChunkElements), count)),
                    Index(1));
  // Chunks of equal size leave few products unused.
  return chunk.getConstant() && trips.getConstant()
             ? ceilDiv(trips, ceilDiv(trips, chunk))
             : chunk;
}

/// Carries the products of the current chunk round the loop, computing the next
/// at the top of the iteration that needs it. Returns them.
static Value multiplyInChunks(Product product, const Stepwise &stepwise,
                              scf::WhileOp &loop, Value limit, Value chunk) {
  Value counter = loop.getAfterArguments()[0];
  TensorBuilder before(loop);
  bool isStatic = getConstantIntValue(chunk) && getConstantIntValue(limit);
  Tensor result(product.op);
  // A zero that the type does not show, for a chunk that may be cut short.
  Index none(before.indices.addSymbol(before.emit(0), {.min = 0}));
  Shape shape =
      join({isStatic ? before.indices.get(chunk) : none, result.getShape()});
  SizedType initial(shape, result.getType());
  SmallVector<Value> inits{
      tensor::EmptyOp::create(before, initial.type, initial.sizes)};
  inits.append(initial.sizes);
  ValueRange current = carry(loop, inits);

  TensorBuilder inside(product.op);
  Scalar starts = equal(
      floorMod(inside.indices.get(counter), inside.indices.get(chunk)), 0);
  auto branch = scf::IfOp::create(inside, current.getTypes(), starts.getValue(),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  inside.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(inside, current);
  inside.setInsertionPointToEnd(branch.thenBlock());
  auto yield = scf::YieldOp::create(inside);

  TensorBuilder then(yield);
  Index first = then.indices.get(counter), steps = then.indices.get(chunk);
  if (!isStatic)
    steps = max(min(steps, then.indices.get(limit) - first), Index(0));
  yield->setOperands(withSizes(multiply(product, stepwise, first, steps)));
  loop.getYieldOp().getResultsMutable().append(branch.getResults());
  return branch.getResult(0);
}

static void lift(Product product, const Stepwise &stepwise, scf::WhileOp &loop,
                 Value limit) {
  TensorBuilder before(loop);
  before.setLoc(product.op.getLoc());
  Index trips = before.indices.get(limit), steps = getChunk(product, trips);
  if (steps == 1)
    return;
  bool isWhole = steps == trips;
  Value chunk = before.emit(steps);
  Value stacked = isWhole
                      ? multiply(product, stepwise, 0, trips).getValue()
                      : multiplyInChunks(product, stepwise, loop, limit, chunk);

  TensorBuilder inside(product.op);
  Index row = inside.indices.get(loop.getAfterArguments()[0]);
  if (!isWhole)
    row = floorMod(row, inside.indices.get(chunk));
  Tensor products(stacked);
  product.op.replaceAllUsesWith(
      map(Tensor(product.op).getShape(), [&](Indices at) {
        return products(join({row, at}));
      }).getValue());
}

static void liftContractions(scf::WhileOp loop) {
  Value limit = getTripCount(loop);
  if (!limit || getConstantIntValue(limit).value_or(2) < 2)
    return;
  Block &body = *loop.getAfterBody();
  Stepwise stepwise(body);
  for (ContractOp op : llvm::to_vector(body.getOps<ContractOp>()))
    if (std::optional<Product> product = Product::match(op, stepwise))
      splitConcatenation(*product, stepwise);
  for (ContractOp op : llvm::to_vector(body.getOps<ContractOp>()))
    if (std::optional<Product> product = Product::match(op, stepwise);
        product && stepwise.contains(product->input))
      lift(*product, stepwise, loop, limit);
}

namespace {
struct LiftContractions : firn::impl::LiftContractionsBase<LiftContractions> {
  void runOnOperation() override {
    llvm::for_each(getOpsOutsideBodies<scf::WhileOp>(getOperation()),
                   liftContractions);
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
