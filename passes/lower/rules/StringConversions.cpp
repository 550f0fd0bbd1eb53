// Ops between strings and numbers, hashes or base64.

#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Text.h"

namespace firn {

using llvm::StringRef;

//===----------------------------------------------------------------------===//
// Numbers
//===----------------------------------------------------------------------===//

static Tensor parseNumbers(Node &node) {
  DType type = node.getOutputType();
  if (!type.isInteger(32) && !type.isInteger(64) && !type.isF32() &&
      !type.isF64())
    refuse("cannot give " + tf::getDTypeName(type));
  return mapInRuntime("firn_rt_parse_" + tf::getDTypeName(type), node.input(0),
                      type);
}

namespace {
/// The attributes of AsString, which stand for a printf format.
struct NumberFormat {
  explicit NumberFormat(Node &node);
  Tensor apply(const Tensor &x) const;

  int64_t width, precision;
  char flag = 0, conversion = 'f';
};
} // namespace

NumberFormat::NumberFormat(Node &node)
    : width(node.attr<int64_t>("width", -1)),
      precision(node.attr<int64_t>("precision", -1)) {
  StringRef fill = node.attr<StringRef>("fill", "");
  if (fill.size() > 1 || !StringRef(" +-0#").contains(fill))
    refuse("the attribute 'fill' must be one of ' ', '+', '-', '0' and '#'");
  flag = fill.empty() ? '\0' : fill[0];
  bool isScientific = node.attr<bool>("scientific", false);
  bool isShortest = node.attr<bool>("shortest", false);
  if (isScientific && isShortest)
    refuse("cannot be both scientific and shortest");
  conversion = isScientific ? 'e' : isShortest ? 'g' : 'f';
  if (!isFloat(getPartType(node.input(0).getType())) &&
      (conversion != 'f' || precision >= 0))
    refuse("only floating-point numbers have a precision or a notation");
  if (precision > llvm::maxIntN(24))
    refuse("the precision is too large");
}

Tensor NumberFormat::apply(const Tensor &x) const {
  DType type = x.getType();
  if (isBool(type)) {
    Tensor yes = stringConstant("true"), no = stringConstant("false");
    return elementwise([&](const Scalar &v) { return select(v, yes(), no()); },
                       x);
  }
  if (isComplex(type)) {
    auto formatPart = [&](Scalar (*part)(const Scalar &)) {
      return apply(elementwise(part, x));
    };
    return joinStrings({stringConstant("("), formatPart(real),
                        stringConstant(","), formatPart(imag),
                        stringConstant(")")},
                       "");
  }
  Tensor text = x;
  if (isFloat(type))
    text = mapInRuntime("firn_rt_format_floats", convert(x, dtype::float64()),
                        dtype::string(),
                        {Scalar(conversion), Scalar(flag == '#'),
                         Scalar(precision < 0 ? 6 : precision)});
  else if (!isString(type))
    text = formatIntegers(x);
  bool isSign = flag == '+' || flag == ' ';
  if (width <= 0 && !isSign)
    return text;
  return mapInRuntime("firn_rt_pad_strings", text, dtype::string(),
                      {Scalar(width),
                       Scalar(isSign && isUnsigned(type) ? '\0' : flag),
                       Scalar(!isString(type))});
}

//===----------------------------------------------------------------------===//
// Hashes
//===----------------------------------------------------------------------===//

static Tensor toBuckets(Node &node, const Tensor &hashes) {
  int64_t buckets = node.attr<int64_t>("num_buckets");
  if (buckets < 1)
    refuse("needs at least one bucket");
  return elementwise(
      [&](const Scalar &x) { return convert(x % buckets, dtype::int64()); },
      hashes);
}

static Tensor hashBuckets(Node &node) {
  return toBuckets(node, mapInRuntime("firn_rt_hash", node.input(0),
                                      dtype::unsignedInteger(64)));
}

static Tensor strongBuckets(Node &node) {
  Integers key = node.attr<Integers>("key");
  if (key.size() != 2)
    refuse("the key must have two numbers");
  key.resize(2);
  return toBuckets(node, sipHash(node.input(0), key[0], key[1]));
}

/// Hashes the bytes of each row, where a string stands for its own hash. A row
/// of one string has just that.
static Tensor fingerprintRows(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 1);
  require(equalStrings(node.input(1, 0), stringConstant("farmhash64"))(),
          "the method must be farmhash64");
  Index rows = x.getSize(0), width = product(removeAt(x.getShape(), 0));
  bool hasStrings = isString(x.getType());
  if (hasStrings)
    x = fingerprint(x);
  Tensor hashes = callRuntime(
      "firn_rt_fingerprint_rows",
      {x, Scalar(rows), Scalar(width * getElementBytes(x.getType()))},
      uninitialized(rows, dtype::unsignedInteger(64)))[0];
  return map({rows, 8}, [&](Indices at) {
    Scalar hash = hashes(at[0]);
    if (hasStrings)
      hash = when(equal(width, Index(1)), [&] { return x.at(at[0]); }, hash);
    return convert(hash >> 8 * at[1], dtype::unsignedInteger(8));
  });
}

void addStringConversionsRules(RuleTable &rules) {
  rules.add("StringToNumber", "string -> out_type=float32", parseNumbers);
  rules.add("AsString", "T -> string",
            [](Node &node) { return NumberFormat(node).apply(node.input(0)); });

  rules.add("StringToHashBucket", "string -> int64", hashBuckets);
  rules.add("StringToHashBucketFast", "string -> int64", [](Node &node) {
    return toBuckets(node, fingerprint(node.input(0)));
  });
  rules.add("StringToHashBucketStrong", "string -> int64", strongBuckets);
  rules.add("Fingerprint", "T, string -> uint8", fingerprintRows);

  rules.add("EncodeBase64", "string -> string", [](Node &node) {
    return mapInRuntime("firn_rt_encode_base64", node.input(0), dtype::string(),
                        {Scalar(node.attr<bool>("pad", false))});
  });
  rules.add("DecodeBase64", "string -> string", [](Node &node) {
    return mapInRuntime("firn_rt_decode_base64", node.input(0),
                        dtype::string());
  });
}

} // namespace firn
