// The random crops with which image classifiers are trained.

#include "passes/lower/rules/Channels.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/RandomStream.h"
#include "passes/lower/rules/Rounding.h"

namespace firn {

static Numbers readRange(Node &node, llvm::StringRef name, Numbers otherwise,
                         double limit) {
  Numbers range = node.attr<Numbers>(name, otherwise);
  if (range.size() == 2 &&
      llvm::all_of(range, [&](double end) { return end > 0 && end <= limit; }))
    return range;
  refuse("'" + name + "' must be two numbers above 0 and up to " +
         llvm::Twine(int64_t(limit)));
  return otherwise;
}

/// The first version has `min_object_covered` as an attribute.
template <Seeding How> static Tensors sampleCrop(Node &node) {
  Shape image =
      getIndices(expectShape(node.input(0), {3}, "image_size"), "image_size");
  if (TensorBuilder::get().failed())
    return {};
  for (const Index &size : {image[0], image[1]})
    require(inRange(size, INT32_MAX), "an image cannot have the size {}", size);
  Tensor objects = node.input(1, 3);
  checkEqual(objects.getSize(2), 4, "a box has {} coordinates, not {}");
  Tensor areInside = elementwise(
      [](const Scalar &x) { return (x >= 0) & (x <= 1); }, toVector(objects));
  require(reduce(Reduction::Min, areInside, /*axes=*/0, DropDims)(),
          "the coordinates of the boxes must be in [0, 1]");
  Index count = objects.getSize(0) * objects.getSize(1);
  if (!node.attr<bool>("use_image_if_no_bounding_boxes", false))
    require(count > 0, "needs a box, or use_image_if_no_bounding_boxes");
  Scalar covered = node.inputs().size() > 2
                       ? node.input(2, 0)()
                       : toFloat(node.attr<double>("min_object_covered", 0.1F));
  require(covered >= 0, "min_object_covered must not be negative");
  Numbers aspects =
      readRange(node, "aspect_ratio_range", {0.75F, 1.33F}, INT32_MAX);
  Numbers areas = readRange(node, "area_range", {0.05F, 1}, 1);
  int64_t attempts = node.attr<int64_t>("max_attempts", 100);
  if (attempts < 1 || attempts > INT32_MAX)
    refuse("'max_attempts' must be from 1 to 2^31 - 1");
  if (TensorBuilder::get().failed())
    return {};

  Tensor crop = callRuntime(
      "firn_rt_sample_crop",
      {toTensor(getStream(node, How, 3, attempts)), Scalar(image[0]),
       Scalar(image[1]), objects, Scalar(count),
       fromElements({5}, dtype::float32(),
                    {aspects[0], aspects[1], areas[0], areas[1], covered}),
       Scalar(attempts)},
      uninitialized({2, 2}, dtype::int64()))[0];
  Shape begin, size;
  for (int64_t axis : {0, 1}) {
    begin.push_back(toIndex(crop(0, axis)));
    size.push_back(toIndex(crop(1, axis)) - begin.back());
  }
  Tensor box = map({2, 2}, [&](Indices at) {
    return toFloat(crop(at)) /
           toFloat(select(equal(at[1], 0), image[0], image[1]));
  });
  return {fromIndices(join({begin, Index(0)}), node.getOutputType()),
          fromIndices(join({size, Index(-1)}), node.getOutputType()),
          reshape(box, {1, 1, 4})};
}

void addRandomCropsRules(RuleTable &rules) {
#define FIRN_CROP " ~> begin:T, size:T, bboxes:float32"
  rules.add("SampleDistortedBoundingBox", "T, float32" FIRN_CROP,
            sampleCrop<Seeding::Stateful>);
  rules.add("SampleDistortedBoundingBoxV2", "T, float32, float32" FIRN_CROP,
            sampleCrop<Seeding::Stateful>);
  rules.add("StatelessSampleDistortedBoundingBox",
            "T, float32, float32, seed:Tseed" FIRN_CROP,
            sampleCrop<Seeding::Seed>);
#undef FIRN_CROP
}

} // namespace firn
