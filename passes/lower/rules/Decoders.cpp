// Ops that read records and files: raw bytes, CSV, WAV and compressed data.

#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Text.h"

namespace firn {

using llvm::StringRef;

//===----------------------------------------------------------------------===//
// Raw bytes
//===----------------------------------------------------------------------===//

/// Reads `length` numbers from each string, with zeros where it has ended.
static Tensor copyRaw(const Tensor &strings, const Index &length, DType type,
                      bool isLittleEndian) {
  if (isString(type))
    refuse("cannot give strings");
  DType stored = isBool(type) ? dtype::unsignedInteger(8) : type;
  Tensor numbers = callRuntime(
      "firn_rt_copy_raw",
      {strings, Scalar(strings.getCount()),
       Scalar(length * getElementBytes(type)),
       Scalar(isLittleEndian ? 1 : getElementBytes(getPartType(type)))},
      uninitialized(checkShape(join({strings.getShape(), length})), stored))[0];
  return convert(numbers, type);
}

static Tensor decodeRaw(Node &node) {
  Tensor strings = node.input(0);
  DType type = node.getOutputType();
  Tensor length = callRuntime(
      "firn_rt_count_raw",
      {strings, Scalar(strings.getCount()), Scalar(getElementBytes(type))},
      uninitialized({}, dtype::int64()))[0];
  return copyRaw(strings, max(toIndex(length()), Index(0)), type,
                 node.attr<bool>("little_endian", true));
}

static Tensor decodePaddedRaw(Node &node) {
  DType type = node.getOutputType();
  Index size = toIndex(node.input(1, 0)()), unit = getElementBytes(type);
  require((size > 0) & equal(floorMod(size, unit), Index(0)),
          "the fixed length is {}, but must be a positive multiple of {}, the "
          "size of a number",
          {size, unit});
  return copyRaw(node.input(0), floorDiv(max(size, Index(0)), unit), type,
                 node.attr<bool>("little_endian", true));
}

//===----------------------------------------------------------------------===//
// CSV
//===----------------------------------------------------------------------===//

/// The numbers of the fields that become outputs.
static Integers getColumns(const Integers &selected, int64_t count) {
  if (selected.empty())
    return llvm::to_vector(llvm::seq(count));
  if (std::ssize(selected) != count || selected[0] < 0 ||
      std::ranges::adjacent_find(selected, std::greater_equal()) !=
          selected.end())
    refuse("the attribute 'select_cols' must have one number for each output, "
           "rising from 0 or more");
  return selected;
}

static Tensors decodeCsv(Node &node) {
  Tensor records = node.input(0);
  StringRef delimiter = node.attr<StringRef>("field_delim", ",");
  if (delimiter.size() != 1)
    refuse("the attribute 'field_delim' must be one byte");
  Integers selected = node.attr<Integers>("select_cols", {});
  Integers numbers = getColumns(selected, node.getNumOutputs());
  if (numbers.empty())
    refuse("needs at least one column");
  if (TensorBuilder::get().failed())
    return {};

  Index count = records.getCount(), columns = numbers.size();
  Tensor fields = callRuntime(
      "firn_rt_split_csv",
      {records, Scalar(count), Scalar(delimiter[0]),
       Scalar(node.attr<bool>("use_quote_delim", true)),
       constantVector(numbers), Scalar(columns), Scalar(!selected.empty())},
      uninitialized({columns, count}, dtype::string()))[0];
  Tensor missing = stringConstant(node.attr<StringRef>("na_value", ""));
  Tensors results;
  for (auto [column, number] : llvm::enumerate(numbers)) {
    Tensor defaults = node.input(column + 1);
    std::string type = tf::getDTypeName(defaults.getType());
    if (!llvm::is_contained({"int32", "int64", "float32", "float64", "string"},
                            StringRef(type)))
      refuse("cannot read a column of " + type);
    require(defaults.getCount() <= 1,
            "field {} has {} defaults, and can have at most one",
            {number, defaults.getCount()});
    results.push_back(
        callRuntime("firn_rt_csv_column_" + type,
                    {fields, Scalar(count), Scalar(column), Scalar(number),
                     missing, defaults, Scalar(defaults.getCount())},
                    uninitialized(records.getShape(), defaults.getType()))[0]);
  }
  return results;
}

//===----------------------------------------------------------------------===//
// Files
//===----------------------------------------------------------------------===//

/// Samples that the file lacks are zeros, and channels repeat its last.
static Tensors decodeWav(Node &node) {
  auto parsed = callRuntime("firn_rt_parse_wav", {node.input(0, 0)},
                            {uninitialized(Index(3), dtype::int64()),
                             uninitialized({}, dtype::string())});
  Index channels = max(toIndex(parsed[0](0)), Index(1));
  Index samples = max(toIndex(parsed[0](2)), Index(0));
  auto choose = [&](StringRef name, const Index &own) {
    int64_t desired = node.attr<int64_t>(name, -1);
    return desired == -1 ? own : Index(desired);
  };
  Shape shape = checkShape({choose("desired_samples", samples),
                            choose("desired_channels", channels)});
  Tensor pcm = copyRaw(parsed[1], shape[0] * channels, dtype::integer(16),
                       /*isLittleEndian=*/true);
  Tensor audio = map(shape, [&](Indices at) {
    Scalar sample = pcm(at[0] * channels + min(at[1], channels - 1));
    return select(at[0] < samples,
                  convert(sample, dtype::float32()) * (1.0 / 32768), 0);
  });
  return {audio, fromScalar(convert(parsed[0](1), dtype::int32()))};
}

/// An asset's bytes are in the attribute `contents`.
static Tensor readFile(Node &node) {
  if (node.hasAttr("contents"))
    return stringConstant(node.attr<StringRef>("contents"));
  return callRuntime("firn_rt_read_file", {node.input(0, 0)},
                     uninitialized({}, dtype::string()))[0];
}

static Tensor decompress(Node &node) {
  if (node.attr<StringRef>("compression_type", "").empty())
    return node.input(0);
  bool isGzip = node.choice("compression_type", {"ZLIB", "GZIP"}) == "GZIP";
  return mapInRuntime("firn_rt_decompress", node.input(0), dtype::string(),
                      {Scalar(isGzip)});
}

void addDecodersRules(RuleTable &rules) {
  rules.add("DecodeRaw", "string -> out_type", decodeRaw);
  rules.add("DecodePaddedRaw", "string, int32 -> out_type", decodePaddedRaw);
  rules.add("DecodeCSV", "string, OUT_TYPE -> OUT_TYPE", decodeCsv);
  rules.add("DecodeWav", "string -> audio:float32, sample_rate:int32",
            decodeWav);
  rules.add("DecodeCompressed", "string -> string", decompress);
  rules.add("ReadFile", "string -> string", readFile)
      .limit("Reads local files only.");
}

} // namespace firn
