// Diagonals and bands of matrices.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/CheckedIndices.h"

namespace firn {

namespace {
/// The diagonals from `low` to `high`, where 0 is the main one and those above
/// it are positive. Packed, they are the rows of a matrix, the highest first; a
/// single diagonal is a vector.
struct Band {
  /// The main diagonal.
  Band() = default;
  /// The diagonals that the input `k` names.
  Band(const Tensor &k, llvm::StringRef alignment);

  int64_t getPackedRank() const { return low == high ? 1 : 2; }
  Index getLongest(const Index &rows, const Index &columns) const {
    return min(rows + std::min<int64_t>(high, 0),
               columns - std::max<int64_t>(low, 0));
  }
  /// Checks that the band lies in matrices of this shape.
  Shape getPackedShape(Indices matrices) const;
  /// How far a diagonal is moved right in its packed row.
  Index getShift(const Index &diagonal, Indices matrices) const;
  /// Matrices that hold the band, and `outside(at)` elsewhere.
  Tensor unpack(const Tensor &packed, Indices matrices, Element outside) const;

  int64_t low = 0, high = 0;
  bool upperAlignsRight = false, lowerAlignsRight = false;
};
} // namespace

Band::Band(const Tensor &k, llvm::StringRef alignment)
    : upperAlignsRight(alignment.starts_with("RIGHT")),
      lowerAlignsRight(alignment.ends_with("RIGHT")) {
  Integers ends = getIntegers(k, "k");
  if (k.getRank() > 1 || ends.empty() || ends.size() > 2 ||
      ends.front() > ends.back()) {
    refuse("k must be one diagonal, or a lower and an upper one, not " +
           describe(Shape(ends.begin(), ends.end())));
    return;
  }
  low = ends.front();
  high = ends.back();
}

Shape Band::getPackedShape(Indices matrices) const {
  Index rows = matrices.end()[-2], columns = matrices.back();
  for (int64_t diagonal : {low, high})
    if (diagonal != 0)
      require((-rows < diagonal) & (columns > diagonal),
              "diagonal {} is outside a matrix of {} rows and {} columns",
              {diagonal, rows, columns});
  Shape shape(matrices.drop_back(2));
  if (low != high)
    shape.push_back(high - low + 1);
  shape.push_back(max(getLongest(rows, columns), Index(0)));
  return shape;
}

Index Band::getShift(const Index &diagonal, Indices matrices) const {
  if (low == high)
    return 0;
  const Index &rows = matrices.end()[-2], &columns = matrices.back();
  // On the other side of the main diagonal, each of these is the longest.
  Index longest = getLongest(rows, columns);
  Index upper = min(longest, columns - max(diagonal, Index(0)));
  Index lower = min(longest, rows + min(diagonal, Index(0)));
  return (longest - upper) * upperAlignsRight +
         (longest - lower) * lowerAlignsRight;
}

Tensor Band::unpack(const Tensor &packed, Indices matrices,
                    Element outside) const {
  return map(matrices, [&](Indices at) {
    Index row = at.end()[-2], column = at.back(), diagonal = column - row;
    return when(
        inRange(diagonal - low, high - low + 1),
        [&] {
          Shape source(at.drop_back(2));
          if (low == high)
            source.push_back(row + std::min<int64_t>(low, 0));
          else
            source.append({high - diagonal,
                           min(row, column) + getShift(diagonal, matrices)});
          return packed(source);
        },
        [&] { return outside(at); });
  });
}

/// Version 1 has only the main diagonal, and version 2 no choice of alignment.
static Band getBand(Node &node, int version, unsigned input) {
  if (version == 1)
    return {};
  if (version == 2)
    return {node.input(input), "LEFT_LEFT"};
  return {node.input(input),
          node.choice("align",
                      {"LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"},
                      "RIGHT_LEFT")};
}

static Scalar getPadding(Node &node, int version, unsigned input) {
  return version == 1 ? Scalar(0) : getScalar(node.input(input), "the padding");
}

template <int Version> static Tensor matrixDiag(Node &node) {
  Band band = getBand(node, Version, 1);
  Tensor packed = node.inputOfRankAtLeast(0, band.getPackedRank());
  Index leastRows = packed.getSize(-1) - std::min<int64_t>(band.high, 0);
  Index leastColumns = packed.getSize(-1) + std::max<int64_t>(band.low, 0);
  Index rows = leastRows, columns = leastColumns;
  if (Version > 1) {
    Index givenRows = toIndex(getScalar(node.input(2), "num_rows"));
    Index givenColumns = toIndex(getScalar(node.input(3), "num_cols"));
    // A size of -1 is the least that fits; two of them make a square.
    auto resolve = [&](const Index &given, const Index &least) {
      Scalar square = equal(givenRows, -1) & equal(givenColumns, -1);
      return toIndex(select(square, max(leastRows, leastColumns),
                            select(equal(given, -1), least, given)));
    };
    rows = resolve(givenRows, leastRows);
    columns = resolve(givenColumns, leastColumns);
    require(equal(band.getLongest(rows, columns), packed.getSize(-1)),
            "diagonals of length {} do not fit a matrix of {} rows and {} "
            "columns",
            {packed.getSize(-1), rows, columns});
  }
  if (band.low != band.high)
    checkEqual(packed.getSize(-2), band.high - band.low + 1,
               "the input holds {} diagonals, but k names {}");
  Scalar padding = getPadding(node, Version, 4);
  Indices batch = Indices(packed.getShape()).drop_back(band.getPackedRank());
  return band.unpack(packed, checkShape(join({batch, rows, columns})),
                     [&](Indices) { return padding; });
}

template <int Version> static Tensor matrixSetDiag(Node &node) {
  Band band = getBand(node, Version, 2);
  Tensor x = node.inputOfRankAtLeast(0, 2), packed = node.input(1);
  checkSameShape(packed.getShape(), band.getPackedShape(x.getShape()),
                 "the diagonals");
  return band.unpack(packed, x.getShape(), [&](Indices at) { return x(at); });
}

template <int Version> static Tensor matrixDiagPart(Node &node) {
  Band band = getBand(node, Version, 1);
  Tensor x = node.inputOfRankAtLeast(0, 2);
  Scalar padding = getPadding(node, Version, 2);
  return map(band.getPackedShape(x.getShape()), [&](Indices at) {
    bool isSingle = band.low == band.high;
    Index diagonal = band.high - (isSingle ? Index(0) : at.end()[-2]);
    Index position = at.back() - band.getShift(diagonal, x.getShape());
    Shape source = join({at.drop_back(band.getPackedRank()),
                         position - min(diagonal, Index(0)),
                         position + max(diagonal, Index(0))});
    return isSingle ? x(source) : loadOr(x, source, padding);
  });
}

static Tensor diag(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 1);
  Shape shape = checkShape(join({x.getShape(), x.getShape()}));
  Tensor matrix = Band().unpack(toVector(x), {x.getCount(), x.getCount()},
                                [](Indices) { return Scalar(0); });
  return reshape(matrix, shape);
}

