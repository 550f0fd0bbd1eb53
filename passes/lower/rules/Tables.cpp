// Lookup tables. Each is an object of the instance; see runtime/tables.

#include "passes/lower/rules/Tables.h"

#include "dialects/firn/StateOps.h"
#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/data/Iteration.h"
#include "passes/lower/objects/SharedResource.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/TableImage.h"
#include "passes/lower/rules/Text.h"

namespace firn {

using llvm::StringRef;
using rt::TableKind;

static constexpr llvm::StringLiteral kind = "table";
/// Of one key or value, in elements.
static constexpr int64_t maxWidth = 1 << 24;

//===----------------------------------------------------------------------===//
// Making tables
//===----------------------------------------------------------------------===//

static rt::TableColumn readColumn(DType type, llvm::ArrayRef<int64_t> shape,
                                  StringRef what) {
  if (shape.empty())
    return makeColumn(type);
  if (shape.size() == 1 && shape[0] >= 0 && shape[0] <= maxWidth)
    return makeColumn(type, shape[0], /*rank=*/1);
  refuse(what + " must be a scalar, or a vector of a known size up to 2^24");
  return makeColumn(type);
}

static rt::TableHeader readHeader(Node &node, TableKind tableKind) {
  DType key = node.attr<DType>("key_dtype");
  if (!isString(key) && !key.isSignlessInteger(32) &&
      !key.isSignlessInteger(64))
    refuse("keys must be int32, int64 or string, not " + tf::getDTypeName(key));
  rt::TableHeader header{.key = makeColumn(key),
                         .kind = tableKind,
                         .isInitialized = tableKind != TableKind::Static};
  auto shape =
      mlir::dyn_cast<mlir::DenseI64ArrayAttr>(node.attr<mlir::Attribute>(
          "value_shape", TensorBuilder::get().getDenseI64ArrayAttr({})));
  header.value =
      readColumn(node.attr<DType>("value_dtype"),
                 shape ? shape : llvm::ArrayRef<int64_t>(-1), "value_shape");
  if (tableKind != TableKind::Dense)
    return header;

  auto type = mlir::cast<mlir::ShapedType>(node.input(0).getValue().getType());
  header.key = readColumn(key, type.getShape(), "the empty key");
  header.buckets = node.attr<int64_t>("initial_num_buckets", 131072);
  header.maxLoad = float(node.attr<double>("max_load_factor", 0.8));
  if (header.buckets < 4 || header.buckets > maxElements ||
      !llvm::isPowerOf2_64(header.buckets))
    refuse("initial_num_buckets must be a power of 2 from 4 to 2^36");
  if (!(header.maxLoad > 0 && header.maxLoad < 1))
    refuse("max_load_factor must be between 0 and 1");
  return header;
}

/// The inputs of a dense table are the keys that it forbids.
static bool addReservedKey(TableImage &image, const Tensor &key) {
  constexpr llvm::StringLiteral what = "the empty and the deleted key";
  if (isString(key.getType())) {
    auto strings = getConstantStrings(key, maxWidth);
    if (!strings || key.getCount() != std::ssize(*strings)) {
      refuse(what + " must be known at compile time");
      return true;
    }
    return image.add(llvm::map_to_vector(*strings,
                                         [](const std::string &string) {
                                           return rt::Text{string.data(),
                                                           std::ssize(string)};
                                         })
                         .data(),
                     nullptr);
  }
  Integers wide = getIntegers(key, what);
  if (TensorBuilder::get().failed())
    return true;
  if (key.getType() == dtype::int32())
    return image.add(llvm::to_vector_of<int32_t>(wide).data(), nullptr);
  return image.add(wide.data(), nullptr);
}

/// Every node that names a table must describe the same one.
static TableInfo &define(Node &node, SharedResource &resource,
                         TableKind tableKind) {
  TableInfo info{readHeader(node, tableKind), node.attr<DType>("key_dtype"),
                 node.attr<DType>("value_dtype")};
  info.header.number = resource.number;
  TableImage image(info.header);
  for (const Tensor &key : node.inputs()) {
    checkSameShape(key.getShape(), node.input(0).getShape(), "the deleted key");
    if (!TensorBuilder::get().failed() && !addReservedKey(image, key))
      refuse("the empty and the deleted key must differ");
  }
  image.reserveKeys();
  info.image = image.getBytes();
  info.isMadeAtStart =
      isInitializer(node.getOperation()->getParentOfType<mlir::func::FuncOp>());
  if (!resource.info.has_value())
    resource.info = info;
  auto &first = std::any_cast<TableInfo &>(resource.info);
  if (first.image != info.image)
    refuse("the table '" + resource.name +
           "' is also made by another node, with other dtypes or attributes");
  return first;
}

template <TableKind Kind> static Tensor table(Node &node) {
  Tensor handle = makeSharedHandle(node, kind);
  define(node, getSharedResource(handle, kind), Kind);
  return handle;
}

/// Each run of the node makes a new table, unless the model is loaded with it.
template <TableKind Kind> static Tensor anonymousTable(Node &node) {
  std::string name;
  llvm::raw_string_ostream(name) << node.getOperation()->getLoc();
  SharedResource &resource = SharedResources::get().lookUp(kind, name);
  if (!define(node, resource, Kind).isMadeAtStart)
    callRuntime("firn_rt_table_reset",
                {constant(std::any_cast<TableInfo &>(resource.info).image)},
                {});
  return makeSharedHandle(resource);
}

//===----------------------------------------------------------------------===//
// Using tables
//===----------------------------------------------------------------------===//

namespace {
/// The table of a node's first input.
struct TableOperand : TableInfo {
  explicit TableOperand(Node &node);

