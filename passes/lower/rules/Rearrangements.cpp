// Transposes, repetitions, reversals and rotations.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/SizeChoices.h"

namespace firn {

/// A vector with an element for each axis of input 0.
static Shape getPerAxis(Node &node, llvm::StringRef what) {
  Tensor x = node.input(0), values = node.input(1, 1);
  checkEqual(values.getSize(0), x.getRank(),
             (what + " has {} elements for a tensor of rank {}").str());
  return llvm::map_to_vector<4>(llvm::seq(x.getRank()), [&](int64_t axis) {
    return toIndex(values(axis));
  });
}

/// How often `axis` is among `axes`.
static Index countAxis(Indices axes, int64_t axis) {
  Index count = 0;
  for (const Index &other : axes)
    count += choose(equal(other, axis), 1, 0);
  return count;
}

static Tensor permuteAxes(Node &node) {
  Tensor x = node.input(0);
  Shape axes = getPerAxis(node, "perm");
  Integers known;
  for (Index &axis : axes) {
    axis = checkAxis(axis, x.getRank());
    if (std::optional<int64_t> constant = axis.getConstant())
      known.push_back(*constant);
  }
  if (known.size() == axes.size())
    return transpose(x, known);

  Shape inputStrides, shape, strides;
  for (int64_t axis : llvm::seq(x.getRank())) {
    require(countAxis(axes, axis) > 0, "perm lacks axis {}", Index(axis));
    inputStrides.push_back(product(Indices(x.getShape()).drop_front(axis + 1)));
  }
  for (const Index &axis : axes) {
    shape.push_back(pick(x.getShape(), axis));
    strides.push_back(pick(inputStrides, axis));
  }
  return map(shape, [&](Indices at) {
    Index offset = 0;
    for (auto [index, stride] : llvm::zip(at, strides))
      offset += index * stride;
    return x.at(offset);
  });
}

static Tensor invertPermutation(Node &node) {
  Tensor x = node.input(0, 1);
  Index size = x.getSize(0);
  Tensor unset = splat(size, Scalar(-1).as(x.getType()));
  return update(unset, size, /*ordered=*/0, [&](Indices at, Destination &out) {
    Index place = toIndex(x(at));
    require(inRange(place, size), "{} is not in [0, {})", {place, size});
    out.onlyIf(inRange(place, size), [&] {
      require(out.current(place) < 0, "{} is duplicated", place);
      out.store(place, at[0]);
    });
  });
}

namespace {
/// A tiled tensor with each repeated axis split into (copy, position).
struct Tiling {
  Tiling(Indices tile, Indices multiples) {
    for (auto [size, copies] : llvm::zip(tile, multiples)) {
      if (copies != 1) {
        copyAxes.push_back(std::ssize(split));
        split.push_back(copies);
      }
      split.push_back(size);
      whole.push_back(copies * size);
    }
  }

  Shape split, whole;
  Integers copyAxes;
};
} // namespace

static Tensor tile(Node &node) {
  Tensor x = node.input(0);
  Shape multiples = checkShape(getPerAxis(node, "multiples"));
  Tiling tiling(x.getShape(), multiples);
  if (tiling.copyAxes.empty())
    return x;
  Shape once = checkShape(tiling.split);
  for (int64_t axis : tiling.copyAxes)
    once[axis] = 1;
  return reshape(broadcastTo(reshape(x, once), tiling.split), tiling.whole);
}

static Tensor tileGrad(Node &node) {
  Tensor dy = node.input(0);
  Shape multiples = getPerAxis(node, "multiples"), shape;
  for (auto [size, copies] : llvm::zip(dy.getShape(), multiples)) {
    Index given = std::exchange(copies, max(copies, Index(1)));
    shape.push_back(floorDiv(size, copies));
    require((given > 0) & equal(shape.back() * copies, size),
            "a size of {} is not made of {} copies", {size, given});
  }
  Tiling tiling(shape, multiples);
  return reduceSum(reshape(dy, tiling.split), tiling.copyAxes, DropDims);
}

/// Reverses each axis whose entry in `flags` is 1.
static Tensor reverse(const Tensor &x, Indices flags) {
  return map(x.getShape(), [&](Indices at) {
    Shape source(at);
    for (auto [index, size, flag] : llvm::zip(source, x.getShape(), flags))
      index += flag * (size - 1 - 2 * index);
    return x(source);
  });
}

static Shape getAxes(const Tensor &axes, int64_t rank) {
  return llvm::map_to_vector<4>(
      getIndices(axes, "the axes"),
      [&](const Index &axis) { return checkAxis(axis, rank); });
}

static Tensor reverseAxes(Node &node) {
  Tensor x = node.input(0);
  if (x.getRank() == 0)
    return x;
  Shape axes = getAxes(node.input(1, 1), x.getRank()), flags;
  for (int64_t axis : llvm::seq(x.getRank())) {
    flags.push_back(countAxis(axes, axis));
    require(flags.back() <= 1, "axis {} is given more than once", Index(axis));
  }
  return reverse(x, flags);
}

static Tensor reverseSequence(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 2), lengths = node.input(1, 1);
  int64_t time = x.getAxis(node.attr<int64_t>("seq_dim"));
  int64_t batch = x.getAxis(node.attr<int64_t>("batch_dim", 0));
  if (time == batch)
    refuse("seq_dim and batch_dim must differ");
  checkEqual(lengths.getSize(0), x.getSize(batch),
             "has {} lengths for a batch of {}");
  Index steps = x.getSize(time);
  Tensor checked = map(lengths.getShape(), [&](Indices at) {
    Index length = toIndex(lengths(at));
    require(inRange(length, steps + 1), "the length {} is not in [0, {}]",
            {length, steps});
    return min(max(length, Index(0)), steps);
  });
  return map(x.getShape(), [&](Indices at) {
    Index length = toIndex(checked(at[batch]));
    const Index &step = at[time];
    return x(
        replaceAt(at, time, choose(step < length, length - 1 - step, step)));
  });
}

