// Colour spaces and colour adjustments.

#include "passes/lower/rules/Channels.h"

namespace firn {

using Color = std::array<Scalar, 3>;

static Tensor mapColors(const Tensor &image,
                        llvm::function_ref<Color(const Color &)> function) {
  checkEqual(image.getSize(-1), 3, "the image has {} channels, and needs {}");
  if (TensorBuilder::get().failed())
    return image;
  Index count = product(Indices(image.getShape()).drop_back());
  Tensor pixels = reshape(image, {count, 3});
  Tensor result =
      update(uninitialized({count, 3}, image.getType()), count, {},
             [&](Indices at, Destination &out) {
               Color color = function(
                   {pixels(at[0], 0), pixels(at[0], 1), pixels(at[0], 2)});
               for (auto [channel, value] : llvm::enumerate(color))
                 out.store({at[0], channel}, value);
             });
  return reshape(result, image.getShape());
}

namespace {
/// A colour as its hue, in turns, its greatest channel and their spread.
struct Chroma {
  static Chroma fromRGB(const Color &color) {
    auto [r, g, b] = color;
    Scalar value = max(max(r, g), b), range = value - min(min(r, g), b);
    Scalar unit = 1 / expectFloat(range) * (1.0 / 6);
    Scalar hue = select(equal(r, value), unit * (g - b),
                        select(equal(g, value), unit * (b - r) + 2.0 / 6,
                               unit * (r - g) + 4.0 / 6));
    hue = select(range > 0, hue, 0);
    return {select(hue < 0, hue + 1, hue), value, range};
  }

  Color toRGB() const {
    auto channel = [&](const Scalar &share) {
      return value - range * (1 - clamp(share, 0, 1));
    };
    Scalar sector = hue * 6;
    return {channel(abs(sector - 3) - 1), channel(2 - abs(sector - 2)),
            channel(2 - abs(sector - 4))};
  }

  Scalar getSaturation() const { return select(value > 0, range / value, 0); }

  Scalar hue, value, range;
};
} // namespace

static Tensor rgbToHSV(Node &node) {
  return mapColors(node.inputOfRankAtLeast(0, 1), [](const Color &rgb) {
    Chroma chroma = Chroma::fromRGB(rgb);
    return Color{chroma.hue, chroma.getSaturation(), chroma.value};
  });
}

static Tensor hsvToRGB(Node &node) {
  return mapColors(node.inputOfRankAtLeast(0, 1), [](const Color &hsv) {
    return Chroma{hsv[0], hsv[2], hsv[1] * hsv[2]}.toRGB();
  });
}

static Scalar getAmount(Node &node) {
  return convert(node.input(1, 0).at(0), node.getOutputType());
}

static Tensor adjustHue(Node &node) {
  Scalar delta = getAmount(node);
  return mapColors(node.inputOfRankAtLeast(0, 3), [&](const Color &rgb) {
    Chroma chroma = Chroma::fromRGB(rgb);
    Scalar turns = chroma.hue + delta;
    chroma.hue = turns - floor(turns);
    return chroma.toRGB();
  });
}

static Tensor adjustSaturation(Node &node) {
  Scalar scale = getAmount(node);
  return mapColors(node.inputOfRankAtLeast(0, 3), [&](const Color &rgb) {
    Chroma chroma = Chroma::fromRGB(rgb);
    chroma.range = clamp(chroma.getSaturation() * scale, 0, 1) * chroma.value;
    return chroma.toRGB();
  });
}

static Tensor adjustContrast(Node &node) {
  Tensor image = convert(node.inputOfRankAtLeast(0, 3), dtype::float32());
  Tensor mean = reduceMean(image, /*axes=*/{-3, -2}, KeepDims);
  return convert((image - mean) * node.input(1, 0).at(0) + mean,
                 node.getOutputType());
}

void addColorsRules(RuleTable &rules) {
  rules.add("RGBToHSV", "T -> T", rgbToHSV);
  rules.add("HSVToRGB", "T -> T", hsvToRGB);
  rules.add("AdjustHue", "T, float32 -> T", adjustHue);
  rules.add("AdjustSaturation", "T, float32 -> T", adjustSaturation);
  rules.add("AdjustContrastv2", "T, float32 -> T", adjustContrast);
}

} // namespace firn
