// The fused recurrent cells. They are written out as products and gates, and
// then optimised like any loop that a graph spells out.

#include "passes/lower/rules/Recurrent.h"

#include "passes/lower/RuleTable.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/rules/CheckedIndices.h"

namespace firn {

static bool hasFailed() { return TensorBuilder::get().failed(); }

Tensor getInput(Node &node, unsigned number, Indices shape,
                llvm::StringRef name) {
  Tensor x = node.input(number, std::ssize(shape));
  checkSameShape(x.getShape(), shape, name);
  return hasFailed() ? uninitialized(shape, x.getType()) : reshape(x, shape);
}

Index getStepCount(Node &node, const Index &length) {
  Index steps = toIndex(node.input(0, 0)());
  require(inRange(steps, length + 1), "seq_len_max {} is not in [0, {}]",
          {steps, length});
  return max(steps, Index(0));
}

namespace {
/// `[x, h] * w + b`, as two products: the first does not wait for the state.
struct Projection {
  Projection(const Tensor &w, const Tensor &bias, const Index &inputs)
      : ofInput(sliceAxis(w, 0, 0, inputs)),
        ofState(sliceAxis(w, 0, inputs, w.getSize(0) - inputs)), bias(bias) {}

  Tensor operator()(const Tensor &x, const Tensor &h) const {
    return contract("ik,kj->ij", x, ofInput) + bias +
           contract("ik,kj->ij", h, ofState);
  }

  Tensor ofInput, ofState, bias;
};

/// Takes `w, wci, wcf, wco, b` from the inputs that start at `first`.
class LSTMCell {
public:
  enum Output : uint8_t { CellState = 1, Hidden = 6, OutputCount };

  LSTMCell(Node &node, unsigned first, const Index &inputs, const Index &cells);

  /// Gives `i, cs, f, o, ci, co, h`.
  Tensors step(const Tensor &x, const Tensor &cs, const Tensor &h) const;

