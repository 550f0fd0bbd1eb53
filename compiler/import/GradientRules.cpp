// Defines each op's gradient in terms of other TensorFlow ops. Where there is a
// choice, as at a tie or a kink, it is that of TensorFlow's SymbolicGradient.

#include "compiler/import/GradientRules.h"

#include "compiler/import/Backward.h"
#include "compiler/import/Failure.h"
#include "compiler/import/Ops.h"
#include "dialects/tf/NodeLocation.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <functional>
#include <numbers>

using namespace mlir;
using llvm::Expected;

namespace firn::importer {

using Rule = std::function<Terms(Backward &)>;
using Rules = llvm::StringMap<Rule>;

bool stopsGradient(StringRef op) {
  return llvm::is_contained(
      {"ArgMax",     "ArgMin",       "BroadcastGradientArgs",
       "Ceil",       "Equal",        "Floor",
       "FloorDiv",   "Greater",      "GreaterEqual",
       "Less",       "LessEqual",    "LinSpace",
       "LogicalAnd", "LogicalNot",   "LogicalOr",
       "NotEqual",   "OnesLike",     "RandomUniform",
       "Range",      "Rank",         "Round",
       "Shape",      "ShapeN",       "Sign",
       "Size",       "StopGradient", "TruncateDiv",
       "ZerosLike"},
      op);
}

static void addUnaryRules(Rules &rules) {
  // Each takes the op's input and output, and gives the derivative. Asinh and
  // Acosh are left out: TensorFlow multiplies where it should divide, so no
  // result would be both right and TensorFlow's.
  using Slope = Term (*)(Backward &, Term, Term);
  auto add = [&](StringRef op, Slope slope) {
    rules[op] = [=](Backward &b) {
      return Terms{b.dy() * slope(b, b.x(), b.y())};
    };
  };
#define SLOPE(op, formula)                                                     \
  add(op, [](Backward &b, Term x, Term y) { return formula; })
  SLOPE("Abs", b("Sign", x));
  SLOPE("Acos", -b("Rsqrt", 1 - x * x));
  SLOPE("Asin", b("Rsqrt", 1 - x * x));
  SLOPE("Atan", 1 / (1 + x * x));
  SLOPE("Atanh", 1 / (1 - x * x));
  SLOPE("Cos", -b("Sin", x));
  SLOPE("Cosh", b("Sinh", x));
  SLOPE("Erf", 2 * std::numbers::inv_sqrtpi * b("Exp", -(x * x)));
  SLOPE("Exp", y);
  SLOPE("Expm1", b("Exp", x));
  SLOPE("Inv", -(y * y));
  SLOPE("Log", 1 / x);
  SLOPE("Log1p", 1 / (1 + x));
  SLOPE("Reciprocal", -(y * y));
  SLOPE("Rsqrt", -0.5 / x * y);
  SLOPE("Sigmoid", y * (1 - y));
  SLOPE("Sin", b("Cos", x));
  SLOPE("Sinh", b("Cosh", x));
  SLOPE("Softplus", b("Sigmoid", x));
  SLOPE("Sqrt", 0.5 / y);
  SLOPE("Square", 2 * x);
  SLOPE("Tan", 1 / b("Square", b("Cos", x)));
  SLOPE("Tanh", 1 - y * y);
#undef SLOPE

  rules["Neg"] = [](Backward &b) { return Terms{-b.dy()}; };
  rules["Cast"] = [](Backward &b) { return Terms{b.cast(b.dy(), b.x())}; };
  for (std::string op : {"Relu", "Relu6", "LeakyRelu", "Softsign"})
    rules[op] = [=](Backward &b) {
      return Terms{b(op + "Grad", {b.dy(), b.x()}, b.copy({"alpha"}))};
    };
  for (std::string op : {"Elu", "Selu"})
    rules[op] = [=](Backward &b) {
      return Terms{b(op + "Grad", {b.dy(), b.y()})};
    };
}

/// Sums a gradient over the axes along which `x` was broadcast.
static Term sumLike(Backward &b, Term gradient, Term x) {
  Term axes = b("BroadcastGradientArgs", {b.shape(x), b.shape(gradient)});
  return b("Reshape", {b("Sum", {gradient, axes}), b.shape(x)});
}

static Terms unbroadcast(Backward &b, Term first, Term second) {
  return {sumLike(b, first, b.x(0)), sumLike(b, second, b.x(1))};
}

static Terms power(Backward &b) {
  Term x = b.x(0), n = b.x(1);
  Term isPositive = b("Greater", {x, b.scalar(0, x)});
  Term log = b("Select", {isPositive, b("Log", x), b("ZerosLike", x)});
  return unbroadcast(b, b.dy() * (n * b("Pow", {x, n - 1})),
                     b.dy() * (b.y() * log));
}

static void addBinaryRules(Rules &rules) {
  rules["Add"] = rules["AddV2"] = [](Backward &b) {
    return unbroadcast(b, b.dy(), b.dy());
  };
  rules["AddN"] = [](Backward &b) { return Terms(b.xs().size(), b.dy()); };
  rules["Sub"] = [](Backward &b) { return unbroadcast(b, b.dy(), -b.dy()); };
  rules["Mul"] = [](Backward &b) {
    return unbroadcast(b, b.dy() * b.x(1), b.dy() * b.x(0));
  };
  for (StringRef op : {"Div", "RealDiv", "DivNoNan"})
    rules[op] = [=](Backward &b) {
      return unbroadcast(b, b(op, {b.dy(), b.x(1)}),
                         b.dy() * b(op, {-b.x(0), b.x(1) * b.x(1)}));
    };
  rules["Pow"] = power;
  rules["SquaredDifference"] = [](Backward &b) {
    Term first = 2 * (b.x(0) - b.x(1)) * b.dy();
    return unbroadcast(b, first, -first);
  };
  for (auto [op, wins] : {std::pair("Maximum", "GreaterEqual"),
                          std::pair("Minimum", "LessEqual")})
    rules[op] = [=](Backward &b) {
      Term first = b.dy() * b.cast(b(wins, b.xs()), b.dy());
      return unbroadcast(b, first, b.dy() - first);
    };
  for (StringRef op : {"Select", "SelectV2"})
    rules[op] = [=](Backward &b) {
      Term zeros = b("ZerosLike", b.dy());
      return Terms{{},
                   sumLike(b, b(op, {b.x(), b.dy(), zeros}), b.x(1)),
                   sumLike(b, b(op, {b.x(), zeros, b.dy()}), b.x(2))};
    };
}

/// Gives a tensor of a reduction's shape the reduced axes back, with size 1.
static Term keepDims(Backward &b, Term reduced) {
  Term kept = b("Sum", b.xs(), b.flag("keep_dims", true));
  return b("Reshape", {reduced, b.shape(kept)});
}

static Term spread(Backward &b) {
  return b("BroadcastTo", {keepDims(b, b.dy()), b.shape(b.x())});
}

static Term sumLastAxis(Backward &b, Term x) {
  return b("Sum", {x, b.integer(-1)}, b.flag("keep_dims", true));
}

static void addReductionRules(Rules &rules) {
  rules["Sum"] = [](Backward &b) { return Terms{spread(b)}; };
  rules["Mean"] = [](Backward &b) {
    Term groups = b("Maximum", {b("Size", b.y()), b.integer(1)});
    return Terms{spread(b) / b.cast(b("Size", b.x()) / groups, b.x())};
  };
  // Ties share the gradient.
  rules["Max"] = rules["Min"] = [](Backward &b) {
    Term wins = b.cast(b("Equal", {b.x(), keepDims(b, b.y())}), b.x());
    Term winners = b("Sum", {wins, b.x(1)}, b.flag("keep_dims", true));
    return Terms{wins * (keepDims(b, b.dy()) / winners)};
  };
  rules["L2Loss"] = [](Backward &b) { return Terms{b.x() * b.dy()}; };
  rules["Softmax"] = [](Backward &b) {
    return Terms{(b.dy() - sumLastAxis(b, b.dy() * b.y())) * b.y()};
  };
  rules["LogSoftmax"] = [](Backward &b) {
    return Terms{b.dy() - sumLastAxis(b, b.dy()) * b("Exp", b.y())};
  };
}

/// `left` and `right` name the attributes that transpose the operands.
static Terms product(Backward &b, StringRef op, StringRef left,
                     StringRef right) {
  auto multiply = [&](Term x, bool flipX, Term y, bool flipY) {
    return b(op, {x, y}, {b.flag(left, flipX), b.flag(right, flipY)});
  };
  Term x = b.x(0), y = b.x(1), dz = b.dy();
  bool flipX = b.getFlag(left), flipY = b.getFlag(right);
  return {flipX ? multiply(y, flipY, dz, true) : multiply(dz, false, y, !flipY),
          flipY ? multiply(dz, true, x, flipX)
                : multiply(x, !flipX, dz, false)};
}

static SmallVector<NamedAttribute> getWindow(Backward &b) {
  return b.copy({"data_format", "dilations", "explicit_paddings", "ksize",
                 "padding", "strides"});
}

static void addLayerRules(Rules &rules) {
  rules["MatMul"] = [](Backward &b) {
    return product(b, "MatMul", "transpose_a", "transpose_b");
  };
  rules["BatchMatMul"] = rules["BatchMatMulV2"] = [](Backward &b) {
    Terms whole = product(b, "BatchMatMulV2", "adj_x", "adj_y");
    return unbroadcast(b, whole[0], whole[1]);
  };
  rules["BiasAdd"] = [](Backward &b) {
    return Terms{b.dy(), b("BiasAddGrad", b.dy(), b.copy({"data_format"}))};
  };
  for (std::string op : {"Conv2D", "DepthwiseConv2dNative"})
    rules[op] = [=](Backward &b) {
      Term x = b.x(0), filter = b.x(1);
      return Terms{
          b(op + "BackpropInput", {b.shape(x), filter, b.dy()}, getWindow(b)),
          b(op + "BackpropFilter", {x, b.shape(filter), b.dy()}, getWindow(b))};
    };
  rules["MaxPool"] = [](Backward &b) {
    return Terms{b("MaxPoolGrad", {b.x(), b.y(), b.dy()}, getWindow(b))};
  };
  rules["AvgPool"] = [](Backward &b) {
    return Terms{b("AvgPoolGrad", {b.shape(b.x()), b.dy()}, getWindow(b))};
  };
}

/// Cuts the gradient of a concatenation into the shapes of its parts.
static Terms unconcatenate(Backward &b, ArrayRef<Term> parts, Term axis) {
  Terms shapes =
      llvm::map_to_vector<4>(parts, [&](Term x) { return b.shape(x); });
  Terms operands = {b.cast(axis, b.integer(0))};
  llvm::append_range(operands, shapes);
  Terms offsets =
      b.createAll("ConcatOffset", operands, b.count("N", parts.size()));
  Terms gradients;
  for (auto [offset, shape] : llvm::zip(offsets, shapes))
    gradients.push_back(b("Slice", {b.dy(), offset, shape}));
  return gradients;
}

static Term concatenate(Backward &b, Terms parts, Term axis) {
  if (parts.size() == 1)
    return parts.front();
  NamedAttribute count = b.count("N", parts.size());
  parts.push_back(axis);
  return b("ConcatV2", parts, count);
}

static Terms slice(Backward &b) {
  Term shape = b.shape(b.x()), before = b.cast(b.x(1), shape);
  Term paddings = b("Pack", {before, shape - b.shape(b.y()) - before},
                    {b.count("N", 2), b.count("axis", 1)});
  return {b("Pad", {b.dy(), paddings})};
}

static Terms pad(Backward &b) {
  Term before = b("Unpack", b.x(1), {b.count("num", 2), b.count("axis", 1)});
  return {b("Slice", {b.dy(), before, b.cast(b.shape(b.x()), before)})};
}

static void addLayoutRules(Rules &rules) {
  for (StringRef op : {"Identity", "IdentityN", "Snapshot", "EnsureShape"})
    rules[op] = [](Backward &b) { return b.dys(); };
  for (StringRef op : {"Reshape", "ExpandDims", "Squeeze"})
    rules[op] = [](Backward &b) {
      return Terms{b("Reshape", {b.dy(), b.shape(b.x())})};
    };
  rules["BroadcastTo"] = [](Backward &b) {
    return Terms{sumLike(b, b.dy(), b.x())};
  };
  rules["Fill"] = [](Backward &b) {
    return Terms{{}, sumLike(b, b.dy(), b.x(1))};
  };
  rules["Transpose"] = [](Backward &b) {
    return Terms{b("Transpose", {b.dy(), b("InvertPermutation", b.x(1))})};
  };
  for (StringRef op : {"Reverse", "ReverseV2"})
    rules[op] = [=](Backward &b) { return Terms{b(op, {b.dy(), b.x(1)})}; };

  rules["Pack"] = [](Backward &b) {
    SmallVector<NamedAttribute> attributes = b.copy({"axis"});
    attributes.push_back(b.count("num", b.xs().size()));
    return b.createAll("Unpack", b.dy(), attributes);
  };
  rules["Unpack"] = [](Backward &b) {
    SmallVector<NamedAttribute> attributes = b.copy({"axis"});
    attributes.push_back(b.count("N", b.dys().size()));
    return Terms{b("Pack", b.dys(), attributes)};
  };
  rules["ConcatV2"] = [](Backward &b) {
    return unconcatenate(b, ArrayRef<Term>(b.xs()).drop_back(), b.xs().back());
  };
  rules["Concat"] = [](Backward &b) {
    Terms parts = unconcatenate(b, ArrayRef<Term>(b.xs()).drop_front(), b.x());
    parts.insert(parts.begin(), Term());
    return parts;
  };
  rules["Split"] = [](Backward &b) {
    return Terms{{}, concatenate(b, b.dys(), b.x())};
  };
  rules["SplitV"] = [](Backward &b) {
    return Terms{concatenate(b, b.dys(), b.x(2))};
  };

  rules["Slice"] = slice;
  rules["Pad"] = pad;
  rules["StridedSlice"] = [](Backward &b) {
    Term shape = b.cast(b.shape(b.x()), b.x(1));
    return Terms{b("StridedSliceGrad", {shape, b.x(1), b.x(2), b.x(3), b.dy()},
                   b.copy({"begin_mask", "end_mask", "ellipsis_mask",
                           "new_axis_mask", "shrink_axis_mask"}))};
  };
  rules["GatherNd"] = [](Backward &b) {
    Term shape = b.cast(b.shape(b.x()), b.x(1));
    return Terms{b("ScatterNd", {b.x(1), b.dy(), shape})};
  };
}

static Rules makeRules() {
  Rules rules;
  for (auto add : {addUnaryRules, addBinaryRules, addReductionRules,
                   addLayerRules, addLayoutRules})
    add(rules);
  return rules;
}

Expected<Values> applyGradientRule(OpBuilder &builder, Operation *op,
                                   ValueRange upstream) {
  static const Rules rules = makeRules();
  auto refuse = [&](StringRef cause) {
    return fail("cannot differentiate {0}: {1}\ngive the function a grad_func, "
                "or take the gradient of a tf.function, which is saved in the "
                "graph",
                tf::describeNode(op->getLoc()), cause);
  };
  auto rule = rules.find(op->getName().stripDialect());
  if (rule == rules.end())
    return refuse("no gradient is defined for its op");
  if (llvm::any_of(getDTypes(op->getOperandTypes()),
                   llvm::IsaPred<ComplexType>) ||
      llvm::any_of(getDTypes(op->getResultTypes()), llvm::IsaPred<ComplexType>))
    return refuse("complex gradients are not supported");

  Backward backward(builder, op, upstream);
  Terms gradients = rule->second(backward);
  if (!backward.failure.empty())
    return refuse(backward.failure);
  return Values(llvm::map_range(gradients, [](Term x) { return x.value; }));
}

} // namespace firn::importer