static Tensor diagPart(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 2);
  Indices half = Indices(x.getShape()).take_front(x.getRank() / 2);
  checkSameShape(x.getShape(), join({half, half}), "the input");
  return map(half, [&](Indices at) { return x(join({at, at})); });
}

static Tensor matrixBandPart(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 2);
  // A negative count keeps the whole triangle.
  auto getWidth = [&](unsigned input, llvm::StringRef what, const Index &size) {
    Index count = toIndex(getScalar(node.input(input, 0), what));
    require(count <= size, (what + " is {}, but must be at most {}").str(),
            {count, size});
    return toIndex(select(count < 0, size, count));
  };
  Index below = getWidth(1, "num_lower", x.getSize(-2));
  Index above = getWidth(2, "num_upper", x.getSize(-1));
  return map(x.getShape(), [&](Indices at) {
    const Index &row = at.end()[-2], &column = at.back();
    return when((column >= row - below) & (column <= row + above),
                [&] { return x(at); }, 0);
  });
}

void addDiagonalsRules(RuleTable &rules) {
  rules.add("Diag", "T -> T", diag);
  rules.add("DiagPart", "T -> T", diagPart);
  rules.add("MatrixBandPart", "T, Tindex=int64, Tindex -> T", matrixBandPart);
  rules.add("MatrixDiag", "T -> T", matrixDiag<1>);
  rules.add("MatrixDiagPart", "T -> T", matrixDiagPart<1>);
  rules.add("MatrixSetDiag", "T, T -> T", matrixSetDiag<1>);

  auto addBanded = [&](llvm::StringRef op, llvm::StringRef signature,
                       Tensor (*lower)(Node &)) {
    rules.add(op, signature, lower).limit("`k` must be known at compile time.");
  };
  addBanded("MatrixDiagV2", "T, int32, int32, int32, T -> T", matrixDiag<2>);
  addBanded("MatrixDiagV3", "T, int32, int32, int32, T -> T", matrixDiag<3>);
  addBanded("MatrixDiagPartV2", "T, int32, T -> T", matrixDiagPart<2>);
  addBanded("MatrixDiagPartV3", "T, int32, T -> T", matrixDiagPart<3>);
  addBanded("MatrixSetDiagV2", "T, T, int32 -> T", matrixSetDiag<2>);
  addBanded("MatrixSetDiagV3", "T, T, int32 -> T", matrixSetDiag<3>);
}

} // namespace firn
