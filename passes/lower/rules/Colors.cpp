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

/// Unlike `min` and `max`, these give `a` if either operand is NaN.
static Scalar lesser(const Scalar &a, const Scalar &b) {
  return select(b < a, b, a);
}
static Scalar greater(const Scalar &a, const Scalar &b) {
  return select(a < b, b, a);
}

/// `value` is the greatest channel, and `least` the least. Hue is in turns.
static Color toHSV(const Color &rgb, const Scalar &least, const Scalar &value) {
  auto [r, g, b] = rgb;
  Scalar range = value - least, unit = 1 / expectFloat(range) * (1.0 / 6);
  Scalar hue = select(equal(r, value), unit * (g - b),
                      select(equal(g, value), unit * (b - r) + 2.0 / 6,
                             unit * (r - g) + 4.0 / 6));
  hue = select(range > 0, hue, 0);
  return {select(hue < 0, hue + 1, hue), select(value > 0, range / value, 0),
          value};
}

/// `getChannel` takes a number that, if it lies in [0, 1], says where between
/// the least and the greatest channel its own lies.
static Color fromHue(const Scalar &hue,
                     llvm::function_ref<Scalar(const Scalar &)> getChannel) {
  Scalar sector = hue * 6;
  return {getChannel(abs(sector - 3) - 1), getChannel(2 - abs(sector - 2)),
          getChannel(2 - abs(sector - 4))};
}

static Tensor rgbToHSV(Node &node) {
  return mapColors(node.inputOfRankAtLeast(0, 1), [](const Color &rgb) {
    auto [r, g, b] = rgb;
    return toHSV(rgb, lesser(b, lesser(g, r)), greater(b, greater(g, r)));
  });
}

static Tensor hsvToRGB(Node &node) {
  return mapColors(node.inputOfRankAtLeast(0, 1), [](const Color &hsv) {
    return fromHue(hsv[0], [&](const Scalar &share) {
      return (1 - hsv[1] + hsv[1] * lesser(greater(share, 0), 1)) * hsv[2];
    });
  });
}

static Scalar getAmount(Node &node) {
  return convert(node.input(1, 0).at(0), node.getOutputType());
}

/// The least and the greatest channel keep their values, and may change places.
/// Hue is in sixths of a turn, in each of which the middle one rises or falls.
static Color turnHue(const Color &rgb, const Scalar &sixths) {
  auto [r, g, b] = rgb;
  Scalar isGreener = r < g;
  Scalar low = select(isGreener, r, g), high = select(isGreener, g, r);
  Scalar isBelow = b<low, isAbove = b> high;
  Scalar middle = select(isBelow, low, select(isAbove, high, b));
  low = select(isBelow, b, low);
  high = select(isAbove, b, high);

  Scalar share = (middle - low) / expectFloat(high - low);
  Scalar hue = select(isBelow, share, select(isAbove, 4 + share, 6 - share));
  // Exchanging red and green mirrors the circle.
  hue = select(isGreener, 2 - hue, hue);
  hue = select(equal(low, high), 0, hue) + sixths;

  Scalar whole = floor(hue), rest = hue - whole;
  Scalar sector = whole - 6 * floor((whole + 0.5) * (1.0 / 6));
  auto isIn = [&](int one, int other) {
    return equal(sector, one) | equal(sector, other);
  };
  Scalar isRising = isIn(0, 2) | equal(sector, 4);
  middle = low + select(isRising, rest, 1 - rest) * (high - low);
  return {select(isIn(1, 4), middle, select(isIn(2, 3), low, high)),
          select(isIn(0, 3), middle, select(isIn(1, 2), high, low)),
          select(isIn(0, 1), low, select(isIn(3, 4), high, middle))};
}

static Tensor adjustHue(Node &node) {
  Scalar sixths = getAmount(node) * 6;
  return mapColors(node.inputOfRankAtLeast(0, 3),
                   [&](const Color &rgb) { return turnHue(rgb, sixths); });
}

static Tensor adjustSaturation(Node &node) {
  Scalar scale = getAmount(node);
  return mapColors(node.inputOfRankAtLeast(0, 3), [&](const Color &rgb) {
    auto [r, g, b] = rgb;
    Color hsv = toHSV(rgb, lesser(r, lesser(g, b)), greater(r, greater(g, b)));
    // NaN becomes 0.
    auto limit = [](const Scalar &x) { return lesser(greater(0, x), 1); };
    Scalar range = limit(hsv[1] * scale) * hsv[2];
    return fromHue(hsv[0], [&](const Scalar &share) {
      return hsv[2] - range + range * limit(share);
    });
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
