// TensorFlow's padding rules, and the inverse of a sliding window.

#include "passes/lower/rules/Sliding.h"

#include "passes/lower/rules/Accumulators.h"

using namespace firn;
using llvm::StringRef;
using llvm::Twine;

Integers firn::checkSteps(Integers steps, const Format &format,
                          StringRef name) {
  if (std::ssize(steps) == format.rank && llvm::all_of(steps, [](int64_t step) {
        return step > 0 && llvm::isInt<32>(step);
      }))
    return format.reorder(steps);
  refuse("'" + name + "' must be " + Twine(format.rank) +
         " positive 32-bit integers, not " + describe(Shape(Axes(steps))));
  return Integers(format.rank, 1);
}

Integers firn::getSpatialSteps(const Integers &steps, StringRef name) {
  if (steps.front() != 1 || steps.back() != 1)
    refuse("'" + name + "' must be 1 for the batch and for the channels");
  return {steps.begin() + 1, steps.end() - 1};
}

Integers firn::readSteps(Node &node, const Format &format, StringRef name) {
  return getSpatialSteps(checkSteps(node.attr<Integers>(name), format, name),
                         name);
}

/// The low and the high padding of each spatial dimension in turn.
static Integers readPaddings(Node &node, const Format &format,
                             bool isExplicit) {
  Integers all = node.attr<Integers>("explicit_paddings", {});
  int64_t count = isExplicit ? 2 * format.rank : 0;
  if (std::ssize(all) != count || !llvm::all_of(all, llvm::isUInt<31>)) {
    refuse("'explicit_paddings' must be " + Twine(count) +
           " non-negative 32-bit integers, not " + describe(Shape(Axes(all))));
    all.clear();
  }
  all.resize(2 * format.rank);
  Integers spatial;
  for (int64_t axis : llvm::seq(format.rank))
    if (axis != 0 && axis != format.getChannelAxis())
      spatial.append({all[2 * axis], all[2 * axis + 1]});
    else if (all[2 * axis] || all[2 * axis + 1])
      refuse("'explicit_paddings' must be 0 for the batch and the channels");
  return spatial;
}

/// How far `count` windows reach beyond an image, if they start with it.
static Index getOverhang(const Window &window, const Index &count,
                         const Index &size) {
  return (count - 1) * window.stride + window.getSpan() - size;
}

/// These pad the window, and return the number of its positions.
static Index padSame(Window &window, const Index &size) {
  Index count = ceilDiv(size, window.stride);
  // The upper bound always holds; stating it proves short windows unpadded.
  Index total = max(min(getOverhang(window, count, size), window.getSpan() - 1),
                    Index(0));
  window.low = floorDiv(total, Index(2));
  window.high = total - window.low;
  return count;
}

static Index padExplicitly(Window &window, const Index &size, int64_t low,
                           int64_t high) {
  Index padded = size + low + high;
  Index room = padded - window.getSpan() + window.stride;
  // TensorFlow rounds towards zero, so a slightly short image has no windows.
  require(room > -window.stride,
          "a window of size {} does not fit the input's size {}",
          {window.getSpan(), padded});
  Index count = floorDiv(room, Index(window.stride));
  window.low = low;
  window.high =
      min(max(getOverhang(window, count, size + low), Index(0)), Index(high));
  return max(count, Index(0));
}

Sliding::Sliding(Node &node, const Format &format, Indices imageShape,
                 Indices taps, const Steps &steps)
    : batch(imageShape.front()), inputs(getSpatial(imageShape)) {
  StringRef padding = node.choice("padding", {"VALID", "SAME", "EXPLICIT"});
  Integers paddings = readPaddings(node, format, padding == "EXPLICIT");
  for (auto [axis, size] : llvm::enumerate(inputs)) {
    require(taps[axis] > 0, "a filter cannot have the size 0");
    Window &window = windows.emplace_back(Window{
        .size = taps[axis],
        .stride = steps.strides[axis],
        .dilation = steps.dilations.empty() ? 1 : steps.dilations[axis]});
    outputs.push_back(padding == "SAME"
                          ? padSame(window, size)
                          : padExplicitly(window, size, paddings[2 * axis],
                                          paddings[2 * axis + 1]));
  }
  if (padding == "EXPLICIT")
    checkShape(getOutputShape(imageShape.back()));
}

bool Sliding::leavesGaps() const {
  return llvm::any_of(llvm::zip(windows, inputs, outputs), [](auto axis) {
    auto [window, size, count] = axis;
    return (window.stride - window.size).isNonNegative() &&
           count * window.size != size;
  });
}

