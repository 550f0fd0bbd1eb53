// Matrix products and Einstein summation.

#include "passes/lower/rules/Channels.h"

#include "llvm/ADT/StringExtras.h"

namespace firn {

using llvm::StringRef;

namespace {
/// A tensor with a letter for each dimension.
struct Operand {
  Tensor tensor;
  std::string letters;
};
} // namespace

/// Capitals name the batch, the dimensions that broadcast.
static constexpr StringRef batchAlphabet = "ABCDEFGHIJKLMNOP";
static constexpr StringRef labelAlphabet = "abcdefghijklmnopqrstuvwxyzQRSTUV";
static_assert(batchAlphabet.size() == maxRank);
static_assert(labelAlphabet.size() == 2 * maxRank);

/// Batches of different ranks line up at their ends.
static std::string getBatchLetters(int64_t rank) {
  return batchAlphabet.take_back(rank).str();
}

static Shape getBatch(const Operand &x) {
  Shape batch;
  for (auto [letter, size] : llvm::zip(x.letters, x.tensor.getShape()))
    if (batchAlphabet.contains(letter))
      batch.push_back(size);
  return batch;
}

/// A dimension known to be 1 is dropped rather than repeated.
static Operand broadcastBatch(const Operand &x, Indices batch) {
  std::string letters;
  Shape own, full;
  for (auto [letter, size] : llvm::zip(x.letters, x.tensor.getShape())) {
    size_t axis = StringRef(getBatchLetters(batch.size())).find(letter);
    Index wanted = axis == StringRef::npos ? size : batch[axis];
    if (size == 1 && wanted != 1)
      continue;
    letters += letter;
    own.push_back(size);
    full.push_back(wanted);
  }
  return {broadcastTo(reshape(x.tensor, own), full), letters};
}

static Tensor multiply(Operand a, Operand b, const std::string &result) {
  if (TensorBuilder::get().failed())
    return a.tensor;
  Shape batch = broadcastShapes(getBatch(a), getBatch(b));
  a = broadcastBatch(a, batch);
  b = broadcastBatch(b, batch);
  return contract(a.letters + "," + b.letters + "->" + result, a.tensor,
                  b.tensor);
}

static Tensor matMul(Node &node) {
  node.ignore({"grad_a", "grad_b"});
  return multiply(
      {node.input(0, 2), node.attr<bool>("transpose_a", false) ? "ki" : "ik"},
      {node.input(1, 2), node.attr<bool>("transpose_b", false) ? "jk" : "kj"},
      "ij");
}

static Tensor batchMatMul(Node &node) {
  node.ignore({"grad_x", "grad_y"});
  auto matrices = [&](unsigned number, StringRef adjoint,
                      std::string letters) -> Operand {
    Tensor x =
        convert(node.inputOfRankAtLeast(number, 2), node.getOutputType());
    if (node.attr<bool>(adjoint, false)) {
      std::swap(letters[0], letters[1]);
      if (isComplex(x.getType()))
        x = elementwise([](const Scalar &z) { return conj(z); }, x);
    }
    return {x, getBatchLetters(x.getRank() - 2) + letters};
  };
  Operand x = matrices(0, "adj_x", "ik"), y = matrices(1, "adj_y", "kj");
  int64_t rank = std::max(x.tensor.getRank(), y.tensor.getRank());
  return multiply(x, y, getBatchLetters(rank - 2) + "ij");
}

static Tensor batchMatMulWithoutBroadcasting(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 2), y = node.input(1, x.getRank());
  for (int64_t axis : llvm::seq(x.getRank() - 2))
    checkEqual(x.getSize(axis), y.getSize(axis),
               "the batch shapes must be equal, but have the sizes {} and {}");
  return batchMatMul(node);
}

//===----------------------------------------------------------------------===//
// Einsum
//===----------------------------------------------------------------------===//

/// The letters of `letters` that pass the test, once each.
static std::string distinct(StringRef letters,
                            llvm::function_ref<bool(char)> test) {
  std::string result;
  for (char letter : letters)
    if (test(letter) && !StringRef(result).contains(letter))
      result += letter;
  return result;
}

