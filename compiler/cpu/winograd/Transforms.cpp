// A line is ordered as the points are: 0, p, -p, q, -q, ..., infinity. Opposite
// points share the even and the odd part of each polynomial.

#include "compiler/cpu/winograd/Transforms.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

namespace {
struct Points {
  SmallVector<double, 3> positive;
  double errorGrowth;
};
} // namespace

/// For patches of 4, 6 and 8. Among multiples of 1/16, these points keep the
/// norms of the transforms, and so the error, within 2% of the least for 3
/// taps.
static Points getPoints(WinogradAxis axis) {
  const Points table[] = {{{1}, 1.3}, {{0.625, 1.5}, 2.2}, {{0.5, 1, 2}, 4.5}};
  return table[axis.getPatch() / 2 - 2];
}

double WinogradAxis::getErrorGrowth() const {
  return taps == 1 ? 1 : getPoints(*this).errorGrowth;
}

SmallVector<WinogradAxis> cpu::getWinogradAxes(int64_t taps) {
  if (taps == 1)
    return {{1, 1}};
  SmallVector<WinogradAxis> axes;
  for (int64_t patch : {4, 6, 8})
    if (patch > taps)
      axes.push_back({patch - taps + 1, taps});
  return axes;
}

/// Lets a product and the sum that it goes into be one instruction.
static Scalar allowFusing(const Scalar &x) {
  auto op = x.getValue().getDefiningOp<arith::ArithFastMathInterface>();
  op->setAttr(op.getFastMathAttrName(),
              arith::FastMathFlagsAttr::get(op.getContext(),
                                            arith::FastMathFlags::contract));
  return x;
}

/// sum + factor * x
static Scalar addMultiple(const Scalar &sum, double factor, const Scalar &x) {
  if (std::abs(factor) == 1)
    return factor > 0 ? sum + x : sum - x;
  return allowFusing(sum + allowFusing(x * factor));
}

/// The polynomial whose roots are the squares of the points but `skipped`, with
/// every other element of `line` in place of the powers.
static Scalar applyRoots(ArrayRef<double> points, double skipped,
                         ArrayRef<Scalar> line) {
  SmallVector<double> coefficients{1};
  for (double point : points) {
    if (point == skipped)
      continue;
    coefficients.insert(coefficients.begin(), 0);
    for (size_t power : llvm::seq(coefficients.size() - 1))
      coefficients[power] -= point * point * coefficients[power + 1];
  }
  size_t degree = coefficients.size() - 1;
  Scalar sum = line[2 * degree];
  for (size_t power : llvm::seq(degree))
    sum = addMultiple(sum, coefficients[power], line[2 * power]);
  return sum;
}

static Box transformInputLine(WinogradAxis axis, ArrayRef<Scalar> d) {
  Points points = getPoints(axis);
  Box line{applyRoots(points.positive, 0, d)};
  for (double point : points.positive) {
    Scalar even = applyRoots(points.positive, point, d.drop_front(2));
    Scalar odd = applyRoots(points.positive, point, d.drop_front(1));
    line.append(
        {addMultiple(even, point, odd), addMultiple(even, -point, odd)});
  }
  line.push_back(applyRoots(points.positive, 0, d.drop_front(1)));
  return line;
}

static Box transformFilterLine(WinogradAxis axis, ArrayRef<Scalar> g) {
  SmallVector<double> points{0};
  for (double point : getPoints(axis).positive)
    points.append({point, -point});
  Box line;
  for (double point : points) {
    Scalar value = g.back();
    for (const Scalar &tap : llvm::reverse(g.drop_back()))
      value = value * point + tap;
    double divisor = 1;
    for (double other : points)
      divisor *= other == point ? 1 : point - other;
    line.push_back(value * (1 / divisor));
  }
  line.push_back(g.back());
  return line;
}

static Box transformOutputLine(WinogradAxis axis, ArrayRef<Scalar> m) {
  Points points = getPoints(axis);
  std::array<Box, 2> parts;
  for (size_t pair : llvm::seq(points.positive.size())) {
    parts[0].push_back(m[1 + 2 * pair] + m[2 + 2 * pair]);
    parts[1].push_back(m[1 + 2 * pair] - m[2 + 2 * pair]);
  }
  Box line;
  for (int64_t power : llvm::seq(axis.tile)) {
    std::optional<Scalar> sum;
    if (power == 0 || power == axis.tile - 1)
      sum = power == 0 ? m.front() : m.back();
    for (auto [point, part] : llvm::zip(points.positive, parts[power % 2])) {
      double factor = std::pow(point, power);
      sum = sum ? addMultiple(*sum, factor, part) : allowFusing(part * factor);
    }
    line.push_back(*sum);
  }
  return line;
}

/// Transforms the lines of the last axis and makes that the first, once for
/// each axis. `getLength` gives the length of a line before.
static Box transform(WinogradAxes axes, Box box,
                     function_ref<int64_t(WinogradAxis)> getLength,
                     Box (*transformLine)(WinogradAxis, ArrayRef<Scalar>)) {
  for (WinogradAxis axis : llvm::reverse(axes)) {
    if (axis.taps == 1)
      continue;
    std::vector<Box> lines;
    for (ArrayRef<Scalar> rest = box; !rest.empty();
         rest = rest.drop_front(getLength(axis)))
      lines.push_back(transformLine(axis, rest.take_front(getLength(axis))));
    box.clear();
    for (size_t place : llvm::seq(lines[0].size()))
      for (const Box &line : lines)
        box.push_back(line[place]);
  }
  return box;
}

static int64_t getPatch(WinogradAxis axis) { return axis.getPatch(); }

Box cpu::transformFilter(WinogradAxes axes, Box taps) {
  return transform(
      axes, std::move(taps), [](WinogradAxis axis) { return axis.taps; },
      transformFilterLine);
}

Box cpu::transformInput(WinogradAxes axes, Box patch) {
  return transform(axes, std::move(patch), getPatch, transformInputLine);
}

Box cpu::transformOutput(WinogradAxes axes, Box products) {
  return transform(axes, std::move(products), getPatch, transformOutputLine);
}
