// Ops that read strings as characters: encodings, scripts and case.

#include "passes/lower/RuleTable.h"
#include "passes/lower/RuntimeResults.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Text.h"
#include "passes/lower/rules/UnicodeTables.h"

namespace firn {

using llvm::StringRef;
using rt::Encoding;
using rt::OnError;

constexpr int64_t lastCodePoint = 0x10ffff;

//===----------------------------------------------------------------------===//
// Encodings
//===----------------------------------------------------------------------===//

static int64_t getErrorPolicy(Node &node) {
  StringRef policy =
      node.choice("errors", {"strict", "replace", "ignore"}, "replace");
  return int64_t(policy == "strict"    ? OnError::Fail
                 : policy == "replace" ? OnError::Replace
                                       : OnError::Ignore);
}

static int64_t getReplacement(Node &node) {
  int64_t code = node.attr<int64_t>("replacement_char", 0xfffd);
  if (code < 0 || code > lastCodePoint || (code >= 0xd800 && code <= 0xdfff))
    refuse("the attribute 'replacement_char' is not a Unicode character");
  return code;
}

static Scalar getOutputEncoding(Node &node) {
  StringRef name =
      node.choice("output_encoding", {"UTF-8", "UTF-16-BE", "UTF-32-BE"});
  return int64_t(name == "UTF-8"       ? Encoding::Utf8
                 : name == "UTF-16-BE" ? Encoding::Utf16BigEndian
                                       : Encoding::Utf32BigEndian);
}

/// The runtime's `Decoding`, and the table of the bytes.
static Arguments getDecoding(Node &node) {
  StringRef name = node.attr<StringRef>("input_encoding");
  std::optional<unicode::Charset> charset = unicode::findCharset(name);
  if (!charset) {
    refuse("cannot decode the encoding '" + name + "'",
           "firn decodes UTF-8, UTF-16-BE, UTF-16-LE, UTF-32-BE, UTF-32-LE and "
           "encodings of single bytes");
    charset.emplace();
  }
  charset->characters.resize(std::max<size_t>(charset->characters.size(), 1));
  return {constantVector<int64_t>(
              {int64_t(charset->encoding), getErrorPolicy(node),
               getReplacement(node),
               node.attr<bool>("replace_control_characters", false)}),
          constantVector<int32_t>(charset->characters)};
}

static Tensors decode(Node &node) {
  Tensor strings = node.input(0);
  bool hasOffsets = node.getNumOutputs() == 3;
  Arguments arguments = {strings, Scalar(strings.getCount())};
  arguments.append(getDecoding(node));
  arguments.emplace_back(Scalar(hasOffsets));
  DType vectors[] = {dtype::int32(), dtype::int64()};
  Tensors results(callRuntimeForVectors(
      "firn_rt_decode_unicode", arguments,
      uninitialized(strings.getCount() + 1, dtype::int64()),
      llvm::ArrayRef(vectors).take_front(1 + hasOffsets)));
  results[0] = convert(results[0], node.getOutputType(0));
  if (hasOffsets)
    results[2] = reshape(results[2], results[1].getShape());
  return results;
}

static Tensor transcode(Node &node) {
  Arguments arguments = getDecoding(node);
  arguments.emplace_back(getOutputEncoding(node));
  return mapInRuntime("firn_rt_transcode", node.input(0), dtype::string(),
                      arguments);
}

static Tensor encode(Node &node) {
  Tensor codes = node.input(0, 1);
  Tensor splits = expectIntegers(node.input(1, 1), "the splits");
  require(splits.getSize(0) > 0, "the splits cannot be empty");
  Index count = max(splits.getSize(0) - 1, Index(0));
  return callRuntime("firn_rt_encode_unicode",
                     {codes, Scalar(codes.getCount()),
                      convert(splits, dtype::int64()), Scalar(count),
                      getOutputEncoding(node), Scalar(getErrorPolicy(node)),
                      Scalar(getReplacement(node))},
                     uninitialized(count, dtype::string()))[0];
}

//===----------------------------------------------------------------------===//
// Properties
//===----------------------------------------------------------------------===//

/// Scripts come in runs, so a binary search finds them.
static Tensor findScripts(Node &node) {
  unicode::Table rows = unicode::getScripts();
  int64_t count = std::ssize(rows) / 2;
  Tensor table = constantVector<int32_t>(rows);
  return elementwise(
      [&](const Scalar &code) {
        Scalar row = Scalar(0).as(dtype::int32());
        for (int64_t left = count; left > 1; left -= left / 2)
          row = select(table(2 * toIndex(row + left / 2)) <= code,
                       row + left / 2, row);
        return select((code >= 0) & (code <= lastCodePoint),
                      table(2 * toIndex(row) + 1), -1);
      },
      node.input(0));
}

template <bool ToUpper> static Tensor changeCase(Node &node) {
  if (node.attr<StringRef>("encoding", "").empty())
    return mapInRuntime("firn_rt_change_ascii_case", node.input(0),
                        dtype::string(), {Scalar(ToUpper)});
  node.choice("encoding", {"utf-8"});
  unicode::Table mappings = unicode::getCaseMappings(ToUpper);
  unicode::Table ranges =
      ToUpper ? unicode::Table{0, 0} : unicode::getCaseRanges();
  return mapInRuntime("firn_rt_change_case", node.input(0), dtype::string(),
                      {Scalar(ToUpper), constantVector<int32_t>(mappings),
                       Scalar(mappings.size() / 4),
                       constantVector<int32_t>(ranges),
                       Scalar(ranges.size() / 2)});
}

void addUnicodeRules(RuleTable &rules) {
  constexpr llvm::StringLiteral encodings =
      "Decodes UTF-8, encodings of single bytes, and UTF-16 and UTF-32 with a "
      "named byte order.";
  rules
      .add("UnicodeDecode",
           "string -> row_splits:Tsplits=int64, char_values:int32", decode)
      .limit(encodings);
  rules
      .add("UnicodeDecodeWithOffsets",
           "string -> row_splits:Tsplits=int64, char_values:int32, "
           "char_to_byte_starts:int64",
           decode)
      .limit(encodings);
  rules.add("UnicodeTranscode", "string -> string", transcode).limit(encodings);
  rules.add("UnicodeEncode", "int32, Tsplits=int64 -> string", encode);
  rules.add("UnicodeScript", "int32 -> int32", findScripts);
  rules.add("StringLower", "string -> string", changeCase<false>);
  rules.add("StringUpper", "string -> string", changeCase<true>);
}

} // namespace firn