/// The einsum of one operand: a repeated letter is a diagonal, on either side.
static Operand rearrange(const Operand &x, StringRef result) {
  StringRef letters = x.letters;
  std::string summed =
      distinct(letters, [&](char letter) { return !result.contains(letter); });
  if (letters == result && distinct(letters, llvm::isAlpha) == letters)
    return x;
  auto getSizes = [&](StringRef of) {
    return llvm::map_to_vector(of, [&](char letter) {
      return x.tensor.getSize(letters.find(letter));
    });
  };
  Tensor source = expectShape(x.tensor, getSizes(letters), "an operand");
  Tensor y = map(getSizes(result), [&](Indices at) {
    Scalar total = reduce(Reduction::Sum, getSizes(summed), [&](Indices inner) {
      return source(llvm::map_to_vector(letters, [&](char letter) {
        return result.contains(letter) ? at[result.find(letter)]
                                       : inner[summed.find(letter)];
      }));
    });
    for (auto [index, letter] : llvm::zip(at, result))
      total = select(equal(index, at[result.find(letter)]), total, 0);
    return total;
  });
  return {y, result.str()};
}

/// The number of dimensions that the ellipsis of a subscript stands for.
static int64_t getBatchRank(StringRef subscript, const Tensor &x) {
  bool hasBatch = subscript.contains("...");
  int64_t rank = x.getRank() - std::ssize(subscript) + (hasBatch ? 3 : 0);
  if (hasBatch ? rank >= 0 : rank == 0)
    return rank;
  refuse("the subscript '" + subscript + "' does not fit the shape " +
         describe(x.getShape()));
  return 0;
}

/// Spells out the ellipsis, and names each label by its place in `labels`.
static std::string spell(StringRef subscript, int64_t batchRank,
                         StringRef labels) {
  auto rename = [&](StringRef part) {
    std::string letters;
    for (char label : part)
      if (size_t place = labels.find(label); place < labelAlphabet.size())
        letters += labelAlphabet[place];
      else
        refuse("'" + llvm::Twine(label) + "' in the subscript '" + subscript +
               "' is not the label of an input");
    return letters;
  };
  if (batchRank > 0 && !subscript.contains("..."))
    refuse("the output needs an ellipsis, since the inputs have one");
  auto [before, after] = subscript.split("...");
  return rename(before) + getBatchLetters(batchRank) + rename(after);
}

static Tensor einsum(Node &node) {
  StringRef equation = node.attr<StringRef>("equation");
  auto [left, right] = equation.split("->");
  llvm::SmallVector<StringRef, 2> subscripts(llvm::split(left, ','));
  if (!equation.contains("->") || subscripts.size() > 2 ||
      subscripts.size() != node.inputs().size()) {
    refuse("the equation '" + equation +
           "' must have an output, and a subscript for each of 1 or 2 inputs");
    return node.input(0);
  }

  std::string labels =
      distinct(left, [](char label) { return label != ',' && label != '.'; });
  llvm::SmallVector<Operand, 2> operands;
  int64_t batchRank = 0;
  for (auto [subscript, x] : llvm::zip(subscripts, node.inputs())) {
    int64_t rank = getBatchRank(subscript, x);
    operands.push_back({x, spell(subscript, rank, labels)});
    batchRank = std::max(batchRank, rank);
  }
  std::string result = spell(right, batchRank, labels);
  if (TensorBuilder::get().failed())
    return node.input(0);
  if (operands.size() == 1)
    return rearrange(operands[0], result).tensor;

  // What only one operand has is summed before it is multiplied.
  auto reduced = [&](const Operand &x, const Operand &other) {
    return rearrange(x, distinct(x.letters, [&](char letter) {
                       return llvm::is_contained(result + other.letters,
                                                 letter);
                     }));
  };
  std::string letters = distinct(result, llvm::isAlpha);
  Operand a = reduced(operands[0], operands[1]);
  Operand b = reduced(operands[1], operands[0]);
  Tensor product = multiply(a, b, letters);
  if (TensorBuilder::get().failed())
    return product;
  return rearrange({product, letters}, result).tensor;
}

void addContractionsRules(RuleTable &rules) {
  rules.add("MatMul", "T, T -> T", matMul);
  rules.add("BatchMatMul", "T, T -> T", batchMatMulWithoutBroadcasting);
  rules.add("BatchMatMulV2", "T, T -> T", batchMatMul);
  rules.add("BatchMatMulV3", "Ta, Tb -> Tout", batchMatMul);
  rules.add("Einsum", "N*T -> T", einsum);
}

} // namespace firn
