// Ops that write PNG, JPEG and serialized tensors, and the one that reads such
// a tensor.

#include "passes/lower/RuleTable.h"
#include "passes/lower/RuntimeResults.h"
#include "passes/lower/rules/Text.h"
#include "runtime/images/ImageOptions.h"

namespace firn {

using llvm::StringRef;

static Tensor asWords(Indices numbers) {
  return fromIndices(numbers, dtype::int64());
}

//===----------------------------------------------------------------------===//
// Images
//===----------------------------------------------------------------------===//

/// `shape` is the height, the width and the channels.
static void checkImageSize(Indices shape) {
  require((shape[0] > 0) & (shape[1] > 0) & (product(shape) <= INT32_MAX),
          "cannot encode an image of {} by {} pixels", {shape[0], shape[1]});
}

static Tensor encodePng(Node &node) {
  Tensor images = node.inputOfRankAtLeast(0, 3);
  DType type = images.getType();
  if (!type.isUnsignedInteger(8) && !type.isUnsignedInteger(16))
    refuse("takes uint8 or uint16");
  int64_t level = node.attr<int64_t>("compression", -1);
  if (level < -1 || level > 9)
    refuse("the attribute 'compression' must be from -1 to 9");
  Indices all = images.getShape();
  Indices batch = all.drop_back(3), shape = all.take_back(3);
  checkImageSize(shape);
  require((shape[2] >= 1) & (shape[2] <= 4),
          "a PNG has 1 to 4 channels, not {}", shape[2]);
  return callRuntime("firn_rt_encode_png",
                     {images, asWords(join({product(batch), shape})),
                      Scalar(getElementBytes(type)), Scalar(level)},
                     uninitialized(batch, dtype::string()))[0];
}

static Tensor encodeJpeg(Node &node) {
  Tensor image = node.input(0, 3);
  Index channels = image.getSize(2);
  checkImageSize(image.getShape());
  require(equal(channels, 1) | equal(channels, 3),
          "a JPEG has 1 or 3 channels, not {}", channels);
  if (StringRef format = node.attr<StringRef>("format", ""); !format.empty())
    checkEqual(channels,
               node.choice("format", {"grayscale", "rgb"}) == "rgb" ? 3 : 1,
               "the image has {} channels, but its format has {}");
  Index quality = node.inputs().size() > 1
                      ? toIndex(node.input(1, 0)())
                      : Index(node.attr<int64_t>("quality", 95));
  require((quality >= 0) & (quality <= 100),
          "the quality must be from 0 to 100, not {}", quality);

  rt::JpegOptions options = {
      .isProgressive = node.attr<bool>("progressive", false),
      .isOptimized = node.attr<bool>("optimize_size", false),
      .halvesChroma = node.attr<bool>("chroma_downsampling", true),
      .densityUnit =
          node.choice("density_unit", {"in", "cm"}, "in") == "in" ? 1 : 2,
      .xDensity = node.attr<int64_t>("x_density", 300),
      .yDensity = node.attr<int64_t>("y_density", 300)};
  auto words = std::bit_cast<std::array<int64_t, sizeof options / 8>>(options);
  std::string marker = node.attr<StringRef>("xmp_metadata", "").str();
  if (!marker.empty())
    marker = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + marker;
  return callRuntime("firn_rt_encode_jpeg",
                     {image, asWords(image.getShape()), constantVector(words),
                      Scalar(quality), stringConstant(marker)},
                     uninitialized({}, dtype::string()))[0];
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

static Tensor serializeTensor(Node &node) {
  Tensor x = node.input(0);
  return callRuntime("firn_rt_serialize_tensor",
                     {Scalar(findDTypeCode(x.getType())), Scalar(x.getRank()),
                      asWords(x.getShape()), x},
                     uninitialized({}, dtype::string()))[0];
}

/// Finds the rank that the readers of `value` state. Returns whether all of
/// them only reshape it, and so need none.
static bool findRank(mlir::Value value, std::optional<int64_t> &rank) {
  bool isReshaped = true;
  llvm::SmallVector<mlir::Value> pending = {value};
  while (!pending.empty())
    for (mlir::OpOperand &use : pending.pop_back_val().getUses()) {
      mlir::Operation *reader = use.getOwner();
      StringRef op = reader->getName().stripDialect();
      if (op == "Identity" || op == "Cast")
        pending.push_back(reader->getResult(0));
      else
        isReshaped &= op == "Reshape" && use.getOperandNumber() == 0;
      if (auto shape = reader->getAttrOfType<mlir::DenseI64ArrayAttr>("shape");
          shape && op == "EnsureShape")
        rank = shape.size();
    }
  return isReshaped;
}

static Tensor parseTensor(Node &node) {
  std::optional<int64_t> rank;
  for (mlir::Attribute noted :
       node.attr<llvm::SmallVector<mlir::Attribute>>("_output_shapes", {}))
    if (auto shape = mlir::dyn_cast<mlir::DenseI64ArrayAttr>(noted))
      rank = shape.size();
  if (!findRank(node.getOperation()->getResult(0), rank) && !rank)
    refuse("the rank of its result is not known at compile time",
           "follow it with tf.ensure_shape or tf.reshape");
  Tensor message = node.input(0, 0);
  DType type = node.getOutputType();
  Tensor sizes = callRuntime(
      "firn_rt_measure_tensor",
      {message, Scalar(findDTypeCode(type)), Scalar(rank.value_or(-1))},
      uninitialized(Index(rank.value_or(1)), dtype::int64()))[0];
  Shape shape = checkShape(getIndices(sizes, "the tensor's shape"));
  // Any byte but 0 is true.
  DType stored = isBool(type) ? dtype::unsignedInteger(8) : type;
  return convert(callRuntime("firn_rt_parse_tensor",
                             {message, Scalar(findDTypeCode(type)),
                              Scalar(product(shape))},
                             uninitialized(shape, stored))[0],
                 type);
}

void addEncodersRules(RuleTable &rules) {
  rules.add("EncodePng", "T=uint8 -> string", encodePng);
  rules.add("EncodeJpeg", "uint8 -> string", encodeJpeg);
  rules.add("EncodeJpegVariableQuality", "uint8, int32 -> string", encodeJpeg);
  rules.add("SerializeTensor", "T -> string", serializeTensor);
  rules.add("ParseTensor", "string -> out_type", parseTensor)
      .limit("The graph must state the rank, or reshape the result.");
}

} // namespace firn
