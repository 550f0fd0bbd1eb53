// Datasets of numbers, of tensors and of files.

#include "passes/lower/RuntimeResults.h"
#include "passes/lower/Strings.h"
#include "passes/lower/data/Callbacks.h"
#include "passes/lower/rules/TableImage.h"

namespace firn {

static Tensor range(Node &node) {
  node.ignore({"replicate_on_split"});
  auto types = node.attr<llvm::SmallVector<DType>>("output_types", {});
  DType type = types.empty() ? dtype::int64() : types[0];
  Scalar step = getScalarInput(node, 2, "the step");
  require(notEqual(step, 0), "the step must not be 0");
  Recipe recipe{.kind = "range",
                .type = {{Component::Plain, dtype::int64(), {}, {}}},
                .arguments = {getScalarInput(node, 0, "the start"),
                              getScalarInput(node, 1, "the stop"), step}};
  Tensor numbers = makeDataset(recipe);
  if (type == dtype::int64())
    return numbers;
  if (!type.isIntOrFloat())
    refuse("a range must be of numbers");
  return mapDataset(numbers, {}, [&](auto element, auto) {
    return Tensors{fromScalar(convert(element[0](), type))};
  });
}

static Tensor tensors(Node &node) {
  return makeDataset({.kind = "tensors",
                      .type = getElementType(node.inputs()),
                      .held = Tensors(node.inputs()),
                      .arguments = {Scalar(1)}});
}

static Tensor list(Node &node) {
  size_t width = node.attr<llvm::SmallVector<DType>>("output_types").size();
  if (!width || node.inputs().empty() || node.inputs().size() % width) {
    refuse("needs a tensor for each component of each element");
    return makeAbsent();
  }
  return listElements(node.inputs(), width);
}

static Tensor randomNumbers(Node &node) {
  return makeDataset(
      {.kind = "random",
       .type = {{Component::Plain, dtype::int64(), {}, {}}},
       .arguments = {
           getScalarInput(node, 0, "a seed"), getScalarInput(node, 1, "a seed"),
           asBool(node.attr<bool>("rerandomize_each_iteration", false))}});
}

static bool isStack(const Tensor &x) {
  const auto *datasets = Objects::get().find<Dataset>(x);
  return datasets && datasets->stacked;
}

/// Nothing for a scalar.
static std::optional<Index> countRows(const Tensor &x) {
  if (isStack(x))
    return Index(*Objects::get().find<Dataset>(x)->stacked);
  Tensor values = unbox(x);
  return values.getRank() ? std::optional(values.getSize(0)) : std::nullopt;
}

static Tensor sliceTensors(llvm::ArrayRef<Tensor> tensors) {
  Recipe recipe{.kind = "slices",
                .type = getElementType(tensors),
                .held = Tensors(tensors)};
  return dropFirstAxis(recipe.type) ? makeDataset(recipe) : makeAbsent();
}

/// A vector of datasets is a dataset of its rows already.
static Tensor sliceAny(const Tensor &x) {
  if (!isStack(x))
    return sliceTensors(x);
  Dataset rows = *Objects::get().find<Dataset>(x);
  rows.stacked.reset();
  return makeHandle(rows);
}

static Tensor slices(Node &node) {
  node.ignore({"is_files", "replicate_on_split"});
  llvm::ArrayRef<Tensor> inputs = node.inputs();
  for (const Tensor &x : inputs)
    if (auto first = countRows(inputs[0]), own = countRows(x); first && own)
      checkEqual(*first, *own,
                 "all components must have one size along the first axis, but "
                 "have {} and {}");
  return llvm::any_of(inputs, isStack)
             ? zipDatasets(llvm::map_to_vector(inputs, sliceAny))
             : sliceTensors(inputs);
}

//===----------------------------------------------------------------------===//
// Files
//===----------------------------------------------------------------------===//

static Tensor getPaths(Node &node) {
  if (node.input(0).getRank() > 1)
    refuse("the paths must be a scalar or a vector");
  return node.input(0);
}

/// A dataset of strings from the files of input 0. Their buffer has a size of
/// its own, so the input for that is never read.
static Recipe startFromFiles(Node &node, llvm::StringRef kind,
                             std::optional<unsigned> compressionInput) {
  Tensor compression =
      compressionInput ? node.input(*compressionInput, 0) : stringConstant("");
  auto known = getConstantStrings(compression, 1);
  Scalar inflater = known && known->front().empty()
                        ? Scalar(0)
                        : callForWord("firn_rt_data_inflater", {});
  return {.kind = kind,
          .type = {{Component::Plain, dtype::string(), {}, {}}},
          .held = {getPaths(node)},
          .arguments = {compression, inflater}};
}

/// The dataset's last tensor is a table from the paths of the model's assets to
/// their contents.
static Tensor makeFileDataset(Node &node, Recipe recipe) {
  rt::TableColumn text = makeColumn(dtype::string());
  TableImage assets({.key = text, .value = text});
  auto files = node.attr<llvm::SmallVector<llvm::StringRef>>("assets", {});
  for (size_t i = 0; i + 1 < files.size(); i += 2) {
    rt::Text path{files[i].data(), std::ssize(files[i])};
    rt::Text contents{files[i + 1].data(), std::ssize(files[i + 1])};
    assets.add(&path, &contents);
  }
  recipe.held.push_back(constant(assets.getBytes()));
  return makeDataset(recipe);
}

static Tensor tfRecords(Node &node) {
  Recipe recipe = startFromFiles(node, "tfrecords", 1);
  recipe.held.push_back(node.inputs().size() > 3
                            ? node.input(3)
                            : uninitialized({0}, dtype::int64()));
  return makeFileDataset(node, recipe);
}

static Tensor fixedLengthRecords(Node &node) {
  constexpr unsigned compression = 5;
  constexpr int64_t most = int64_t(1) << 60;
  Recipe recipe = startFromFiles(node, "fixed_length_records",
                                 node.inputs().size() > compression
                                     ? compression
                                     : std::optional<unsigned>());
  getPositiveInput(node, 2, "record_bytes");
  for (auto [i, name] : llvm::enumerate(
           std::array{"header_bytes", "record_bytes", "footer_bytes"})) {
    Scalar bytes = getScalarInput(node, i + 1, name);
    require((bytes >= 0) & (bytes <= most),
            name + std::string(" must be from 0 to 2^60, not {}"),
            toIndex(bytes));
    recipe.arguments.push_back(bytes);
  }
  return makeFileDataset(node, recipe);
}

template <bool Excludes> static Tensor csv(Node &node) {
  constexpr unsigned firstDefault = 8;
  Recipe recipe = startFromFiles(node, "csv", 1);
  llvm::ArrayRef<Tensor> defaults =
      node.inputs().drop_front(firstDefault).drop_back(Excludes);
  Tensor selected = node.input(7, 1);
  Tensor excluded = Excludes ? node.input(node.inputs().size() - 1, 1)
                             : uninitialized({0}, dtype::int64());
  require(equal(selected.getCount(), 0) | equal(excluded.getCount(), 0),
          "either select_cols or exclude_cols must be empty");
  require(equal(selected.getCount(), 0) |
              equal(selected.getCount(), defaults.size()),
          "select_cols has {} columns, but there are {} defaults",
          {selected.getCount(), std::ssize(defaults)});
  recipe.held.append({node.input(4, 0), node.input(6, 0), selected, excluded});
  recipe.type.clear();
  for (const Tensor &otherwise : defaults) {
    DType type = otherwise.getType();
    if (!llvm::is_contained({dtype::int32(), dtype::int64(), dtype::float32(),
                             dtype::float64(), dtype::string()},
                            type))
      refuse("a column must be int32, int64, float32, float64 or string");
    require(otherwise.getCount() <= 1,
            "a column has at most one default, not {}", otherwise.getCount());
    recipe.held.push_back(otherwise);
    recipe.type.push_back({Component::Plain, type, {}, {}});
  }
  recipe.arguments.append({getScalarInput(node, 3, "header"),
                           getScalarInput(node, 5, "use_quote_delim")});
  return makeFileDataset(node, recipe);
}

static Tensor matchingFiles(Node &node) {
  Tensor patterns = getPaths(node);
  return callRuntimeForVectors("firn_rt_matching_files",
                               {patterns, Scalar(patterns.getCount())}, {},
                               dtype::string())[0];
}

void addDatasetSourcesRules(RuleTable &rules) {
  auto add = [&](llvm::StringRef op, llvm::StringRef signature,
                 auto lower) -> Rule & {
    return addDatasetRule(rules, op, signature, lower);
  };
  add("RangeDataset", "int64, int64, int64 -> variant", range);
  add("TensorDataset", "Toutput_types -> variant", tensors);
  add("TensorSliceDataset", "Toutput_types -> variant", slices);
  add("ListDataset", "Tinput_types -> variant", list);
  for (const char *op : {"RandomDataset", "ExperimentalRandomDataset"})
    add(op, "int64, int64 -> variant", randomNumbers);
  add("RandomDatasetV2", "int64, int64, resource -> variant", randomNumbers);

  add("TextLineDataset", "string, string, int64 -> variant", [](Node &node) {
    return makeFileDataset(node, startFromFiles(node, "lines", 1));
  });
  add("TFRecordDataset", "string, string, int64 -> variant", tfRecords);
  add("TFRecordDatasetV2", "string, string, int64, int64 -> variant",
      tfRecords);
  add("FixedLengthRecordDataset",
      "string, int64, int64, int64, int64 -> variant", fixedLengthRecords);
  add("FixedLengthRecordDatasetV2",
      "string, int64, int64, int64, int64, string -> variant",
      fixedLengthRecords);
  for (const char *op : {"CSVDataset", "ExperimentalCSVDataset"})
    add(op,
        "string, string, int64, bool, string, bool, string, int64, "
        "output_types -> variant",
        csv<false>);
  add("CSVDatasetV2",
      "string, string, int64, bool, string, bool, string, int64, "
      "output_types, int64 -> variant",
      csv<true>);
  rules.add("MatchingFiles", "string -> string", matchingFiles);
}

} // namespace firn
