// The layers of 8-bit graphs. Each tensor of codes travels with its range.

#include "passes/lower/rules/Convolution.h"
#include "passes/lower/rules/Pool.h"
#include "passes/lower/rules/QuantizedRange.h"

namespace firn {

namespace {
/// An operand of an op whose inputs are two tensors, then their two ranges.
struct Operand {
  Operand(Node &node, unsigned number)
      : codes(node.input(number)),
        range(QuantizedRange::read(node, 2 + 2 * number, codes.getType())) {}

  void checkRange() const {
    require(range.high > range.low,
            "a range's maximum must exceed its minimum");
  }

  Tensor codes;
  QuantizedRange range;
};
} // namespace

/// The codes as int32, less the code of zero.
static Tensor center(const Operand &x) {
  return convert(x.codes, dtype::int32()) -
         convert(x.range.encodeUnclamped(0), dtype::int32());
}

static QuantizedRange getProductRange(const Operand &a, const Operand &b) {
  Scalar step = a.range.getStep() * b.range.getStep();
  return {step * INT32_MIN, step * INT32_MAX, dtype::int32()};
}

static Tensors quantizedMatMul(Node &node) {
  node.ignore({"Tactivation"});
  Operand a(node, 0), b(node, 1);
  a.checkRange();
  b.checkRange();
  std::string equation = node.attr<bool>("transpose_a", false) ? "ki" : "ik";
  equation += node.attr<bool>("transpose_b", false) ? ",jk->ij" : ",kj->ij";
  Tensor lhs = center(a), rhs = center(b);
  return getProductRange(a, b).with(contract(equation, lhs, rhs));
}

static Tensors quantizedConv2D(Node &node) {
  Convolution convolution(node, Format{4}, Convolution::Dense,
                          node.input(0, 4).getShape(),
                          node.input(1, 4).getShape());
  if (TensorBuilder::get().failed())
    return {};
  Operand image(node, 0), filter(node, 1);
  Tensor x = center(image), weights = center(filter);
  return getProductRange(image, filter).with(convolution.apply(x, weights));
}

static Tensors quantizedMul(Node &node) {
  Operand x(node, 0), y(node, 1);
  x.checkRange();
  y.checkRange();
  Tensor lhs = center(x), rhs = center(y);
  return getProductRange(x, y).with(lhs * rhs);
}

/// The range of a sum is symmetric, with `headroom` times what its terms need.
static QuantizedRange getSumRange(const Operand &a, const Operand &b,
                                  int64_t headroom) {
  Scalar reach =
      max(max(a.range.high, -a.range.low), max(b.range.high, -b.range.low)) *
      headroom;
  return {-reach, reach, dtype::int32()};
}

static Tensors quantizedAdd(Node &node) {
  Operand x(node, 0), y(node, 1);
  x.checkRange();
  y.checkRange();
  QuantizedRange sum = getSumRange(x, y, 1 << 14);
  // A single code is converted exactly, and many along the line through the
  // codes 0 and 1.
  auto widen = [&](const Operand &operand, const Scalar &isSingle) {
    auto exactly = [&](const Scalar &code) {
      return sum.encodeUnclamped(operand.range.decodeFinely(code));
    };
    Scalar base = exactly(0), slope = exactly(1) - base;
    return elementwise(
        [&](const Scalar &code) {
          return sum.saturate(when(
              isSingle, [&] { return exactly(code); },
              [&] { return base + convert(code, dtype::int64()) * slope; }));
        },
        operand.codes);
  };
  Scalar xIsSingle = equal(x.codes.getCount(), 1);
  Tensor lhs = widen(x, xIsSingle);
  Tensor rhs = widen(y, equal(y.codes.getCount(), 1) & !xIsSingle);
  return sum.with(lhs + rhs);
}

static Tensor recode(const Tensor &codes, const QuantizedRange &from,
                     const QuantizedRange &to) {
  return elementwise(
      [&](const Scalar &code) { return to.encode(from.decode(code)); }, codes);
}

static Tensors quantizedBiasAdd(Node &node) {
  Operand x(node, 0), bias(node, 1);
  QuantizedRange sum = getSumRange(x, bias, 1 << 17);
  Tensor shift = recode(bias.codes, bias.range, sum) + sum.encodeFinely(0);
  Tensor wide = recode(node.inputOfRankAtLeast(0, 2), x.range, sum);
  return sum.with(wide + alongAxis(shift, wide, -1, "the bias"));
}

static Tensors quantizedRelu(Node &node, std::optional<double> ceiling) {
  Tensor x = node.input(0);
  auto range = QuantizedRange::read(node, 1, x.getType());
  Scalar low = range.encodeFinely(0);
  Scalar high = ceiling ? range.encodeFinely(*ceiling) : Scalar(range.highest);
  return range.with(elementwise(
      [&](const Scalar &code) { return clamp(code, low, high); }, x));
}

static Tensors quantizedAvgPool(Node &node) {
  Tensor x = node.input(0, 4);
  Pool pool = Pool::read(node, Format{4}, x.getShape());
  Tensor sums = pool.combine(Reduction::Sum, convert(x, dtype::int32()));
  return QuantizedRange::read(node, 1, x.getType())
      .with(map(sums.getShape(), [&](Indices at) {
        return convert(sums(at) / pool.countTaps(getSpatial(at)), x.getType());
      }));
}

static Tensors quantizedMaxPool(Node &node) {
  Tensor x = node.input(0, 4);
  Pool pool = Pool::read(node, Format{4}, x.getShape());
  return QuantizedRange::read(node, 1, x.getType())
      .with(pool.combine(Reduction::Max, x));
}

/// Its first two inputs are Reshape's.
static Tensors quantizedReshape(Node &node) {
  Tensors codes = RuleTable::get().getRules().at("Reshape").lower(node);
  if (codes.empty())
    return {};
  return QuantizedRange::read(node, 2, node.getOutputType()).with(codes[0]);
}

static Tensors quantizedConcat(Node &node) {
  size_t count = node.inputs().size() / 3;
  if (count == 0) {
    refuse("has nothing to join");
    return {};
  }
  DType type = node.getOutputType();
  llvm::SmallVector<QuantizedRange> ranges;
  QuantizedRange all(0, -HUGE_VAL, type);
  for (size_t part : llvm::seq<size_t>(1, count + 1)) {
    ranges.push_back({getScalar(node.input(count + part), "a minimum"),
                      getScalar(node.input(2 * count + part), "a maximum"),
                      type});
    all.low = min(all.low, ranges.back().low);
    all.high = max(all.high, ranges.back().high);
  }
  if (!isUnsigned(type)) {
    all.high = max(abs(all.low), abs(all.high));
    all.low = -all.high;
  }

  Tensors parts;
  for (auto [codes, range] : llvm::zip(node.inputs().drop_front(), ranges)) {
    Scalar isSame = equal(range.low, all.low) & equal(range.high, all.high);
    parts.push_back(elementwise(
        [&](const Scalar &old, const Scalar &recoded) {
          return select(isSame, old, recoded);
        },
        codes, recode(codes, range, all)));
  }
  return all.with(concat(parts, getInteger(node.input(0), "the axis")));
}

void addQuantizedLayersRules(RuleTable &rules) {
  rules.add("QuantizedMatMul",
            "T1, T2, float32, float32, float32, float32 -> out:Toutput=int32, "
            "min_out:float32, max_out:float32",
            quantizedMatMul);
  rules.add("QuantizedConv2D",
            "Tinput, Tfilter, float32, float32, float32, float32 -> "
            "output:out_type=int32, min_output:float32, max_output:float32",
            quantizedConv2D);
  rules.add("QuantizedBiasAdd",
            "T1, T2, float32, float32, float32, float32 -> output:out_type, "
            "min_out:float32, max_out:float32",
            quantizedBiasAdd);
  constexpr llvm::StringRef binary =
      "T1, T2, float32, float32, float32, float32 -> z:Toutput=int32, "
      "min_z:float32, max_z:float32";
  rules.add("QuantizedAdd", binary, quantizedAdd);
  rules.add("QuantizedMul", binary, quantizedMul);
  constexpr llvm::StringRef activation =
      "Tinput, float32, float32 -> activations:out_type=uint8, "
      "min_activations:float32, max_activations:float32";
  rules.add("QuantizedRelu", activation,
            [](Node &node) { return quantizedRelu(node, std::nullopt); });
  rules.add("QuantizedRelu6", activation,
            [](Node &node) { return quantizedRelu(node, 6); });
  constexpr llvm::StringRef pool =
      "T, float32, float32 -> output:T, min_output:float32, max_output:float32";
  rules.add("QuantizedAvgPool", pool, quantizedAvgPool);
  rules.add("QuantizedMaxPool", pool, quantizedMaxPool);
  rules.add("QuantizedReshape",
            "T, Tshape=int32, float32, float32 -> output:T, "
            "output_min:float32, output_max:float32",
            quantizedReshape);
  rules
      .add("QuantizedConcat",
           "int32, N*T, N*float32, N*float32 -> output:T, output_min:float32, "
           "output_max:float32",
           quantizedConcat)
      .limit("The axis must be known at compile time.");
}

} // namespace firn
