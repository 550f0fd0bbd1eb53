// Winograd's inner product, for processors whose adders sit idle beside their
// multipliers. Two terms of a sum cost two additions and one product:
//
//     x w + y v = (x + v) (y + w) - x y - w v
//
// The last two products are summed once for each row and once for each column.
// With a plain third term for each pair, all four units are busy.
//
// Adding an input to a weight is accurate only if the two are of a size. So
// each row of inputs, each column of weights and each term's weights are scaled
// by a power of two, which is exact, and the error is then within a few times
// the plain sum's. A row or a column that cannot be brought to size, or that
// holds NaN or an infinity, has NaN for its correction and is summed plainly.

#include "compiler/cpu/Passes.h"
#include "compiler/cpu/Schedule.h"
#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Layout.h"

namespace firn::cpu {
#define GEN_PASS_DEF_PAIRPRODUCTS
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

static constexpr int64_t mantissaBits = 23, bias = 127;
/// Only powers of two this near to 1 are divided out, so that no product of
/// scales overflows or vanishes.
static constexpr int64_t maxExponent = 40;

/// Cycles for the statistics of a row, for each of its vectors, and for each
/// vector of weights that change. Measured on Zen 5.
static constexpr double rowCycles = 7, inputCycles = 3.5, weightCycles = 14;

/// The bits of a power of two.
static int64_t getBits(int64_t exponent) {
  return (exponent + bias) << mantissaBits;
}

namespace {
/// The power of two that takes the largest of some numbers into [1, 2).
class Scale {
public:
  Scale(Indices extents, Element number)
      : bits(reduce(Reduction::Max, extents, [&](Indices at) {
          return bitcast(number(at), dtype::int32()) & getBits(bias + 1);
        })) {}

  Scalar isZero() const { return equal(bits, 0); }
  Scalar isRegular() const {
    return (bits >= getBits(-maxExponent)) & (bits <= getBits(maxExponent));
  }
  /// The nearest that is regular.
  Scalar get() const {
    return bitcast(clamp(bits, getBits(-maxExponent), getBits(maxExponent)),
                   dtype::float32());
  }

private:
  Scalar bits;
};

/// An operand of the product, as a function of the loops that it varies with.
struct Operand {
  Operand(LoadOp load, ArrayRef<const Atom *> nest, const Atom *term)
      : load(load), source(load.getSource()),
        offset(TensorBuilder::get().indices.getOffset(load)), term(term) {
    for (const Atom *loop : nest)
      if (offset.dependsOn(*loop)) {
        loops.push_back(loop);
        shape.push_back(loop->getExtent());
        own.emplace_back(*loop);
      }
  }

  Scalar operator()(Indices at, const Index &number) const {
    Index::Substitution values{{term, number}};
    for (auto [loop, index] : llvm::zip(loops, at))
      values[loop] = index;
    return source.at(offset.substitute(values));
  }

  /// Those of `all`, one for each loop, whose loops `other` has too, or lacks.
  Shape pick(Indices all, const Operand &other, bool isShared) const {
    Shape picked;
    for (auto [loop, index] : llvm::zip(loops, all))
      if (llvm::is_contained(other.loops, loop) == isShared)
        picked.push_back(index);
    return picked;
  }

  /// Has the product read `tensor` in place of the source.
  void redirect(const Tensor &tensor, Indices at) {
    TensorBuilder &builder = TensorBuilder::get();
    builder.setInsertionPoint(load);
    load.getSourceMutable().assign(tensor.getValue());
    load.getIndicesMutable().assign(
        emitIndex(builder, linearize(at, tensor.getShape())));
  }

  LoadOp load;
  Tensor source;
  Index offset;
  const Atom *term;
  SmallVector<const Atom *> loops;
  Shape shape, own;
};

class Pairing {
public:
  Pairing(KernelAnalysis &kernel, Product product, const Target &target);
  void run();

private:
  void prepareWeights();
  void prepareInputs();
  /// Minus the sum of the products of the pairs.
  Scalar getCorrection(function_ref<Scalar(const Index &)> term) {
    Index third = floorDiv(depth, 3);
    return -reduce(Reduction::Sum, third, [&](Indices at) {
      Scalar first = term(at[0]);
      return first * term(at[0] + third);
    });
  }
  Shape withTerm(Indices column, const Index &number) {
    return insertAt(column, std::ssize(column) - 1, number);
  }