  GateOrder order;
  double forgetBias = 0, clip = 0;

private:
  Index cells;
  Projection project;
  Tensors peepholes;
};
} // namespace

LSTMCell::LSTMCell(Node &node, unsigned first, const Index &inputs,
                   const Index &cells)
    : cells(cells),
      project(getInput(node, first, {inputs + cells, 4 * cells}, "w"),
              getInput(node, first + 4, 4 * cells, "b"), inputs) {
  if (node.attr<bool>("use_peephole", false))
    for (unsigned number : llvm::seq(first + 1, first + 4))
      peepholes.push_back(getInput(node, number, cells, "a peephole"));
}

Tensors LSTMCell::step(const Tensor &x, const Tensor &before,
                       const Tensor &h) const {
  Tensor gates = project(x, h);
  auto each = [&](Element element) { return map(h.getShape(), element); };
  auto column = [&](int64_t place, Indices at) {
    return gates(at[0], place * cells + at[1]);
  };
  auto gate = [&](int64_t place, unsigned peephole, const Tensor &cs,
                  double bias) {
    return each([&](Indices at) {
      Scalar sum = bias == 0 ? column(place, at) : column(place, at) + bias;
      return sigmoid(
          peepholes.empty() ? sum : sum + cs(at) * peepholes[peephole](at[1]));
    });
  };
  Tensor i = gate(order.input, 0, before, 0);
  Tensor f = gate(order.forget, 1, before, forgetBias);
  Tensor ci =
      each([&](Indices at) { return tanh(column(order.candidate, at)); });
  Tensor cs = each([&](Indices at) {
    Scalar sum = ci(at) * i(at) + before(at) * f(at);
    return clip > 0 ? clamp(sum, -clip, clip) : sum;
  });
  Tensor o = gate(order.output, 2, cs, 0);
  Tensor co = each([&](Indices at) { return tanh(cs(at)); });
  return {i, cs, f, o, ci, co, co * o};
}

static void readBiasAndClip(Node &node, LSTMCell &cell) {
  cell.forgetBias = node.attr<double>("forget_bias", 1);
  cell.clip = node.attr<double>("cell_clip", 3);
}

static Tensors lstmCell(Node &node) {
  Tensor x = node.input(0, 2);
  Shape shape = {x.getSize(0), node.input(1, 2).getSize(1)};
  LSTMCell cell(node, 3, x.getSize(1), shape[1]);
  readBiasAndClip(node, cell);
  return cell.step(x, getInput(node, 1, shape, "cs_prev"),
                   getInput(node, 2, shape, "h_prev"));
}

/// Steps from `seq_len_max` on give zeros.
template <int Version> static Tensors lstmSequence(Node &node) {
  Tensor x = node.input(1, 3);
  Shape shape = {x.getSize(1), node.input(2, 2).getSize(1)};
  LSTMCell cell(node, 4, x.getSize(2), shape[1]);
  if (Version == 1) {
    readBiasAndClip(node, cell);
  } else {
    cell.order = secondGateOrder;
    cell.clip = node.attr<double>("cell_clip", 0);
  }
  Index steps = getStepCount(node, x.getSize(0));

  enum : uint8_t { Time, CellState, Hidden, Sequences };
  Tensors inits = {fromSize(0), getInput(node, 2, shape, "cs_prev"),
                   getInput(node, 3, shape, "h_prev")};
  while (inits.size() < Sequences + size_t(LSTMCell::OutputCount))
    inits.push_back(
        splat(join({x.getSize(0), shape}), Scalar(0).as(x.getType())));
  auto hasMore = [&](llvm::ArrayRef<Tensor> now) {
    return now[Time]() < steps;
  };
  auto step = [&](llvm::ArrayRef<Tensor> now) {
    Index t = toIndex(now[Time]());
    Tensor input = map(removeAt(x.getShape(), 0),
                       [&](Indices at) { return x(join({t, at})); });
    Tensors outputs = cell.step(input, now[CellState], now[Hidden]);
    Tensors next = {fromSize(t + 1), outputs[LSTMCell::CellState],
                    outputs[LSTMCell::Hidden]};
    for (auto [output, sequence] :
         llvm::zip(outputs, now.drop_front(Sequences)))
      next.push_back(
          update(sequence, shape, {}, [&](Indices at, Destination &out) {
            out.store(join({t, at}), output(at));
          }));
    return next;
  };
  LoopHistory history;
  Tensors last = repeat(inits, {hasMore, step}, history);
  return Tensors(llvm::ArrayRef(last).drop_front(Sequences));
}

static Tensors gruCell(Node &node) {
  Tensor x = node.input(0, 2);
  Index inputs = x.getSize(1), cells = node.input(1, 2).getSize(1);
  Tensor h = getInput(node, 1, {x.getSize(0), cells}, "h_prev");
  Projection gates(getInput(node, 2, {inputs + cells, 2 * cells}, "w_ru"),
                   getInput(node, 4, 2 * cells, "b_ru"), inputs);
  Projection candidate(getInput(node, 3, {inputs + cells, cells}, "w_c"),
                       getInput(node, 5, cells, "b_c"), inputs);
  Tensor both = elementwise(sigmoid, gates(x, h));
  Tensor r = sliceAxis(both, 1, 0, cells), u = sliceAxis(both, 1, cells, cells);
  Tensor c =
      elementwise([](const Scalar &v) { return tanh(v); }, candidate(x, h * r));
  return {r, u, c, u * (h - c) + c};
}

void addRecurrentRules(RuleTable &rules) {
#define FIRN_LSTM                                                              \
  "T, T, T, T, T, T, T, T -> i:T, cs:T, f:T, o:T, ci:T, co:T, h:T"
  rules.add("LSTMBlockCell", FIRN_LSTM, lstmCell);
  rules.add("BlockLSTM", "int64, " FIRN_LSTM, lstmSequence<1>);
  rules.add("BlockLSTMV2", "int64, " FIRN_LSTM, lstmSequence<2>);
#undef FIRN_LSTM
  rules.add("GRUBlockCell", "T, T, T, T, T, T -> r:T, u:T, c:T, h:T", gruCell);
}

} // namespace firn
