// The optimisers. Each is one formula on the elements of a variable and of its
// slots, which serves its dense and sparse ops, on refs and on resources.

#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/objects/Objects.h"
#include "passes/lower/objects/Variable.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Elementary.h"

#include "llvm/Support/StringSaver.h"

namespace firn {
namespace {

/// What a formula works on, at one element.
struct Step {
  template <size_t Count> std::array<Scalar, Count> getParameters() const {
    std::array<Scalar, Count> first;
    llvm::copy(parameters.take_front(Count), first.begin());
    return first;
  }

  Node &node;
  Scalar &variable;
  llvm::MutableArrayRef<Scalar> slots;
  Scalar gradient;
  /// The scalar inputs, in their order.
  llvm::ArrayRef<Scalar> parameters;
};

enum Forms : uint8_t { Dense = 0, AlsoSparse = 1, NoRefs = 2 };

struct Optimizer {
  llvm::StringLiteral name;
  /// A letter for each input: `v` for the variable or a slot, `g` for the
  /// gradient, which sparse ops follow with its indices, and else a scalar. `+`
  /// is one that must be positive, `0` not negative, `-` not positive, `x` any,
  /// and `n` an int64.
  llvm::StringLiteral inputs;
  void (*formula)(Step &);
  int forms;
};

} // namespace

//===----------------------------------------------------------------------===//
// Formulas
//===----------------------------------------------------------------------===//

static Scalar sign(const Scalar &x) {
  return select(x > 0, Scalar(1).as(x.getType()), select(x < 0, -1, x));
}

/// Moves `average` towards `x`, and keeps `decay` of it.
static void blend(Scalar &average, const Scalar &x, const Scalar &decay) {
  average = average + (x - average) * (1 - decay);
}

/// `x`, moved towards 0 by `amount` but not past it.
static Scalar shrink(const Scalar &x, const Scalar &amount) {
  return x - clamp(x, -max(amount, 0), max(amount, 0));
}

static void gradientDescent(Step &s) {
  s.variable = s.variable - s.gradient * s.parameters[0];
}

static void descendProximally(Step &s, const Scalar &rate) {
  Scalar l1 = s.parameters[1], l2 = s.parameters[2];
  s.variable =
      shrink(s.variable - s.gradient * rate, rate * l1) / (1 + l2 * rate);
}

static void proximalGradientDescent(Step &s) {
  descendProximally(s, s.parameters[0]);
}

static void proximalAdagrad(Step &s) {
  Scalar &squares = s.slots[0] = s.slots[0] + s.gradient * s.gradient;
  descendProximally(s, s.parameters[0] * rsqrt(squares));
}

static void momentum(Step &s) {
  auto [rate, decay] = s.getParameters<2>();
  Scalar &velocity = s.slots[0] = s.slots[0] * decay + s.gradient;
  bool looksAhead = s.node.attr<bool>("use_nesterov", false);
  s.variable = s.variable -
               (looksAhead ? s.gradient + velocity * decay : velocity) * rate;
}

/// Its velocity includes the learning rate.
static void kerasMomentum(Step &s) {
  auto [rate, decay] = s.getParameters<2>();
  Scalar &velocity = s.slots[0] = s.slots[0] * decay - s.gradient * rate;
  bool looksAhead = s.node.attr<bool>("use_nesterov", false);
  s.variable = s.variable +
               (looksAhead ? velocity * decay - s.gradient * rate : velocity);
}

/// The second version adds an epsilon.
static void adagrad(Step &s) {
  Scalar &squares = s.slots[0];
  if (s.node.attr<bool>("update_slots", true))
    squares = squares + s.gradient * s.gradient;
  Scalar scale = sqrt(squares);
  if (s.parameters.size() > 1)
    scale = scale + s.parameters[1];
  s.variable = s.variable - s.gradient * s.parameters[0] / scale;
}

static void adagradDualAveraging(Step &s) {
  auto [rate, l1, l2, count] = s.getParameters<4>();
  Scalar steps = convert(count, rate.getType());
  Scalar &sum = s.slots[0] = s.slots[0] + s.gradient;
  Scalar &squares = s.slots[1] = s.slots[1] + s.gradient * s.gradient;
  s.variable =
      -rate * shrink(sum, steps * l1) / (l2 * steps * rate + sqrt(squares));
}

static void adadelta(Step &s) {
  auto [rate, decay, epsilon] = s.getParameters<3>();
  Scalar &squares = s.slots[0], &moves = s.slots[1];
  squares = squares * decay + s.gradient * s.gradient * (1 - decay);
  Scalar move = sqrt(moves + epsilon) / sqrt(squares + epsilon) * s.gradient;
  s.variable = s.variable - move * rate;
  moves = moves * decay + move * move * (1 - decay);
}

/// The centred form has the mean of the gradients as its first slot.
static void rmsProp(Step &s) {
  auto [rate, decay, inertia, epsilon] = s.getParameters<4>();
  Scalar &squares = s.slots.end()[-2], &velocity = s.slots.back();
  blend(squares, s.gradient * s.gradient, decay);
  Scalar variance = squares;
  if (s.slots.size() == 3) {
    blend(s.slots[0], s.gradient, decay);
    variance = squares - s.slots[0] * s.slots[0];
  }
  velocity = velocity * inertia + s.gradient * rate / sqrt(variance + epsilon);
  s.variable = s.variable - velocity;
}

/// AMSGrad has the greatest second moment so far as a third slot.
static void adam(Step &s) {
  auto [power1, power2, rate, beta1, beta2, epsilon] = s.getParameters<6>();
  blend(s.slots[0], s.gradient, beta1);
  blend(s.slots[1], s.gradient * s.gradient, beta2);
  Scalar direction = s.slots[0];
  if (s.slots.size() == 3)
    s.slots[2] = max(s.slots[2], s.slots[1]);
  else if (s.node.attr<bool>("use_nesterov", false))
    direction = s.gradient * (1 - beta1) + beta1 * direction;
  Scalar corrected = rate * sqrt(1 - power2) / (1 - power1);
  s.variable =
      s.variable - direction * corrected / (sqrt(s.slots.back()) + epsilon);
}

static void adaMax(Step &s) {
  auto [power1, rate, beta1, beta2, epsilon] = s.getParameters<5>();
  blend(s.slots[0], s.gradient, beta1);
  Scalar &norm = s.slots[1] = max(beta2 * s.slots[1], abs(s.gradient));
  s.variable =
      s.variable - rate / (1 - power1) * (s.slots[0] / (norm + epsilon));
}

/// The second version has an L2 shrinkage before the power.
static void ftrl(Step &s) {
  auto [rate, l1, l2] = s.getParameters<3>();
  Scalar power = s.parameters.back(), slope = s.gradient;
  if (s.parameters.size() == 5)
    slope = slope + 2 * s.parameters[3] * s.variable;
  auto raise = [&](const Scalar &x) {
    if (power.getNumber() == -0.5)
      return sqrt(x);
    return select(equal(power, -0.5), sqrt(x), elementary::pow(x, -power));
  };
  Scalar &squares = s.slots[0], &linear = s.slots[1];
  Scalar before = raise(squares);
  Scalar after = raise(squares = squares + s.gradient * s.gradient);
  Scalar curvature;
  if (s.node.attr<bool>("multiply_linear_by_lr", false)) {
    linear = linear + (slope * rate - (after - before) * s.variable);
    curvature = after + 2 * l2 * rate;
    l1 = l1 * rate;
  } else {
    linear = linear + (slope - (after - before) / rate * s.variable);
    curvature = after / rate + 2 * l2;
  }
  s.variable = select(abs(linear) > l1, -shrink(linear, l1) / curvature, 0);
}

/// How far the gradient agrees with its moving average, which this updates.
static Scalar getAgreement(Step &s) {
  Scalar signDecay = s.parameters[2], beta = s.parameters[3];
  Scalar &average = s.slots[0] = s.slots[0] * beta + s.gradient * (1 - beta);
  return signDecay * sign(s.gradient) * sign(average);
}

static void addSign(Step &s) {
  auto [rate, alpha] = s.getParameters<2>();
  s.variable = s.variable - rate * (alpha + getAgreement(s)) * s.gradient;
}

static void powerSign(Step &s) {
  auto [rate, logBase] = s.getParameters<2>();
  s.variable = s.variable - rate * exp(logBase * getAgreement(s)) * s.gradient;
}

static constexpr Optimizer optimizers[] = {
    {"AdaMax", "vvvxxxxxg", adaMax, Dense},
    {"Adadelta", "vvvxxxg", adadelta, AlsoSparse},
    {"Adagrad", "vvxg", adagrad, AlsoSparse},
    {"AdagradDA", "vvvgxxxn", adagradDualAveraging, AlsoSparse},
    {"AdagradV2", "vvxxg", adagrad, AlsoSparse},
    {"Adam", "vvvxxxxxxg", adam, Dense},
    {"AdamWithAmsgrad", "vvvvxxxxxxg", adam, NoRefs},
    {"AddSign", "vvxxxxg", addSign, Dense},
    {"CenteredRMSProp", "vvvvxxxxg", rmsProp, AlsoSparse},
    {"Ftrl", "vvvg+00-", ftrl, AlsoSparse},
    {"FtrlV2", "vvvg+000-", ftrl, AlsoSparse},
    {"GradientDescent", "vxg", gradientDescent, Dense},
    {"KerasMomentum", "vvxgx", kerasMomentum, AlsoSparse | NoRefs},
    {"Momentum", "vvxgx", momentum, AlsoSparse},
    {"PowerSign", "vvxxxxg", powerSign, Dense},
    {"ProximalAdagrad", "vv+00g", proximalAdagrad, AlsoSparse},
    {"ProximalGradientDescent", "vxxxg", proximalGradientDescent, AlsoSparse},
    {"RMSProp", "vvvxxxxg", rmsProp, AlsoSparse},
};

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static Scalar getParameter(Node &node, unsigned number, char kind) {
  std::string what = "input " + std::to_string(number);
  Scalar x = getScalar(node.input(number), what);
  // Nothing is divided by such a learning rate.
  if (kind == '+' && node.attr<bool>("multiply_linear_by_lr", false))
    kind = '0';
  if (kind == '+')
    require(x > 0, what + ", the learning rate, must be positive");
  else if (kind == '0')
    require(x >= 0, what + " must not be negative");
  else if (kind == '-')
    require(x <= 0, what + ", the power, must not be positive");
  return x;
}

static Tensors apply(Node &node, const Optimizer &optimizer, bool isSparse) {
  node.ignore({"use_locking", "use_nesterov", "update_slots"});
  llvm::SmallVector<Variable> variables;
  llvm::SmallVector<Scalar> parameters;
  Tensor gradient, indices;
  unsigned number = 0;
  for (char kind : optimizer.inputs) {
    if (kind == 'v') {
      variables.emplace_back(node.input(number++));
    } else if (kind == 'g') {
      gradient = node.input(number++);
      indices = isSparse ? node.input(number++, 1) : Tensor();
    } else {
      parameters.push_back(getParameter(node, number++, kind));
    }
  }
  DType type = gradient.getType();
  if (isString(type) || isBool(type))
    refuse("needs a variable of numbers");
  Shape shape = variables[0].read(type).getShape();
  for (const Variable &slot : llvm::drop_begin(variables))
    checkSameShape(slot.read(type).getShape(), shape, "a slot");
  if (isSparse && shape.empty())
    refuse("needs a variable of at least one dimension");
  if (TensorBuilder::get().failed())
    return {};

  Shape extents = isSparse ? replaceAt(shape, 0, indices.getCount()) : shape;
  checkSameShape(gradient.getShape(), extents, "the gradient");
  std::optional<CheckedIndices> row;
  Integers ordered;
  if (isSparse) {
    row.emplace(indices, shape[0]);
    // A row that is named twice takes two steps.
    if (!Objects::get().distinct.contains(indices.getValue()))
      ordered.push_back(0);
  }
  updateTogether(
      variables, shape, extents, ordered, [&](Indices at, Slots &slots) {
        slots.change(row ? replaceAt(at, 0, (*row)(at[0])) : Shape(at),
                     [&](llvm::MutableArrayRef<Scalar> elements) {
                       Step step{node, elements[0], elements.drop_front(),
                                 gradient(at), parameters};
                       optimizer.formula(step);
                     });
      });
  return giveRef(node);
}

static std::string getSignature(const Optimizer &optimizer, bool isSparse,
                                bool isRef) {
  llvm::SmallVector<llvm::StringRef> inputs;
  for (char kind : optimizer.inputs) {
    if (kind == 'v')
      inputs.push_back(isRef ? "&T" : "&resource");
    else
      inputs.push_back(kind == 'n' ? "int64" : "T");
    if (kind == 'g' && isSparse)
      inputs.push_back("Tindices");
  }
  return llvm::join(inputs, ", ") + (isRef ? " -> &T" : " ->");
}

void addOptimizersRules(RuleTable &rules) {
  static llvm::BumpPtrAllocator storage;
  llvm::StringSaver text(storage);
  for (const Optimizer &optimizer : optimizers)
    for (bool isSparse : {false, true})
      for (bool isRef : {false, true}) {
        if ((isSparse && !(optimizer.forms & AlsoSparse)) ||
            (isRef && (optimizer.forms & NoRefs)))
          continue;
        rules
            .add(text.save(llvm::Twine(isRef ? "" : "Resource") +
                           (isSparse ? "SparseApply" : "Apply") +
                           optimizer.name),
                 text.save(getSignature(optimizer, isSparse, isRef)),
                 [&optimizer, isSparse](Node &node) {
                   return apply(node, optimizer, isSparse);
                 })
            .withHandles();
      }
}

} // namespace firn