Shape Sliding::getSources(Indices positions, Indices taps) const {
  Shape sources;
  for (auto [window, position, tap] : llvm::zip(windows, positions, taps))
    sources.push_back(window.getSource(position, tap));
  return sources;
}

Scalar Sliding::findMaximum(Indices positions, Term term,
                            llvm::function_ref<Index(Indices, Indices)> label,
                            const Index &none) const {
  // A small window takes one comparison for each tap.
  constexpr int64_t maxUnrolledTaps = 9;
  Shape sizes = llvm::map_to_vector<4>(
      windows, [](const Window &window) { return window.size; });
  int64_t count = product(sizes).getConstant().value_or(0);
  if (count > 0 && count <= maxUnrolledTaps) {
    Scalar greatest, first = Scalar(none).as(dtype::int32());
    Scalar hasFirst = Scalar(false).as(dtype::boolean());
    for (int64_t number : llvm::seq(count)) {
      Shape taps = delinearize(number, sizes);
      Shape sources = getSources(positions, taps);
      Scalar inside = Scalar(true).as(dtype::boolean());
      for (auto [window, source, size] : llvm::zip(windows, sources, inputs))
        if (window.low != 0 || window.high != 0)
          inside = inside & inRange(source, size);
      Scalar x = when(inside, [&] { return term(taps, sources); }, 0);
      Scalar wins = number ? inside & ((!hasFirst) | (x > greatest)) : inside;
      first =
          select(wins, Scalar(label(taps, sources)).as(dtype::int32()), first);
      greatest = number ? select(wins, x, greatest) : x;
      hasFirst = hasFirst | inside;
    }
    return first;
  }
  Scalar greatest = reduceTaps(Reduction::Max, positions, term);
  Scalar first =
      reduceTaps(Reduction::Min, positions, [&](Indices taps, Indices sources) {
        return select(equal(term(taps, sources), greatest),
                      Scalar(label(taps, sources)).as(dtype::int32()), none);
      });
  return min(first, none);
}

Scalar firn::raiseToFinite(const Scalar &x) {
  Scalar least = getFiniteIdentity(Reduction::Max, x.getType());
  return select(x > least, x, least);
}

/// One sum for each dimension, so that each guard is tested as far out as it
/// can be.
static Scalar sumCoveringFrom(const Sliding &sliding, Indices positions,
                              const Shape &taps, const Shape &found,
                              Sliding::Term term) {
  size_t axis = taps.size();
  if (axis == sliding.windows.size())
    return term(taps, found);
  const Window &window = sliding.windows[axis];
  Index padded = positions[axis] + window.low, stride = window.stride;
  // Without dilation, every stride-th tap falls on this position.
  Index step = window.dilation == 1 ? stride : Index(1);
  return reduce(Reduction::Sum, ceilDiv(window.size, step), [&](Indices turn) {
    Index tap = floorMod(padded, step) + turn[0] * step;
    Index start = padded - tap * window.dilation;
    Index output = floorDiv(start, stride);
    Scalar covers =
        inRange(output, sliding.outputs[axis]) & equal(output * stride, start);
    if (floorMod(window.size, step) != 0)
      covers = covers & (tap < window.size);
    return when(
        covers,
        [&] {
          return sumCoveringFrom(sliding, positions, join({taps, tap}),
                                 join({found, output}), term);
        },
        Scalar(0));
  });
}

Scalar Sliding::sumCovering(Indices positions, Term term) const {
  return sumCoveringFrom(*this, positions, {}, {}, term);
}

Tensor Sliding::mapImage(Indices channels, Element element) const {
  Shape split, rounded;
  for (auto [window, size] : llvm::zip(windows, inputs)) {
    Index strides = ceilDiv(size, window.stride);
    // A stride may be far longer than the image.
    Index phases = strides == 1 ? size : Index(window.stride);
    split.append({strides, phases});
    rounded.push_back(strides * phases);
  }
  Tensor phased = map(join({batch, split, channels}), [&](Indices at) {
    Shape whole = {at.consume_front()};
    for (const Window &window : windows) {
      whole.push_back(at[0] * window.stride + at[1]);
      at = at.drop_front(2);
    }
    return element(join({whole, at}));
  });
  Index depth = product(channels);
  return slice(reshape(phased, join({batch, rounded, depth})),
               Shape(inputs.size() + 2), join({batch, inputs, depth}));
}
