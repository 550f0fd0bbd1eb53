// One level of Strassen's method: seven products of half the size in place of
// eight, for large matrices on processors that cannot pair terms.
//
// It adds rows to other rows and columns to other columns, so a large one would
// drown a small one, and NaN would spread. Each call therefore tests that all
// are of a size, and otherwise takes the plain product.

#include "compiler/cpu/Passes.h"
#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Reductions.h"

namespace firn::cpu {
#define GEN_PASS_DEF_STRASSEN
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// The most that the mean magnitudes of two rows or columns may differ by.
static constexpr double maxRatio = 8;
/// For each element of an operand or of the result, which is tested, added to
/// others and moved. Measured with AVX2.
static constexpr double elementCycles = 1.2;

/// Whether the rows, or the columns, are finite and of a size.
static Scalar isEven(const Tensor &matrix, int64_t summedAxis) {
  Tensor sizes = reduceSum(
      map(matrix.getShape(), [&](Indices at) { return abs(matrix(at)); }),
      summedAxis, DropDims);
  Scalar most = reduceMax(sizes, 0, DropDims).at(0);
  Scalar least = reduce(Reduction::Min, sizes, 0, DropDims).at(0);
  // Far from overflow, which the sums of quarters would meet first.
  return (most <= least * maxRatio) & (most < 0x1p50);
}

/// An input that a weight shuts out must leave no trace of rounding either.
static Scalar hasNoZeros(const Tensor &matrix) {
  Tensor zeros = map(matrix.getShape(), [&](Indices at) {
    return convert(equal(matrix(at), 0), dtype::int32());
  });
  return equal(reduceMax(zeros, {0, 1}, DropDims).at(0), 0);
}

/// Whether the inputs are not a few large ones among small ones or zeros.
static Scalar isFilled(const Tensor &matrix) {
  Tensor sizes =
      map(matrix.getShape(), [&](Indices at) { return abs(matrix(at)); });
  Scalar least = reduceMean(sizes, {0, 1}, DropDims).at(0) / maxRatio;
  Tensor sizeable = map(matrix.getShape(), [&](Indices at) {
    return convert(abs(matrix(at)) >= least, dtype::int32());
  });
  Tensor counts = reduceSum(sizeable, 1, DropDims);
  return reduce(Reduction::Min, counts, 0, DropDims).at(0) * 8 >=
         matrix.getSize(1);
}

/// Stacks seven sums of the quarters, which `combine` takes row by row.
static Tensor
addQuarters(const Tensor &matrix,
            function_ref<std::array<Scalar, 7>(ArrayRef<Scalar>)> combine) {
  Shape half{floorDiv(matrix.getSize(0), 2), floorDiv(matrix.getSize(1), 2)};
  return update(uninitialized(join({Index(7), half}), matrix.getType()), half,
                {}, [&](Indices at, Destination &out) {
                  SmallVector<Scalar> quarters;
                  for (int64_t number : llvm::seq(4))
                    quarters.push_back(matrix(at[0] + number / 2 * half[0],
                                              at[1] + number % 2 * half[1]));
                  for (auto [number, sum] : llvm::enumerate(combine(quarters)))
                    out.store(join({Index(number), at}), sum);
                });
}

static Tensor multiply(const Tensor &lhs, const Tensor &rhs) {
  Tensor left = addQuarters(lhs, [](ArrayRef<Scalar> a) {
    return std::array{a[0] + a[3], a[2] + a[3], a[0],       a[3],
                      a[0] + a[1], a[2] - a[0], a[1] - a[3]};
  });
  Tensor right = addQuarters(rhs, [](ArrayRef<Scalar> b) {
    return std::array{b[0] + b[3], b[0],        b[1] - b[3], b[2] - b[0],
                      b[3],        b[0] + b[1], b[2] + b[3]};
  });
  Tensor products = contract("pik,pkj->pij", left, right);
  Indices half = Indices(products.getShape()).drop_front();
  return update(uninitialized({lhs.getSize(0), rhs.getSize(1)}, lhs.getType()),
                half, {}, [&](Indices at, Destination &out) {
                  auto m =
                      llvm::map_to_vector(llvm::seq(7), [&](int64_t number) {
                        return products(number, at[0], at[1]);
                      });
                  std::array quarters{m[0] + m[3] - m[4] + m[6], m[2] + m[4],
                                      m[1] + m[3], m[0] - m[1] + m[2] + m[5]};
                  for (auto [number, sum] : llvm::enumerate(quarters))
                    out.store({at[0] + number / 2 * half[0],
                               at[1] + number % 2 * half[1]},
                              sum);
                });
}

/// Rows, depth and columns, if `op` is rows of static size times one matrix.
static std::optional<std::array<int64_t, 3>> getSizes(ContractOp op) {
  auto [lhs, rhs, result] = Equation(op.getEquation());
  if (!op.getType().getElementType().isF32() || lhs.empty() ||
      rhs.size() != 2 || lhs.back() != rhs.front() ||
      result != (lhs.drop_back() + rhs.drop_front()).str() ||
      result.contains(rhs.front()) || !op.getLhs().getType().hasStaticShape() ||
      !op.getRhs().getType().hasStaticShape())
    return std::nullopt;
  ArrayRef<int64_t> matrix = op.getRhs().getType().getShape();
  return std::array{
      llvm::product_of(op.getLhs().getType().getShape().drop_back()), matrix[0],
      matrix[1]};
}

static bool pays(std::array<int64_t, 3> sizes, bool hasConstantWeights,
                 const Target &target) {
  auto [rows, depth, columns] = sizes;
  double perCycle =
      target.arithmeticPerCycle * double(target.vectorBytes) / sizeof(float);
  double saved = double(rows) * double(depth) * double(columns) / 8 / perCycle;
  auto elements = double(rows * (depth + columns) +
                         (hasConstantWeights ? 0 : depth * columns));
  // Half the rows must still keep the processor busy while the weights arrive.
  double fewestRows = 4 * perCycle * sizeof(float) / target.memoryBytesPerCycle;
  return rows % 2 == 0 && depth % 2 == 0 && columns % 2 == 0 &&
         double(rows) >= 2 * fewestRows && saved > 2 * elements * elementCycles;
}

static void rewrite(ContractOp op, std::array<int64_t, 3> sizes) {
  TensorBuilder builder(op);
  Tensor lhs = reshape(Tensor(op.getLhs()), {sizes[0], sizes[1]}),
         rhs(op.getRhs());
  Scalar isSafe = isEven(lhs, 1);
  for (const Scalar &test : std::array{isEven(rhs, 0), isEven(rhs, 1),
                                       hasNoZeros(rhs), isFilled(lhs)})
    isSafe = isSafe & test;
  auto branch = scf::IfOp::create(builder, op.getType(), isSafe.getValue(),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  builder.enter(*branch.thenBlock(), [&] {
    scf::YieldOp::create(
        builder, reshape(multiply(lhs, rhs), Tensor(op).getShape()).getValue());
  });
  op.replaceAllUsesWith(branch.getResult(0));
  builder.setInsertionPointToEnd(branch.elseBlock());
  op->moveBefore(scf::YieldOp::create(builder, op.getResult()));
}

namespace {
struct Strassen : OnTarget<firn::cpu::impl::StrassenBase<Strassen>> {
  using OnTarget::OnTarget;

  void runOn(const Target &target) override {
    // Beside paired terms, it measured no faster.
    if (target.addsBesideProducts)
      return;
    DenseSet<Value> constants = findConstants(getOperation().front());
    for (ContractOp op : getOpsOutsideBodies<ContractOp>(getOperation()))
      if (auto sizes = getSizes(op);
          sizes && !constants.contains(op) &&
          pays(*sizes, constants.contains(op.getRhs()), target))
        rewrite(op, *sizes);
  }
};
} // namespace
