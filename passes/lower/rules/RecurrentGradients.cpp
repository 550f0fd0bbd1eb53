// The gradients of the fused recurrent cells.

#include "passes/lower/RuleTable.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Recurrent.h"

namespace firn {

static Tensor sumRows(const Tensor &x) {
  return reduce(Reduction::Sum, x, /*axes=*/0, DropDims);
}

/// `x` times the transpose of some rows of `w`.
static Tensor projectBack(const Tensor &x, const Tensor &w, const Index &first,
                          const Index &count) {
  return contract("ik,jk->ij", x, sliceAxis(w, 0, first, count));
}

namespace {
/// What one step of an LSTM has computed, and the gradients of its outputs.
struct LSTMStep {
  Tensor before, i, cs, f, o, ci, co, csGradient, hGradient;
};

class LSTMGradient {
public:
  /// Takes `wci, wcf, wco` from the inputs that start at `first`.
  LSTMGradient(Node &node, unsigned first, const Index &cells,
               bool hasPeepholes, GateOrder order)
      : cells(cells), order(order) {
    for (unsigned number : llvm::seq(first, first + 3 * hasPeepholes))
      peepholes.push_back(getInput(node, number, cells, "a peephole"));
  }

  /// The gradients of the cell state before the step, and of the gates.
  std::pair<Tensor, Tensor> step(const LSTMStep &s) const;
  /// From the gates' gradients and the cell states, with a row for each sample.
  Tensors getPeepholeGradients(const Tensor &gates, const Tensor &before,
                               const Tensor &after) const;

private:
  Index cells;
  GateOrder order;
  Tensors peepholes;
};
} // namespace

/// As in TensorFlow, the clipping of the cell state is left out.
std::pair<Tensor, Tensor> LSTMGradient::step(const LSTMStep &s) const {
  Tensor output = s.o * (1 - s.o) * s.hGradient * s.co;
  Tensor state = (1 - s.co * s.co) * s.hGradient * s.o + s.csGradient;
  if (!peepholes.empty())
    state = state + output * peepholes[2];
  Tensors gates(4);
  gates[order.input] = s.i * (1 - s.i) * state * s.ci;
  gates[order.candidate] = (1 - s.ci * s.ci) * state * s.i;
  gates[order.forget] = s.f * (1 - s.f) * state * s.before;
  gates[order.output] = output;
  Tensor before = state * s.f;
  if (!peepholes.empty())
    before = before + gates[order.input] * peepholes[0] +
             gates[order.forget] * peepholes[1];
  return {before, concat(gates, 1)};
}

Tensors LSTMGradient::getPeepholeGradients(const Tensor &gates,
                                           const Tensor &before,
                                           const Tensor &after) const {
  if (peepholes.empty())
    return Tensors(3, splat(cells, Scalar(0).as(gates.getType())));
  auto of = [&](int64_t place, const Tensor &state) {
    return sumRows(sliceAxis(gates, 1, place * cells, cells) * state);
  };
  return {of(order.input, before), of(order.forget, before),
          of(order.output, after)};
}

static Tensors lstmCellGradient(Node &node) {
  Shape shape = node.input(1, 2).getShape();
  auto get = [&](unsigned number) {
    return getInput(node, number, shape, "a state or a gate");
  };
  LSTMGradient cell(node, 4, shape[1], node.attr<bool>("use_peephole"), {});
  LSTMStep step{get(1),  get(8),  get(9),  get(10), get(11),
                get(12), get(13), get(14), get(15)};
  auto [before, gates] = cell.step(step);
  Tensors results{before, gates};
  results.append(cell.getPeepholeGradients(gates, step.before, step.cs));
  return results;
}

/// The loop finds only the gates' gradients. All else is then a product or a
/// sum over the rows of every step at once.
template <int Version> static Tensors lstmSequenceGradient(Node &node) {
  Tensor x = node.input(1, 3);
  Index length = x.getSize(0), batch = x.getSize(1), inputs = x.getSize(2);
  Index cells = node.input(2, 2).getSize(1);
  Shape shape = {batch, cells};
  Tensor firstState = getInput(node, 2, shape, "cs_prev");
  Tensor firstOutput = getInput(node, 3, shape, "h_prev");
  Tensor w = getInput(node, 4, {inputs + cells, 4 * cells}, "w");
  LSTMGradient cell(node, 5, cells, node.attr<bool>("use_peephole"),
                    Version == 1 ? GateOrder() : secondGateOrder);
  enum : uint8_t { I, CS, F, O, CI, CO, H, CSGradient, HGradient, Count };
  Tensors saved;
  for (unsigned number : llvm::seq<unsigned>(Count))
    saved.push_back(
        getInput(node, 9 + number, join({length, shape}), "a sequence"));
  Index steps = getStepCount(node, length);
  if (TensorBuilder::get().failed())
    return {};
  auto getEarlier = [&](const Tensor &first, const Tensor &later) {
    Tensor all = concat({reshape(first, {1, batch, cells}), later}, 0);
    return sliceAxis(all, 0, 0, length);
  };
  Tensor states = getEarlier(firstState, saved[CS]);

  enum : uint8_t { Done, State, Output, Gates };
  auto hasMore = [&](llvm::ArrayRef<Tensor> now) {
    return now[Done]() < steps;
  };
  auto step = [&](llvm::ArrayRef<Tensor> now) -> Tensors {
    Index done = toIndex(now[Done]()), t = steps - 1 - done;
    auto row = [&](const Tensor &sequence) {
      return map(shape, [&](Indices at) { return sequence(join({t, at})); });
    };
    auto [state, gates] =
        cell.step({row(states), row(saved[I]), row(saved[CS]), row(saved[F]),
                   row(saved[O]), row(saved[CI]), row(saved[CO]),
                   row(saved[CSGradient]) + now[State],
                   row(saved[HGradient]) + now[Output]});
    return {fromSize(done + 1), state, projectBack(gates, w, inputs, cells),
            update(now[Gates], gates.getShape(), {},
                   [&](Indices at, Destination &out) {
                     out.store(join({t, at}), gates(at));
                   })};
  };
  Scalar zero = Scalar(0).as(x.getType());
  LoopHistory history;
  Tensors last = repeat({fromSize(0), splat(shape, zero), splat(shape, zero),
                         splat({length, batch, 4 * cells}, zero)},
                        {hasMore, step}, history);

  // What the forward op has left in the later steps may be anything.
  auto asRows = [&](const Tensor &sequence) {
    return reshape(sliceAxis(sequence, 0, 0, steps),
                   {steps * batch, sequence.getSize(2)});
  };
  Tensor gates = asRows(last[Gates]);
  Tensor read =
      concat({asRows(x), asRows(getEarlier(firstOutput, saved[H]))}, 1);
  Tensor all = reshape(last[Gates], {length * batch, 4 * cells});
  Tensors results{reshape(projectBack(all, w, 0, inputs), x.getShape()),
                  last[State], last[Output],
                  contract("ki,kj->ij", read, gates)};
  results.append(
      cell.getPeepholeGradients(gates, asRows(states), asRows(saved[CS])));
  results.push_back(sumRows(gates));
  return results;
}

static Tensors gruCellGradient(Node &node) {
  Index inputs = node.input(0, 2).getSize(1);
  Shape shape = node.input(1, 2).getShape();
  Index cells = shape[1];
  Tensor gateWeights = getInput(node, 2, {inputs + cells, 2 * cells}, "w_ru");
  Tensor weights = getInput(node, 3, {inputs + cells, cells}, "w_c");
  Tensor h = node.input(1, 2), r = getInput(node, 6, shape, "r");
  Tensor u = getInput(node, 7, shape, "u"), c = getInput(node, 8, shape, "c");
  Tensor gradient = getInput(node, 9, shape, "d_h");

  Tensor candidate = gradient * (1 - u) * (1 - c * c);
  Tensor ofReset = projectBack(candidate, weights, inputs, cells);
  Tensor gates =
      concat({ofReset * h * r * (1 - r), gradient * (h - c) * u * (1 - u)}, 1);
  return {projectBack(gates, gateWeights, 0, inputs) +
              projectBack(candidate, weights, 0, inputs),
          projectBack(gates, gateWeights, inputs, cells) + ofReset * r +
              gradient * u,
          candidate, gates};
}

void addRecurrentGradientsRules(RuleTable &rules) {
#define FIRN_SIXTEEN "T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T"
#define FIRN_PEEPHOLES "wci_grad:T, wcf_grad:T, wco_grad:T"
  rules.add("LSTMBlockCellGrad",
            FIRN_SIXTEEN " -> cs_prev_grad:T, dicfo:T, " FIRN_PEEPHOLES,
            lstmCellGradient);
  constexpr llvm::StringLiteral sequence =
      "int64, T, " FIRN_SIXTEEN " -> x_grad:T, cs_prev_grad:T, h_prev_grad:T, "
      "w_grad:T, " FIRN_PEEPHOLES ", b_grad:T";
#undef FIRN_PEEPHOLES
#undef FIRN_SIXTEEN
  rules.add("BlockLSTMGrad", sequence, lstmSequenceGradient<1>);
  rules.add("BlockLSTMGradV2", sequence, lstmSequenceGradient<2>);
  rules.add("GRUBlockCellGrad",
            "T, T, T, T, T, T, T, T, T, T -> d_x:T, d_h_prev:T, d_c_bar:T, "
            "d_r_bar_u_bar:T",
            gruCellGradient);
}

} // namespace firn