  Shape getKeyShape() const { return getShape(header.key); }
  Shape getValueShape() const { return getShape(header.value); }
  /// The same in an import or an export, where a dense table has vectors.
  Shape getRowShape(const rt::TableColumn &column) const {
    return header.kind == TableKind::Dense ? Shape{column.width}
                                           : getShape(column);
  }

  void checkTypes(DType keys, DType values) const;
  /// The shape of `keys`, less that of one key.
  Shape getBatch(const Tensor &keys, Indices keyShape) const;
  void checkKind(bool isStatic) const;

  Tensors call(StringRef function, Arguments arguments,
               llvm::ArrayRef<Tensor> results = {}) const {
    arguments.insert(arguments.begin(), constant(image));
    return callRuntime("firn_rt_table_" + function, arguments, results);
  }

private:
  static Shape getShape(const rt::TableColumn &column) {
    return Shape(column.rank, column.width);
  }
};
} // namespace

TableOperand::TableOperand(Node &node) {
  SharedResource &resource = getSharedResource(node.input(0), kind);
  if (const auto *info = std::any_cast<TableInfo>(&resource.info)) {
    TableInfo::operator=(*info);
    return;
  }
  keyType = valueType = dtype::int64();
  header = {.key = makeColumn(keyType), .value = makeColumn(valueType)};
  image = TableImage(header).getBytes();
}

void TableOperand::checkTypes(DType keys, DType values) const {
  if (keys != keyType || values != valueType)
    refuse("needs a table from " + tf::getDTypeName(keys) + " to " +
           tf::getDTypeName(values) + ", but this one is from " +
           tf::getDTypeName(keyType) + " to " + tf::getDTypeName(valueType));
}

Shape TableOperand::getBatch(const Tensor &keys, Indices keyShape) const {
  Indices shape = keys.getShape();
  checkSameShape(shape.take_back(keyShape.size()), keyShape, "each key");
  return Shape(shape.drop_back(std::min(shape.size(), keyShape.size())));
}

void TableOperand::checkKind(bool isStatic) const {
  if (isStatic != (header.kind == TableKind::Static))
    refuse(isStatic ? "cannot initialize a mutable table"
                    : "cannot change a HashTable; that needs a mutable table");
}

/// The default is one value, or one for each key. Only MutableHashTable reads
/// more than the first.
static Tensor find(Node &node) {
  TableOperand table(node);
  Tensor keys = node.input(1), defaults = node.input(2);
  table.checkTypes(keys.getType(), defaults.getType());
  Shape batch = table.getBatch(keys, table.getKeyShape());
  Shape shape = checkShape(join({batch, table.getValueShape()}));
  bool isOne = defaults.getRank() == table.header.value.rank;
  checkSameShape(defaults.getShape(), isOne ? table.getValueShape() : shape,
                 "the default");
  Index step = int(!isOne && table.header.kind == TableKind::Mutable);
  return table.call("find",
                    {Scalar(product(batch)), keys, defaults, Scalar(step)},
                    uninitialized(shape, table.valueType))[0];
}

static Tensor size(Node &node) {
  return TableOperand(node).call("size", {},
                                 uninitialized({}, dtype::int64()))[0];
}

static Tensors exportRows(Node &node) {
  TableOperand table(node);
  table.checkTypes(node.getOutputType(0), node.getOutputType(1));
  Tensor count =
      table.call("count_rows", {}, uninitialized({}, dtype::int64()))[0];
  Index rows = max(toIndex(count.at(0)), Index(0));
  auto make = [&](const rt::TableColumn &column, DType type) {
    return uninitialized(checkShape(join({rows, table.getRowShape(column)})),
                         type);
  };
  return table.call("export", {},
                    {make(table.header.key, table.keyType),
                     make(table.header.value, table.valueType)});
}

/// Passes the keys and the values that are a node's inputs.
static Tensors write(Node &node, const TableOperand &table, StringRef function,
                     Indices keyShape, Indices valueShape) {
  Tensor keys = node.input(1), values = node.input(2);
  table.checkTypes(keys.getType(), values.getType());
  Shape batch = table.getBatch(keys, keyShape);
  checkSameShape(values.getShape(), join({batch, valueShape}), "the values");
  return table.call(function, {Scalar(product(batch)), keys, values});
}

static Tensors importRows(Node &node) {
  TableOperand table(node);
  return write(node, table, "import", table.getRowShape(table.header.key),
               table.getRowShape(table.header.value));
}

static Tensors initialize(Node &node) {
  TableOperand(node).checkKind(/*isStatic=*/true);
  node.input(1, 1);
  return importRows(node);
}

/// Reads all the pairs as one batch.
static Tensors initializeFromDataset(Node &node) {
  TableOperand table(node);
  table.checkKind(/*isStatic=*/true);
  Recipe recipe{"batch", getDataset(node.input(1)).type, {node.input(1)}};
  if (recipe.type != ElementType{{Component::Plain, table.keyType, {}, {}},
                                 {Component::Plain, table.valueType, {}, {}}})
    refuse("each element must be two scalars, of " +
           tf::getDTypeName(table.keyType) + " and " +
           tf::getDTypeName(table.valueType));
  addBatching(recipe, INT64_MAX, asBool(false));
  Tensor batches = makeDataset(recipe);
  if (TensorBuilder::get().failed())
    return {};
  Iterator iterator = Iterator::over(getDataset(batches));
  Tensor found = iterator.advance(Iterator::ReportEnd);
  require(Iterator::hasElement(found), "the dataset was empty");
  Tensors rows = iterator.read(found);
  iterator.stop();
  return table.call("import", {Scalar(rows[0].getCount()), rows[0], rows[1]});
}

static Tensors insert(Node &node) {
  TableOperand table(node);
  table.checkKind(/*isStatic=*/false);
  return write(node, table, "insert", table.getKeyShape(),
               table.getValueShape());
}

static Tensors remove(Node &node) {
  TableOperand table(node);
  Tensor keys = node.input(1);
  table.checkKind(/*isStatic=*/false);
  table.checkTypes(keys.getType(), table.valueType);
  return table.call(
      "remove",
      {Scalar(product(table.getBatch(keys, table.getKeyShape()))), keys});
}

//===----------------------------------------------------------------------===//
// Vocabulary files
//===----------------------------------------------------------------------===//

static int64_t readIndex(Node &node, StringRef attribute, DType type) {
  using Format = firn_rt_vocabulary;
  int64_t index = node.attr<int64_t>(attribute);
  bool fits = type == dtype::int64();
  if (index != Format::LineNumber)
    fits |= isString(type) || type == dtype::int32();
  if (index >= 0)
    fits |= type.isF32() || type.isF64();
  if (index < Format::WholeLine)
    refuse(attribute + " must be at least -2, but is " + llvm::Twine(index));
  else if (!fits)
    refuse(attribute + " asks for " +
           (index == Format::LineNumber  ? "the line number"
            : index == Format::WholeLine ? "the whole line"
                                         : "a column") +
           ", which cannot be read as " + tf::getDTypeName(type));
  return index;
}

/// TensorFlow takes these marks as parts of the words, which then never match.
static void warnOfMarks(Node &node, StringRef name, StringRef contents) {
  StringRef mark;
  if (contents.starts_with("\xef\xbb\xbf"))
    mark = "begins with a byte order mark, which is read as part of line 1";
  if (contents.drop_back(!contents.empty()).contains('\r') &&
      !contents.contains('\n'))
    mark = "ends its lines with CR alone, and is read as one line";
  if (!mark.empty())
    mlir::emitWarning(node.getOperation()->getLoc())
        << name << " " << mark << ", as in TensorFlow";
}

/// The importer has put the file's bytes in the attribute `contents`.
static Tensors initializeFromTextFile(Node &node) {
  TableOperand table(node);
  table.checkKind(/*isStatic=*/true);
  StringRef delimiter = node.attr<StringRef>("delimiter", "\t");
  if (delimiter.size() != 1)
    refuse("the delimiter must be one byte");
  int64_t size = node.attr<int64_t>("vocab_size", -1);
  if (size < -1)
    refuse("vocab_size must be at least -1, but is " + llvm::Twine(size));
  Shape format{readIndex(node, "key_index", table.keyType),
               readIndex(node, "value_index", table.valueType), size,
               delimiter.empty() ? 0 : delimiter[0],
               node.attr<int64_t>("offset", 0)};
  auto names = getConstantStrings(node.input(1), 1);
  StringRef name =
      names && !names->empty() ? StringRef(names->front()) : "the file";
  StringRef contents = node.attr<StringRef>("contents");
  warnOfMarks(node, name, contents);
  return table.call("read_file",
                    {fromIndices(format, dtype::int64()), stringConstant(name),
                     stringConstant(contents)});
}

void addTablesRules(RuleTable &rules) {
  using enum TableKind;
  auto add = [&](StringRef op, StringRef signature, auto lower) -> Rule & {
    return rules.add(op, signature, lower).withHandles();
  };
  // The ops of version 1 declare a handle as a string.
  add("HashTable", "-> string", table<Static>);
  add("HashTableV2", "-> resource", table<Static>);
  add("AnonymousHashTable", "-> resource", anonymousTable<Static>);
  add("MutableHashTable", "-> string", table<Mutable>);
  add("MutableHashTableV2", "-> resource", table<Mutable>);
  add("AnonymousMutableHashTable", "-> resource", anonymousTable<Mutable>);
  add("MutableHashTableOfTensors", "-> string", table<Mutable>);
  add("MutableHashTableOfTensorsV2", "-> resource", table<Mutable>);
  add("AnonymousMutableHashTableOfTensors", "-> resource",
      anonymousTable<Mutable>);

  StringRef limit = "The empty and the deleted key must be known at compile "
                    "time.";
  add("MutableDenseHashTable", "key_dtype -> string", table<Dense>)
      .limit(limit);
  add("MutableDenseHashTableV2", "key_dtype, key_dtype -> resource",
      table<Dense>)
      .limit(limit);
  add("AnonymousMutableDenseHashTable", "key_dtype, key_dtype -> resource",
      anonymousTable<Dense>)
      .limit(limit);

  add("InitializeTable", "string, Tkey, Tval ->", initialize);
  add("InitializeTableV2", "resource, Tkey, Tval ->", initialize);
  add("InitializeTableFromDataset", "resource, variant ->",
      initializeFromDataset);
  limit = "The file is read at compile time.";
  add("InitializeTableFromTextFile", "string, string ->",
      initializeFromTextFile)
      .limit(limit);
  add("InitializeTableFromTextFileV2", "resource, string ->",
      initializeFromTextFile)
      .limit(limit);

  add("LookupTableFind", "string, Tin, Tout -> Tout", find);
  add("LookupTableFindV2", "resource, Tin, Tout -> Tout", find);
  add("LookupTableSize", "string -> int64", size);
  add("LookupTableSizeV2", "resource -> int64", size);
  add("LookupTableExport", "string -> keys:Tkeys, values:Tvalues", exportRows);
  add("LookupTableExportV2", "resource -> keys:Tkeys, values:Tvalues",
      exportRows);
  add("LookupTableImport", "string, Tin, Tout ->", importRows);
  add("LookupTableImportV2", "resource, Tin, Tout ->", importRows);
  add("LookupTableInsert", "string, Tin, Tout ->", insert);
  add("LookupTableInsertV2", "resource, Tin, Tout ->", insert);
  add("LookupTableRemoveV2", "resource, Tin ->", remove);
}

} // namespace firn