/// Moves `x` by `distances`, which are not 0 on `axes` alone. The two parts of
/// each such axis swap places, so every combination of parts is a plain copy.
static Tensor rotate(const Tensor &x, Axes axes, Indices distances) {
  Tensor result = uninitialized(x.getShape(), x.getType());
  for (unsigned parts : llvm::seq(1U << axes.size())) {
    Shape from(x.getRank()), to = from, box = x.getShape();
    for (auto [bit, axis] : llvm::enumerate(axes)) {
      Index moved = distances[axis], kept = max(box[axis] - moved, Index(0));
      bool wraps = parts >> bit & 1;
      from[axis] = wraps ? kept : 0;
      to[axis] = wraps ? 0 : moved;
      box[axis] = wraps ? moved : kept;
    }
    Tensor part = slice(x, from, box);
    result = update(result, box, {}, [&](Indices at, Destination &out) {
      Shape target(at);
      for (auto [index, first] : llvm::zip(target, to))
        index += first;
      out.store(target, part(at));
    });
  }
  return result;
}

static Tensor roll(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 1);
  Shape shifts = getIndices(node.input(1), "shift");
  Shape axes = getAxes(node.input(2), x.getRank()), distances;
  if (shifts.size() != axes.size())
    refuse("shift and axis must have the same size");
  Integers moving;
  for (auto [axis, size] : llvm::enumerate(x.getShape())) {
    Index total = 0;
    for (auto [shift, other] : llvm::zip(shifts, axes))
      total += choose(equal(other, axis), shift, 0);
    distances.push_back(max(floorMod(total, max(size, Index(1))), Index(0)));
    if (distances.back() != 0)
      moving.push_back(axis);
  }
  // The number of copies doubles with each axis.
  constexpr size_t axesPerPass = 3;
  for (size_t next = 0; next < moving.size(); next += axesPerPass)
    x = rotate(x, Axes(moving).drop_front(next).take_front(axesPerPass),
               distances);
  return x;
}

void addRearrangementsRules(RuleTable &rules) {
  rules.add("Transpose", "T, Tperm=int32 -> T", permuteAxes).withStrings();
  rules.add("InvertPermutation", "T -> T=int32", invertPermutation);
  rules.add("Tile", "T, Tmultiples=int32 -> T", tile).withStrings();
  rules.add("TileGrad", "T, int32 -> T", tileGrad);
  rules
      .add("Reverse", "T, bool -> T",
           [](Node &node) {
             return reverse(node.input(0), getPerAxis(node, "dims"));
           })
      .withStrings();
  rules.add("ReverseV2", "T, Tidx=int32 -> T", reverseAxes).withStrings();
  rules.add("ReverseSequence", "T, Tlen=int64 -> T", reverseSequence)
      .withStrings();
  rules.add("Roll", "T, Tshift, Taxis -> T", roll).withStrings();
}

} // namespace firn