  const Target &target;
  TensorBuilder builder;
  ReduceOp sum;
  const Atom *term;
  Index depth;
  Operand inputs, weights;
  Tensor columnScales, termScales, scaledWeights, columnCorrections;
  /// The scale of a row that is not regular is negative.
  Tensor rowScales, scaledInputs, rowCorrections;
};
} // namespace

/// Of a power of two, and exact.
static Scalar invert(const Scalar &scale) {
  return bitcast(2 * getBits(0) - bitcast(scale, dtype::int32()),
                 dtype::float32());
}

Pairing::Pairing(KernelAnalysis &kernel, Product product, const Target &target)
    : target(target), builder(kernel.update), sum(kernel.contraction),
      term(builder.indices.getLoops(sum)[0]), depth(term->getExtent()),
      inputs(product.other, builder.indices.getLoops(kernel.update), term),
      weights(product.weights, builder.indices.getLoops(kernel.update), term) {}

void Pairing::prepareWeights() {
  columnScales = map(weights.shape, [&](Indices at) {
    return Scale(depth, [&](Indices k) { return weights(at, k[0]); }).get();
  });

  // Terms change sign at random, so that the excess of inputs that are all
  // positive does not pile up in the sums.
  Shape batch = weights.pick(weights.shape, inputs, /*isShared=*/true);
  Shape columns = weights.pick(weights.shape, inputs, /*isShared=*/false);
  termScales = map(join({batch, depth}), [&](Indices outer) {
    Scale scale(columns, [&](Indices inner) {
      Shape at;
      const Index *next[] = {inner.begin(), outer.begin()};
      for (const Atom *loop : weights.loops)
        at.push_back(*next[llvm::is_contained(inputs.loops, loop)]++);
      return weights(at, outer.back()) * invert(columnScales(at));
    });
    Scalar size = min(scale.get(), 1);
    Scalar number = convert(outer.back(), dtype::int32());
    constexpr int32_t goldenRatio = -0x61c88647;
    return select(number * number * goldenRatio < 0, -size, size);
  });

  scaledWeights = map(withTerm(weights.shape, depth), [&](Indices all) {
    Index number = all[all.size() - 2];
    Shape at = removeAt(all, std::ssize(all) - 2);
    Scalar scale = termScales(join({weights.pick(at, inputs, true), number}));
    return weights(at, number) * invert(columnScales(at)) * invert(scale);
  });

  // An input that a weight shuts out must leave no trace of rounding either, as
  // in a mask or a filter bank. And the sums of a table of integers are exact.
  columnCorrections = map(weights.shape, [&](Indices at) {
    auto read = [&](const Index &k) { return scaledWeights(withTerm(at, k)); };
    Scalar faults = reduce(Reduction::Sum, depth, [&](Indices k) {
      Scalar size = abs(read(k[0])), weight = weights(at, k[0]);
      Scalar scale = termScales(join({weights.pick(at, inputs, true), k}));
      Scalar isUnused = abs(scale) <= std::ldexp(1.0, -int(maxExponent));
      Scalar isSuspect = (size < 0x1p-10) | equal(floor(weight), weight);
      return select((size < 2) & ((size > 0) | isUnused),
                    convert(isSuspect & !isUnused, dtype::int32()), depth);
    });
    return select(faults * 8 <= depth, getCorrection(read), NAN);
  });
}

void Pairing::prepareInputs() {
  auto read = [&](Indices at, const Index &k) {
    Scalar input = inputs(at, k);
    return input * termScales(join({inputs.pick(at, weights, true), k}));
  };
  // A row of zeros gives exact zeros.
  rowScales = map(inputs.shape, [&](Indices at) {
    Scale scale(depth, [&](Indices k) { return read(at, k[0]); });
    return select(scale.isZero(), 0,
                  select(scale.isRegular(), scale.get(), -scale.get()));
  });

  Index stride = target.padStride(depth.getConstantTerm());
  scaledInputs = update(
      uninitialized(join({inputs.shape, stride}), dtype::float32()),
      join({inputs.shape, depth}), {}, [&](Indices all, Destination &out) {
        Indices at = all.drop_back();
        out.store(all, read(at, all.back()) * invert(rowScales(at)));
      });
  rowCorrections = map(inputs.shape, [&](Indices at) {
    Scalar correction = getCorrection(
        [&](const Index &k) { return scaledInputs(join({at, k})); });
    // A few large inputs would drown the rest. A third is enough of a sample.
    Index third = floorDiv(depth, 3);
    Scalar sizeable = reduce(Reduction::Sum, third, [&](Indices k) {
      return convert(abs(scaledInputs(join({at, k}))) >= 0x1p-8,
                     dtype::int32());
    });
    Scalar scale = rowScales(at);
    return select(equal(scale, 0) | ((scale > 0) & (sizeable * 12 >= third)),
                  correction, NAN);
  });
}

void Pairing::run() {
  prepareWeights();
  prepareInputs();
  inputs.redirect(scaledInputs, join({inputs.own, Index(*term)}));
  weights.redirect(scaledWeights, withTerm(weights.own, Index(*term)));

  Block *body = sum->getBlock();
  builder.fill(*body, [&] {
    builder.setInsertionPoint(sum);
    sum.getCorrectionsMutable().assign(
        {rowCorrections(inputs.own).getValue(),
         columnCorrections(weights.own).getValue()});
    auto uses = llvm::to_vector(llvm::make_pointer_range(sum->getUses()));
    builder.setInsertionPointAfter(sum);
    Scalar scale = rowScales(inputs.own);
    scale = scale * columnScales(weights.own);
    Value result = (Scalar(sum, dtype::float32()) * scale).getValue();
    for (OpOperand *use : uses)
      use->set(result);
  });
}

/// Whether the contraction is one plain sum of static length, run for each
/// point of the nest, whose operands can be copied by nests of their own.
static bool canPair(KernelAnalysis &kernel, Product product) {
  ReduceOp sum = kernel.contraction;
  TermShape term(sum.getBlock(), sum.getKind());
  return sum.getType().isF32() && sum->getParentOp() == kernel.update &&
         sum.getStaticExtents().size() == 1 &&
         sum.getDynamicExtents().empty() && term.product &&
         llvm::all_of(term.product.getOperands(),
                      [&](Value factor) {
                        return factor == product.weights ||
                               factor == product.other;
                      }) &&
         !kernel.dependsOn(product.other,
                           kernel.getLoop(kernel.getNumLoops() - 1)) &&
         kernel.canCopy(product.weights) && kernel.canCopy(product.other);
}

static bool pays(KernelAnalysis &kernel, Product product, const Target &target,
                 bool hasConstantWeights) {
  auto count = [&](LoadOp load) {
    double points = 1;
    for (unsigned loop : llvm::seq(kernel.getNumLoops()))
      if (kernel.dependsOn(load, kernel.getLoop(loop)))
        points *= double(estimate(kernel.getExtent(loop)));
    return points;
  };
  double vectors = double(kernel.contraction.getStaticExtents()[0] *
                          getElementBytes(product.other.getType())) /
                   double(target.vectorBytes);
  double preparing = count(product.other) * (rowCycles + inputCycles * vectors);
  if (!hasConstantWeights)
    preparing += count(product.weights) * weightCycles * vectors;
  return estimateProducts(kernel, target, Paired) + preparing <
         0.92 * estimateProducts(kernel, target, Unpaired);
}

namespace {
struct PairProducts
    : OnTarget<firn::cpu::impl::PairProductsBase<PairProducts>> {
  using OnTarget::OnTarget;

  void runOn(const Target &target) override {
    if (!target.addsBesideProducts)
      return;
    Block &body = getOperation().front();
    DenseSet<Value> constants = findConstants(body);
    for (UpdateOp update : getOpsOutsideBodies<UpdateOp>(getOperation())) {
      if (constants.contains(update) || !holds<ReduceOp>(update))
        continue;
      KernelAnalysis kernel(update);
      Product product = kernel.findProduct();
      if (product.weights && canPair(kernel, product) &&
          pays(kernel, product, target,
               isPreparedOnce(product.weights.getSource(), update, constants)))
        Pairing(kernel, product, target).run();
    }
    eraseDeadCode(body);
  }
};
} // namespace
