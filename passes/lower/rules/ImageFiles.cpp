// Ops that decode JPEG, PNG, GIF and BMP. Whatever its name, each takes all of
// those formats.

#include "passes/lower/RuleTable.h"
#include "passes/lower/RuntimeResults.h"
#include "runtime/images/ImageOptions.h"

namespace firn {

using rt::ImageOptions;

static int64_t getChannels(Node &node) {
  int64_t channels = node.attr<int64_t>("channels", 0);
  if (llvm::is_contained({0, 1, 3, 4}, channels))
    return channels;
  refuse("the attribute 'channels' must be 0, 1, 3 or 4");
  return 0;
}

/// Only a PNG has samples of 16 bits. Others are scaled to the dtype's range.
static Tensor convertSamples(const Tensor &bytes, const Index &sampleBytes,
                             Indices shape, DType type) {
  if (type.isUnsignedInteger(8))
    return reshape(bytes, shape);
  DType wide = dtype::unsignedInteger(16);
  if (type != wide && !type.isF32())
    refuse("can give uint8, uint16 or float32");
  return map(shape, [&](Indices at) {
    Index first = linearize(at, shape) * sampleBytes;
    Scalar isDeep = equal(sampleBytes, Index(2));
    Scalar high = convert(bytes(first + sampleBytes - 1), wide);
    Scalar sample = high << 8 | select(isDeep, convert(bytes(first), wide), 0);
    if (!type.isF32())
      return sample;
    return select(isDeep, convert(sample, type) * (1.0 / 65535),
                  convert(high, type) * (1.0 / 255));
  });
}

/// `window` is the crop's top, left, height and width, if there is one.
static Tensor decode(Node &node, ImageOptions options, Indices window = {}) {
  DType type = node.getOutputType();
  options.isDeep = !type.isUnsignedInteger(8);
  options.isCropped = !window.empty();
  auto words = std::bit_cast<std::array<int64_t, sizeof options / 8>>(options);
  Shape numbers(words.begin(), words.end());
  llvm::copy(window, numbers.end() - window.size());

  auto results = callRuntimeForVectors(
      "firn_rt_decode_image",
      {node.input(0, 0), fromIndices(numbers, dtype::int64())},
      {uninitialized(Index(4), dtype::int64()),
       uninitialized({}, dtype::int64())},
      dtype::unsignedInteger(8));
  Shape shape;
  for (int64_t axis : llvm::seq(4))
    shape.push_back(max(toIndex(results[0](axis)), Index(0)));
  if (options.channels)
    shape[3] = options.channels;
  if (!window.empty())
    for (int64_t axis : {1, 2})
      shape[axis] = max(window[axis + 1], Index(0));
  if (options.frames != ImageOptions::All)
    shape.erase(shape.begin());
  return convertSamples(results[2], toIndex(results[1]()), shape, type);
}

static Tensor decodeStill(Node &node) {
  return decode(node, {.channels = getChannels(node)});
}

static Tensor decodeJpeg(Node &node) {
  // A recovered image is always complete, with grey for what was missing.
  node.ignore({"acceptable_fraction"});
  llvm::StringRef method = node.attr<llvm::StringRef>("dct_method", "");
  if (!method.empty())
    node.choice("dct_method", {"INTEGER_FAST", "INTEGER_ACCURATE"});
  ImageOptions options = {.channels = getChannels(node),
                          .ratio = node.attr<int64_t>("ratio", 1),
                          .isFancy = node.attr<bool>("fancy_upscaling", true),
                          .isAccurate = method == "INTEGER_ACCURATE",
                          .acceptsTruncated =
                              node.attr<bool>("try_recover_truncated", false)};
  if (!llvm::is_contained({1, 2, 4, 8}, options.ratio))
    refuse("the attribute 'ratio' must be 1, 2, 4 or 8");
  Shape window;
  if (node.inputs().size() == 2) {
    Tensor given = node.input(1, 1);
    checkEqual(given.getSize(0), 4, "the crop window has {} numbers, not {}");
    if (TensorBuilder::get().failed())
      return {};
    window = getIndices(reshape(given, Index(4)), "the crop window");
  }
  return decode(node, options, window);
}

static Tensor decodeImage(Node &node) {
  return decode(node, {.channels = getChannels(node),
                       .frames = node.attr<bool>("expand_animations", true)
                                     ? ImageOptions::ByFormat
                                     : ImageOptions::First});
}

/// Whether the frames of a GIF are the result of a branch, in a graph that also
/// decodes BMP. That is how `decode_image` was built before it became an op.
static bool meetsStillImage(mlir::Operation *op) {
  auto isAnyOf = [](mlir::Operation *any, llvm::ArrayRef<llvm::StringRef> ops) {
    return llvm::is_contained(ops, any->getName().stripDialect());
  };
  do
    op = op->hasOneUse() ? *op->user_begin() : nullptr;
  while (op && isAnyOf(op, {"Identity", "Cast", "Mul"}));
  if (!op || !op->hasTrait<mlir::OpTrait::IsTerminator>() ||
      !TensorBuilder::get().isInRegion())
    return false;
  mlir::Operation *root = TensorBuilder::get().getBlock()->getParentOp();
  while (root->getParentOp())
    root = root->getParentOp();
  bool hasBmp = false;
  root->walk(
      [&](mlir::Operation *any) { hasBmp |= isAnyOf(any, {"DecodeBmp"}); });
  return hasBmp;
}

static Tensor decodeGif(Node &node) {
  return decode(node, {.channels = 3,
                       .frames = meetsStillImage(node.getOperation())
                                     ? ImageOptions::ByFormat
                                     : ImageOptions::All});
}

static Tensor measureJpeg(Node &node) {
  Tensor shape = callRuntime("firn_rt_measure_jpeg", {node.input(0, 0)},
                             uninitialized(Index(4), dtype::int64()))[0];
  return convert(sliceAxis(shape, 0, 1, 3), node.getOutputType());
}

void addImageFilesRules(RuleTable &rules) {
  rules.add("DecodeBmp", "string -> uint8", decodeStill);
  rules.add("DecodePng", "string -> dtype=uint8", decodeStill);
  rules.add("DecodeGif", "string -> uint8", decodeGif)
      .limit("Fails when it runs if the other branch gives a still image.");
  rules.add("DecodeJpeg", "string -> uint8", decodeJpeg);
  rules.add("DecodeAndCropJpeg", "string, int32 -> uint8", decodeJpeg);
  rules.add("DecodeImage", "string -> dtype=uint8", decodeImage)
      .limit("Does not decode WebP. A GIF needs expand_animations=False.");
  rules.add("ExtractJpegShape", "string -> output_type=int32", measureJpeg);
}

} // namespace firn
