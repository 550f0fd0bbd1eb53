// Ops that check values, or print them.

#include "dialects/tf/DType.h"
#include "dialects/tf/NodeLocation.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace firn {

using llvm::StringRef;

/// A check's message takes {} for a value, so the graph's own text cannot.
static std::string escape(StringRef text) {
  return llvm::join(llvm::split(text, "{}"), "{ }");
}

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
    return escape(*text);
  std::optional<int64_t> count = x.getCount().getConstant();
  if (!count || !x.getType().isInteger())
    return tf::getDTypeName(x.getType()) + " tensor";
  int64_t shown = std::min({*count, limit < 0 ? *count : limit, maxRank});
  for (int64_t offset : llvm::seq(shown))
    values.push_back(toIndex(x.at(offset)));
  return llvm::join(llvm::SmallVector<StringRef>(shown, "{}"), " ") +
         (shown < *count ? "..." : "");
}

static Tensors assertion(Node &node) {
  int64_t limit = node.attr<int64_t>("summarize", 3);
  std::string message = "assertion failed:";
  Shape values;
  for (unsigned number : llvm::seq<unsigned>(1, node.inputs().size())) {
    message += " [" +
               (node.getTextSource(number)
                    ? "?"
                    : quote(node.input(number), limit, values)) +
               "]";
  }
  require(getScalar(node.input(0), "the condition"), message, values);
  return {};
}

static Tensor checkNumerics(Node &node) {
  Tensor x = node.input(0);
  std::string message = escape(node.attr<StringRef>("message"));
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

namespace {
/// Emits calls of runtime/print/Summary.cpp, which write one piece each.
class Printer {
public:
  enum Stream : uint8_t { Output = 1, Error = 2 };

  /// `stream` is a Stream, or 0 for none.
  explicit Printer(const Scalar &stream) : stream(stream.as(dtype::int64())) {}

  void print(StringRef text) const {
    if (text.empty())
      return;
    auto type =
        mlir::RankedTensorType::get(std::ssize(text), dtype::integer(8));
    Tensor bytes = constant(mlir::DenseElementsAttr::getFromRawBuffer(
        type, {text.data(), text.size()}));
    callRuntime("firn_rt_print_text", {stream, bytes, Scalar(text.size())}, {});
  }

  /// Shows `limit` elements at both ends of each axis, or else in all.
  void print(Node &node, unsigned number, int64_t limit, bool bothEnds) const {
    if (std::optional<Node> text = node.getTextSource(number))
      return format(*text);
    Tensor x = node.input(number);
    if (std::optional<std::string> text = getConstantText(x, limit))
      return print(*text);
    DType type = x.getType();
    if (isComplex(type))
      return refuse("cannot print complex numbers");
    DType wide = isString(type)     ? type
                 : isFloat(type)    ? type.isF64() ? type : dtype::float32()
                 : isUnsigned(type) ? dtype::unsignedInteger(64)
                                    : dtype::int64();
    callRuntime("firn_rt_print_" + tf::getDTypeName(wide),
                {stream, convert(x, wide), Scalar(x.getRank()),
                 fromIndices(x.getShape(), dtype::int64()), Scalar(limit),
                 Scalar(bothEnds)},
                {});
  }

private:
  void format(Node &node) const;

  Scalar stream;
};
} // namespace

/// Prints what a StringFormat would give.
void Printer::format(Node &node) const {
  llvm::SmallVector<StringRef> texts;
  StringRef placeholder = node.attr<StringRef>("placeholder", "%s");
  if (!placeholder.empty())
    node.attr<StringRef>("template", "%s").split(texts, placeholder);
  if (texts.size() != node.inputs().size() + 1)
    return refuse("the template needs one placeholder for each tensor");
  for (unsigned number : llvm::seq(node.inputs().size())) {
    if (node.getTextSource(number))
      return refuse("cannot format the result of another StringFormat");
    print(texts[number]);
    print(node, number, node.attr<int64_t>("summarize", 3), /*bothEnds=*/true);
  }
  print(texts.back());
}

static Tensor printAndForward(Node &node) {
  Scalar stream = int(Printer::Error);
  if (int64_t times = node.attr<int64_t>("first_n", -1); times >= 0) {
    std::string name = tf::describeNode(TensorBuilder::get().getLoc());
    Tensor earlier = callRuntime("firn_rt_count_print",
                                 {Scalar(llvm::xxh3_64bits(name) | 1)},
                                 uninitialized({}, dtype::int64()))[0];
    stream = select(earlier() < times, stream, 0);
  }
  Printer printer(stream);
  int64_t limit = node.attr<int64_t>("summarize", 3);
  printer.print(node.attr<StringRef>("message", ""));
  for (unsigned number : llvm::seq<unsigned>(1, node.inputs().size())) {
    printer.print("[");
    printer.print(node, number, limit, /*bothEnds=*/false);
    printer.print("]");
  }
  printer.print("\n");
  return node.input(0);
}

static Tensors printText(Node &node) {
  StringRef stream = node.choice(
      "output_stream",
      {"stdout", "stderr", "log(info)", "log(warning)", "log(error)"},
      "stderr");
  Printer printer(int(stream == "stdout" ? Printer::Output : Printer::Error));
  printer.print(node, 0, /*limit=*/-1, /*bothEnds=*/false);
  printer.print(node.attr<StringRef>("end", "\n"));
  return {};
}

void addDebuggingRules(RuleTable &rules) {
  rules.add("Assert", "bool, T ->", assertion)
      .limit("The message shows constant text, and integers of a known shape. "
             "Other "
             "tensors are named by their dtype.");
  for (const char *op : {"CheckNumerics", "CheckNumericsV2"})
    rules.add(op, "T -> T", checkNumerics);
  rules.add("Print", "T, U -> T", printAndForward)
      .limit("Strings are neither quoted nor escaped.");
  rules.add("PrintV2", "string ->", printText)
      .limit("Does not print to a file.");
  // Whatever prints the result reads this node; see Node::getTextSource.
  rules.add("StringFormat", "T -> string", [](Node &) { return Tensors(); })
      .limit("The result can only be printed.");
}

} // namespace firn
