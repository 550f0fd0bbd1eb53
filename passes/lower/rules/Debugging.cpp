// Ops that check values, or format and print them.

#include "dialects/tf/DType.h"
#include "dialects/tf/NodeLocation.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace firn {

using llvm::StringRef;

/// The elements of a string constant, as far as `limit` if it is not negative.
static std::optional<std::string> getConstantText(const Tensor &x,
                                                  int64_t limit) {
  constexpr int64_t maxStrings = 1000;
  auto strings = getConstantStrings(x, limit < 0 ? maxStrings
                                                 : std::min(limit, maxStrings));
  if (!strings)
    return std::nullopt;
  return llvm::join(*strings, " ") +
         (x.getCount() == std::ssize(*strings) ? "" : "...");
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

/// Integers and constant text are quoted, and other tensors only described.
static std::string quote(const Tensor &x, int64_t limit, Shape &values) {
  if (std::optional<std::string> text = getConstantText(x, limit))
    return escapeMessage(*text);
  std::optional<int64_t> count = x.getCount().getConstant();
  if (!count || !x.getType().isInteger())
    return tf::getDTypeName(x.getType()) + " tensor";
  int64_t shown = std::min({*count, limit < 0 ? *count : limit, maxRank});
  for (int64_t offset : llvm::seq(shown))
    values.push_back(toIndex(x.at(offset)));
  return llvm::join(llvm::SmallVector<StringRef>(shown, "{}"), " ") +
         (shown < *count ? "..." : "");
}

/// `message`, and then a summary of each of `data` in brackets.
static Tensors listValues(StringRef message, llvm::ArrayRef<Tensor> data,
                          int64_t limit) {
  Tensors pieces = {stringConstant(message)};
  for (const Tensor &x : data)
    pieces.append({stringConstant("["), summarize(x, Summary::First, limit),
                   stringConstant("]")});
  return pieces;
}

static Tensors assertion(Node &node) {
  int64_t limit = node.attr<int64_t>("summarize", 3);
  Scalar holds = getScalar(node.input(0), "the condition");
  auto data = node.inputs().drop_front();
  // Only a model that has strings at run time builds its message then.
  if (!holds.getInteger() && llvm::any_of(data, [](const Tensor &x) {
        return isString(x.getType()) && !getConstantStrings(x, 0);
      })) {
    Tensor text =
        joinStrings(listValues("assertion failed: ", data, limit), "");
    callRuntime("firn_rt_assert", {convert(holds, dtype::int64()), text}, {});
    return {};
  }
  std::string message = "assertion failed:";
  Shape values;
  for (const Tensor &x : data)
    message += " [" + quote(x, limit, values) + "]";
  require(holds, message, values);
  return {};
}

static Tensor checkNumerics(Node &node) {
  Tensor x = node.input(0);
  std::string message = escapeMessage(node.attr<StringRef>("message"));
  // The greatest magnitude is NaN if there is any.
  Tensor magnitudes =
      elementwise([](const Scalar &v) { return abs(expectFloat(v)); },
                  reshape(x, x.getCount()));
  Scalar greatest = reduceMax(magnitudes, /*axes=*/0, DropDims)();
  require(!isNaN(greatest), message + ": the tensor has NaN values");
  require(greatest < INFINITY, message + ": the tensor has Inf values");
  return x;
}

//===----------------------------------------------------------------------===//
// Printing
//===----------------------------------------------------------------------===//

/// As runtime/print/Print.cpp numbers them.
enum Stream : uint8_t { NoStream, StandardOutput, StandardError };

static void print(const Scalar &stream, llvm::ArrayRef<Tensor> pieces) {
  callRuntime("firn_rt_print",
              {stream.as(dtype::int64()), joinStrings(pieces, "")}, {});
}

static Tensor format(Node &node) {
  llvm::SmallVector<StringRef> texts;
  StringRef placeholder = node.attr<StringRef>("placeholder", "%s");
  if (!placeholder.empty())
    node.attr<StringRef>("template", "%s").split(texts, placeholder);
  if (texts.size() != node.inputs().size() + 1) {
    refuse("the template needs one placeholder for each tensor");
    return {};
  }
  int64_t limit = node.attr<int64_t>("summarize", 3);
  Tensors pieces = {stringConstant(texts[0])};
  for (auto [x, text] : llvm::zip(node.inputs(), llvm::drop_begin(texts)))
    pieces.append(
        {summarize(x, Summary::BothEnds, limit), stringConstant(text)});
  return joinStrings(pieces, "");
}

static Tensor printAndForward(Node &node) {
  Scalar stream = int(StandardError);
  if (int64_t times = node.attr<int64_t>("first_n", -1); times >= 0) {
    std::string name = tf::describeNode(TensorBuilder::get().getLoc());
    Tensor earlier = callRuntime("firn_rt_count_print",
                                 {Scalar(llvm::xxh3_64bits(name) | 1)},
                                 uninitialized({}, dtype::int64()))[0];
    stream = select(earlier() < times, stream, int(NoStream));
  }
  Tensors pieces = listValues(node.attr<StringRef>("message", ""),
                              node.inputs().drop_front(),
                              node.attr<int64_t>("summarize", 3));
  pieces.push_back(stringConstant("\n"));
  print(stream, pieces);
  return node.input(0);
}

static Tensors printText(Node &node) {
  StringRef stream = node.choice(
      "output_stream",
      {"stdout", "stderr", "log(info)", "log(warning)", "log(error)"},
      "stderr");
  print(int(stream == "stdout" ? StandardOutput : StandardError),
        {node.input(0, 0), stringConstant(node.attr<StringRef>("end", "\n"))});
  return {};
}

void addDebuggingRules(RuleTable &rules) {
  rules.add("Assert", "bool, T ->", assertion)
      .withStrings()
      .limit("Unless it has strings that are not constant, the message shows "
             "only text and integers of a known shape, and names other tensors "
             "by their dtype.");
  for (const char *op : {"CheckNumerics", "CheckNumericsV2"})
    rules.add(op, "T -> T", checkNumerics);
  rules.add("Print", "T, U -> T", printAndForward).withStrings();
  rules.add("PrintV2", "string ->", printText)
      .limit("Does not print to a file.");
  rules.add("StringFormat", "T -> string", format);
}

} // namespace firn
