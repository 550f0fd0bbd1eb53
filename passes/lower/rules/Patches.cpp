// The patches of an image, and the morphological dilation over them.

#include "passes/lower/rules/Sliding.h"

namespace firn {

template <int64_t rank> static Tensor extractPatches(Node &node) {
  Format format{rank};
  Tensor image = format.input(node, 0);
  Shape taps(Axes(readSteps(node, format, "ksizes")));
  Sliding::Steps steps{readSteps(node, format, "strides")};
  if (rank == 4)
    steps.dilations = readSteps(node, format, "rates");
  Sliding sliding(node, format, image.getShape(), taps, steps);
  Index depth = image.getSize(-1);
  Shape split = checkShape(join({sliding.batch, sliding.outputs, taps, depth}));
  Tensor patches = map(split, [&](Indices at) {
    Indices spatial = getSpatial(at);
    Shape sources = sliding.getSources(spatial.take_front(taps.size()),
                                       spatial.take_back(taps.size()));
    return loadOr(image, movedTo(at, sources), 0);
  });
  return reshape(patches, sliding.getOutputShape(product(taps) * depth));
}

namespace {
/// A convolution of each channel in the (max, +) algebra.
struct Dilation {
  explicit Dilation(Node &node)
      : image(node.input(0, 4)), filter(node.input(1, 3)),
        tapCounts(removeAt(filter.getShape(), 2)),
        sliding(node, Format{4}, image.getShape(), tapCounts,
                {readSteps(node, Format{4}, "strides"),
                 readSteps(node, Format{4}, "rates")}),
        shape(sliding.getOutputShape(image.getSize(3))) {
    filter = expectShape(filter, join({tapCounts, shape.back()}), "the filter");
  }

  auto getTerms(Indices at) const {
    return [this, at](Indices taps, Indices sources) {
      Scalar sum = image(movedTo(at, sources)) + filter(join({taps, at[3]}));
      // Ties are between sums as the dtype holds them.
      return raiseToFinite({sum.getStoredValue(), sum.getType()});
    };
  }

  /// Adds each element of `gradient` to the element of a tensor shaped like
  /// `like` that `locate` finds from the window and its winning taps.
  Tensor route(const Tensor &gradient, const Tensor &like, Axes ordered,
               llvm::function_ref<Shape(Indices, Indices)> locate) const {
    Tensor dy = expectShape(gradient, shape, "out_backprop");
    Index none = product(tapCounts);
    Tensor winners = map(shape, [&](Indices at) {
      Scalar tap = sliding.findMaximum(
          getSpatial(at), getTerms(at),
          [&](Indices taps, Indices) { return linearize(taps, tapCounts); },
          none);
      return select(tap < none, tap, 0);
    });
    return update(splat(like.getShape(), Scalar(0).as(like.getType())), shape,
                  ordered, [&](Indices at, Destination &out) {
                    Shape place = locate(
                        at, delinearize(toIndex(winners(at)), tapCounts));
                    out.store(place, out.current(place) + dy(at));
                  });
  }

  Tensor image, filter;
  Shape tapCounts;
  Sliding sliding;
  Shape shape;
};
} // namespace

static Tensor dilation2D(Node &node) {
  Dilation dilation(node);
  return map(dilation.shape, [&](Indices at) {
    return raiseToFinite(dilation.sliding.reduceTaps(
        Reduction::Max, getSpatial(at), dilation.getTerms(at)));
  });
}

static Tensor dilation2DBackpropInput(Node &node) {
  Dilation dilation(node);
  return dilation.route(node.input(2), dilation.image, /*ordered=*/{1, 2},
                        [&](Indices at, Indices taps) {
                          // Only the window whose taps all lie outside needs
                          // the bound.
                          Shape sources =
                              dilation.sliding.getSources(getSpatial(at), taps);
                          for (Index &source : sources)
                            source = max(source, Index(0));
                          return movedTo(at, sources);
                        });
}

static Tensor dilation2DBackpropFilter(Node &node) {
  Dilation dilation(node);
  return dilation.route(
      node.input(2), dilation.filter, /*ordered=*/{0, 1, 2},
      [](Indices at, Indices taps) { return join({taps, at[3]}); });
}

void addPatchesRules(RuleTable &rules) {
  rules.add("ExtractImagePatches", "T -> T", extractPatches<4>);
  rules.add("ExtractVolumePatches", "T -> T", extractPatches<5>);
  rules.add("Dilation2D", "T, T -> T", dilation2D);
  rules.add("Dilation2DBackpropInput", "T, T, T -> T", dilation2DBackpropInput);
  rules.add("Dilation2DBackpropFilter", "T, T, T -> T",
            dilation2DBackpropFilter);
}

} // namespace firn
