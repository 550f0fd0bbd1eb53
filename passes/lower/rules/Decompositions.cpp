// Factors, inverses, determinants and eigenvalues of batches of matrices.

#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"

namespace firn {

namespace {
/// An input, as the runtime takes it. Half precision is computed in float32.
struct Matrices {
  Matrices(Node &node, unsigned number) {
    Tensor x = node.inputOfRankAtLeast(number, 2);
    if (!isFloat(x.getType()))
      refuse("needs real floating-point numbers, not " +
             tf::getDTypeName(x.getType()));
    elements = convert(x, x.getType().isF64() ? x.getType() : dtype::float32());
    batch.assign(x.getShape().begin(), x.getShape().end() - 2);
    rows = x.getSize(-2);
    columns = x.getSize(-1);
  }

  std::string getFunction(llvm::StringRef name) const {
    return ("firn_rt_" + name + "_" + tf::getDTypeName(elements.getType()))
        .str();
  }
  Tensor makeResult(Indices shape) const {
    return uninitialized(shape, elements.getType());
  }

  Tensor elements;
  Shape batch;
  Index rows, columns;
};
} // namespace

static Matrices getSquare(Node &node) {
  Matrices a(node, 0);
  a.rows = a.columns = checkEqual(a.rows, a.columns,
                                  "the matrices must be square, not {} by {}");
  return a;
}

static Matrices getRightSides(Node &node, const Matrices &a) {
  Matrices b(node, 1);
  b.rows = checkEqual(a.rows, b.rows,
                      "the matrix has {} rows, but the right-hand side has {}");
  return b;
}

static Scalar getFlag(Node &node, llvm::StringRef name, bool otherwise) {
  return Index(node.attr<bool>(name, otherwise));
}

static Tensors toOutputType(Node &node, Tensors results) {
  for (Tensor &result : results)
    result = convert(result, node.getOutputType());
  return results;
}

static Tensor cholesky(Node &node) {
  Matrices a = getSquare(node);
  Tensor factor = callRuntime(a.getFunction("cholesky"),
                              {product(a.batch), a.rows, a.elements},
                              a.makeResult(a.elements.getShape()))[0];
  return convert(factor, node.getOutputType());
}

static Tensor solve(Node &node, const Matrices &a, const Tensor &rhs) {
  Tensor x = callRuntime(a.getFunction("solve"),
                         {product(a.batch), a.rows, a.elements, rhs,
                          rhs.getSize(-1), getFlag(node, "adjoint", false)},
                         a.makeResult(rhs.getShape()))[0];
  return convert(x, node.getOutputType());
}

static Tensor matrixInverse(Node &node) {
  Matrices a = getSquare(node);
  return solve(node, a, map(a.elements.getShape(), [&](Indices at) {
                 return convert(equal(at.end()[-2], at.back()),
                                a.elements.getType());
               }));
}

static Tensor matrixSolve(Node &node) {
  Matrices a = getSquare(node), b = getRightSides(node, a);
  if (a.batch.size() != b.batch.size())
    refuse("the matrices " + describe(a.elements.getShape()) +
           " and the right-hand sides " + describe(b.elements.getShape()) +
           " must have one rank");
  for (auto [left, right] : llvm::zip(a.batch, b.batch))
    checkEqual(left, right, "a dimension of the batch has the sizes {} and {}");
  return solve(node, a, b.elements);
}

static Tensor matrixTriangularSolve(Node &node) {
  Matrices a = getSquare(node), b = getRightSides(node, a);
  Shape batch = broadcastShapes(a.batch, b.batch);
  Shape shape = join({batch, b.rows, b.columns});
  Tensor choices = map(batch, [&](Indices at) {
    return linearize(broadcastIndices(at, a.batch, batch), a.batch);
  });
  Tensor x = callRuntime(a.getFunction("solve_triangular"),
                         {product(batch), a.rows, a.elements, choices,
                          broadcastTo(b.elements, shape), b.columns,
                          getFlag(node, "lower", true),
                          getFlag(node, "adjoint", false)},
                         a.makeResult(shape))[0];
  return convert(x, node.getOutputType());
}

/// The signs, and the logarithms of the magnitudes.
static Tensors computeLogDeterminant(Node &node) {
  Matrices a = getSquare(node);
  return callRuntime(a.getFunction("log_determinant"),
                     {product(a.batch), a.rows, a.elements},
                     {a.makeResult(a.batch), a.makeResult(a.batch)});
}

static Tensors logMatrixDeterminant(Node &node) {
  return toOutputType(node, computeLogDeterminant(node));
}

static Tensor matrixDeterminant(Node &node) {
  Tensors parts = computeLogDeterminant(node);
  return convert(parts[0] * exp(parts[1]), node.getOutputType());
}

static Tensors qr(Node &node) {
  Matrices a(node, 0);
  Index inner =
      node.attr<bool>("full_matrices", false) ? a.rows : min(a.rows, a.columns);
  Tensors factors =
      callRuntime(a.getFunction("qr"),
                  {product(a.batch), a.rows, a.columns, inner, a.elements},
                  {a.makeResult(checkShape(join({a.batch, a.rows, inner}))),
                   a.makeResult(join({a.batch, inner, a.columns}))});
  return toOutputType(node, factors);
}

/// The signs of singular vectors and eigenvectors hang on the rounding of every
/// step that finds them, so no other code can give TensorFlow's.
static Tensors withoutVectors(Node &node, const Tensor &values,
                              llvm::StringRef flag) {
  bool areUsed = llvm::any_of(node.getUses(), [](mlir::OpOperand &use) {
    return mlir::cast<mlir::OpResult>(use.get()).getResultNumber() > 0;
  });
  if (node.attr<bool>(flag, true) && areUsed)
    refuse("the vectors are not supported, only the values");
  Tensors results(node.getNumOutputs(), uninitialized({0}, values.getType()));
  results.front() = values;
  return toOutputType(node, results);
}

static Tensors svd(Node &node) {
  node.ignore({"full_matrices"});
  Matrices a(node, 0);
  Tensor values =
      callRuntime(a.getFunction("singular_values"),
                  {product(a.batch), a.rows, a.columns, a.elements},
                  a.makeResult(join({a.batch, min(a.rows, a.columns)})))[0];
  return withoutVectors(node, values, "compute_uv");
}

static Tensors selfAdjointEig(Node &node) {
  Matrices a = getSquare(node);
  Tensor values = callRuntime(a.getFunction("eigenvalues"),
                              {product(a.batch), a.rows, a.elements},
                              a.makeResult(join({a.batch, a.rows})))[0];
  return withoutVectors(node, values, "compute_v");
}

void addDecompositionsRules(RuleTable &rules) {
  auto add = [&](llvm::ArrayRef<llvm::StringRef> ops, llvm::StringRef signature,
                 auto lower) {
    for (llvm::StringRef op : ops)
      rules.add(op, signature, lower)
          .limit("Complex dtypes are not supported.");
  };
  add({"Cholesky", "BatchCholesky"}, "T -> T", cholesky);
  add({"MatrixInverse", "BatchMatrixInverse"}, "T -> T", matrixInverse);
  add({"MatrixSolve", "BatchMatrixSolve"}, "T, T -> T", matrixSolve);
  add({"MatrixTriangularSolve", "BatchMatrixTriangularSolve"}, "T, T -> T",
      matrixTriangularSolve);
  add({"MatrixDeterminant", "BatchMatrixDeterminant"}, "T -> T",
      matrixDeterminant);
  add({"LogMatrixDeterminant"}, "T -> sign:T, log_abs_determinant:T",
      logMatrixDeterminant);
  add({"Qr"}, "T -> q:T, r:T", qr);

  constexpr llvm::StringLiteral valuesOnly =
      "Complex dtypes are not supported. Only the values may be used, not the "
      "vectors.";
  for (llvm::StringRef op : {"Svd", "BatchSvd"})
    rules.add(op, "T -> s:T, u:T, v:T", svd).limit(valuesOnly);
  for (llvm::StringRef op : {"SelfAdjointEigV2", "BatchSelfAdjointEigV2"})
    rules.add(op, "T -> e:T, v:T", selfAdjointEig).limit(valuesOnly);
}

} // namespace firn
