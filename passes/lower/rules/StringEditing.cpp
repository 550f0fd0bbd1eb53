// Ops that take strings apart and put them together.

#include "passes/lower/RuleTable.h"
#include "passes/lower/RuntimeResults.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Grouping.h"
#include "passes/lower/rules/SameShape.h"
#include "passes/lower/rules/Text.h"

namespace firn {

using llvm::StringRef;

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

/// Gives a sparse matrix with a row of tokens for each string.
static Tensors splitWith(Node &node, StringRef function, int64_t option) {
  Tensor strings = node.input(0, 1);
  Index rows = strings.getSize(0);
  auto found = callRuntimeForVectors(
      function, {strings, Scalar(rows), node.input(1, 0), Scalar(option)},
      uninitialized(rows, dtype::int64()), dtype::string());
  Tensor lengths = found[0], tokens = found[1];
  Tensor indices =
      callRuntime("firn_rt_number_tokens", {lengths, Scalar(rows)},
                  uninitialized({tokens.getCount(), 2}, dtype::int64()))[0];
  return {indices, tokens,
          fromIndices({rows, getGreatest(lengths, 0)}, dtype::int64())};
}

static Tensors splitAtBytes(Node &node) {
  return splitWith(node, "firn_rt_split_at_bytes",
                   node.attr<bool>("skip_empty", true));
}

static Tensors split(Node &node) {
  return splitWith(node, "firn_rt_split", node.attr<int64_t>("maxsplit", -1));
}

static bool countsCharacters(Node &node) {
  return node.choice("unit", {"BYTE", "UTF8_CHAR"}, "BYTE") == "UTF8_CHAR";
}

static Tensor substring(Node &node) {
  Tensor strings = node.input(0);
  Tensor positions = expectIntegers(node.input(1), "the positions");
  Tensor lengths = node.input(2, positions.getRank());
  Shape shape = checkEqualShapes(positions.getShape(), lengths.getShape());
  if (!shape.empty()) {
    shape = broadcastShapes(strings.getShape(), shape);
    strings = broadcastTo(strings, shape);
  }
  return mapInRuntime("firn_rt_substring", strings, dtype::string(),
                      {broadcastTo(convert(positions, dtype::int64()), shape),
                       broadcastTo(convert(lengths, dtype::int64()), shape),
                       Scalar(!shape.empty()), Scalar(countsCharacters(node))});
}

static Tensor length(Node &node) {
  return mapInRuntime(countsCharacters(node) ? "firn_rt_count_characters"
                                             : "firn_rt_count_bytes",
                      node.input(0), dtype::int32());
}

//===----------------------------------------------------------------------===//
// Joins
//===----------------------------------------------------------------------===//

/// Only scalars broadcast.
static Tensor joinInputs(Node &node) {
  Shape shape;
  for (const Tensor &x : node.inputs())
    if (x.getRank() > 0)
      shape =
          shape.empty() ? x.getShape() : checkEqualShapes(shape, x.getShape());
  Tensors parts = llvm::map_to_vector<1>(node.inputs(), [&](const Tensor &x) {
    return x.getRank() ? reshape(x, shape) : x;
  });
  StringRef separator = node.attr<StringRef>("separator", "");
  return parts.empty() ? stringConstant("") : joinStrings(parts, separator);
}

static Tensor getSeparator(Node &node) {
  return stringConstant(node.attr<StringRef>("separator", ""));
}

/// The first of the axes is joined first, and so varies fastest.
static Tensor reduceJoin(Node &node) {
  Tensor x = node.input(0);
  Integers axes = getIntegers(node.input(1), "the axes"), order;
  for (int64_t &axis : axes)
    axis = x.getAxis(axis);
  bool keepsDims = node.attr<bool>("keep_dims", false);
  Shape kept, shape;
  Index width = 1;
  for (auto [axis, size] : llvm::enumerate(x.getShape())) {
    if (!llvm::is_contained(axes, int64_t(axis))) {
      order.push_back(int64_t(axis));
      kept.push_back(size);
      shape.push_back(size);
      continue;
    }
    width = width * size;
    shape.append(keepsDims, 1);
  }
  llvm::append_range(order, llvm::reverse(axes));
  if (std::ssize(order) != x.getRank()) {
    refuse("an axis is given twice");
    return {};
  }
  Tensor rows = reshape(transpose(x, order), join({kept, width}));
  return reshape(joinRows(rows, getSeparator(node)), shape);
}

static Tensor joinSegments(Node &node) {
  Tensor x = node.input(0), ids = expectIntegers(node.input(1), "the ids");
  Index count = getSizeArgument(node.input(2), "the number of segments");
  Shape slice = checkPrefix(x.getShape(), ids.getShape(), "the strings");
  Shape shape = checkShape(join({count, slice}));
  checkIndices(ids, count, "segment id");
  Grouping segments = groupBy(ids, shape[0]);
  Tensor sizes = segments.getSizes(dtype::int64());
  Tensor members = segments.sort(scan(Reduction::Sum, sizes, 0) - sizes);
  return callRuntime("firn_rt_join_segments",
                     {x, Scalar(product(slice)), members, sizes,
                      Scalar(shape[0]), getSeparator(node)},
                     uninitialized(shape, dtype::string()))[0];
}

static Tensors makeNGrams(Node &node) {
  Tensor tokens = node.input(0, 1);
  Tensor splits = expectIntegers(node.input(1, 1), "the splits");
  Integers widths = node.attr<Integers>("ngram_widths");
  int64_t padWidth = node.attr<int64_t>("pad_width");
  if (llvm::any_of(widths,
                   [](int64_t x) { return !llvm::isUInt<31>(x - 1); }) ||
      !llvm::isInt<32>(padWidth))
    refuse("the widths must be positive, and fit in 32 bits");
  require(splits.getSize(0) > 0, "the splits cannot be empty");
  Tensors strings;
  for (StringRef name : {"separator", "left_pad", "right_pad"})
    strings.push_back(
        reshape(stringConstant(node.attr<StringRef>(name)), Index(1)));
  auto results = callRuntimeForVectors(
      "firn_rt_ngrams",
      {tokens, Scalar(tokens.getCount()), convert(splits, dtype::int64()),
       Scalar(splits.getSize(0) - 1), constantVector(widths),
       Scalar(widths.size()), Scalar(padWidth),
       Scalar(node.attr<bool>("preserve_short_sequences")), concat(strings, 0)},
      uninitialized(splits.getShape(), dtype::int64()), dtype::string());
  return {results[1], convert(results[0], splits.getType())};
}

void addStringEditingRules(RuleTable &rules) {
  constexpr llvm::StringLiteral splitting =
      "string, string -> indices:int64, values:string, shape:int64";
  rules.add("StringSplit", splitting, splitAtBytes);
  rules.add("StringSplitV2", splitting, split);
  rules.add("Substr", "string, T, T -> string", substring);
  rules.add("StringLength", "string -> int32", length);
  rules.add("StringStrip", "string -> string", [](Node &node) {
    return mapInRuntime("firn_rt_strip", node.input(0), dtype::string());
  });

  rules.add("StringJoin", "N*string -> string", joinInputs);
  rules.add("ReduceJoin", "string, int32 -> string", reduceJoin)
      .limit("The axes must be known at compile time.");
  rules.add("UnsortedSegmentJoin",
            "string, Tindices, Tnumsegments=int32 -> string", joinSegments);
  rules.add("StringNGrams",
            "string, Tsplits=int64 -> ngrams:string, ngrams_splits:Tsplits",
            makeNGrams);
}

} // namespace firn
