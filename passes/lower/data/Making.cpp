// Describes elements to the runtime, and hands it tensors.

#include "passes/lower/data/Making.h"

#include "dialects/tf/DType.h"
#include "passes/lower/Strings.h"
#include "passes/lower/objects/SharedResource.h"

#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace firn;
using rt::data::Column;

Scalar firn::callForWord(const Twine &function,
                         ArrayRef<RuntimeArgument> arguments) {
  return callRuntime(function, arguments,
                     uninitialized({}, dtype::int64()))[0]();
}

DType firn::getColumnType(const Component &component) {
  return component.kind == Component::Nested  ? dtype::int64()
         : component.kind == Component::Boxed ? dtype::string()
                                              : component.type;
}

/// Nested datasets have equal names only if their elements are of one type.
static std::string getDTypeName(const Component &component) {
  if (component.kind != Component::Nested)
    return tf::getDTypeName(component.type);
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const Component &inner : component.elements)
    out << getDTypeName(inner) << llvm::interleaved_array(inner.shape);
  return "dataset " + llvm::utohexstr(llvm::xxh3_64bits(text));
}

static Column getColumn(const Component &component) {
  DType type = getColumnType(component);
  Column column = {};
  column.kind = component.kind == Component::Nested ? Column::Datasets
                : isString(type)                    ? Column::Strings
                                                    : Column::Numbers;
  column.width = int32_t(getElementBytes(type));
  getDTypeName(component).copy(column.dtype, sizeof column.dtype - 1);
  column.rank = std::ssize(component.shape);
  llvm::copy(component.shape, column.shape);
  return column;
}

Tensor firn::makeSpecs(ArrayRef<ElementType> types) {
  using Words = std::array<int64_t, sizeof(Column) / sizeof(int64_t)>;
  Integers words;
  for (const ElementType &type : types) {
    words.push_back(std::ssize(type));
    for (const Component &component : type)
      if (std::ssize(component.shape) > maxRank)
        refuse("an element's rank may be at most " + Twine(maxRank));
      else if (!TensorBuilder::get().failed())
        llvm::append_range(words, std::bit_cast<Words>(getColumn(component)));
  }
  // The runtime keeps its address, so it must lie among the weights.
  TensorBuilder &builder = TensorBuilder::get();
  return Tensor(ConstantOp::create(builder, builder.getI64TensorAttr(words)));
}

static Tensor toColumn(const Tensor &x) {
  if (const auto *dataset = Objects::get().find<Dataset>(x))
    return dataset->handle;
  const auto *boxes = Objects::get().find<Boxes>(x);
  return boxes ? boxes->strings : x;
}

void firn::putValues(const Scalar &record, ArrayRef<Tensor> values) {
  for (auto [number, value] : llvm::enumerate(values)) {
    Tensor column = toColumn(value);
    bool isConstant = isa_and_present<ConstantOp>(
        skipReshapes(value.getValue()).getDefiningOp());
    callRuntime("firn_rt_data_put",
                {record, Scalar(number), asBool(isConstant), column,
                 fromIndices(column.getShape(), dtype::int64())},
                {});
  }
}

static Scalar addSite() {
  return SharedResources::get().addUnnamed("dataset").number;
}

Tensor firn::fromColumn(const Component &component, const Tensor &column) {
  if (component.kind == Component::Plain)
    return column;
  if (component.kind == Component::Boxed)
    return makeHandle(Boxes{column, component.elements});
  Scalar handle = callForWord("firn_rt_data_adopt", {addSite(), column()});
  return makeHandle(Dataset{fromScalar(handle), component.elements, nullptr});
}

Tensor firn::makeDataset(const Recipe &recipe) {
  Tensors held = recipe.inputs;
  int64_t depth = 0;
  for (const Tensor &input : recipe.inputs)
    depth = std::max(depth, getDataset(input).depth + 1);
  if (depth > rt::data::MaxDepth)
    refuse("a pipeline may have at most " + Twine(rt::data::MaxDepth) +
               " steps",
           "join consecutive maps, or use flat_map for many concatenations");
  held.append(recipe.held);
  Tensor specs = makeSpecs({recipe.type, getElementType(held)});
  if (TensorBuilder::get().failed())
    return makeAbsent();

  Scalar site = addSite();
  putValues(callForWord("firn_rt_data_start",
                        {site, specs, Scalar(recipe.inputs.size())}),
            held);
  SmallVector<RuntimeArgument> arguments = {site};
  arguments.append(recipe.arguments);
  Scalar handle = callForWord("firn_rt_data_" + recipe.kind, arguments);
  return makeHandle(Dataset{fromScalar(handle), recipe.type, nullptr, depth});
}

Tensor firn::listElements(ArrayRef<Tensor> values, size_t width) {
  Recipe recipe{.kind = "tensors",
                .type = getElementType(values.take_front(width)),
                .held = Tensors(values),
                .arguments = {Scalar(values.size() / width)}};
  for (; !values.empty(); values = values.drop_front(width))
    widen(recipe.type, getElementType(values.take_front(width)));
  return makeDataset(recipe);
}

Tensor firn::zipDatasets(ArrayRef<Tensor> datasets) {
  Recipe recipe{"zip", {}, Tensors(datasets)};
  if (datasets.empty())
    refuse("needs at least one dataset");
  for (const Tensor &input : datasets)
    llvm::append_range(recipe.type, getDataset(input).type);
  return makeDataset(recipe);
}

Tensor firn::stackDatasets(ArrayRef<Tensor> datasets) {
  if (!Objects::get().find<Dataset>(datasets.front()))
    refuse(
        "can stack tensors and datasets, but no other variants or resources");
  if (TensorBuilder::get().failed())
    return makeAbsent();
  Dataset listed = getDataset(listElements(datasets, 1));
  listed.stacked = datasets.size();
  return makeHandle(listed);
}

Recipe firn::startFromInput(Node &node, StringRef kind) {
  return {kind, getDataset(node.input(0)).type, {node.input(0)}};
}

void firn::addBatching(Recipe &recipe, const Scalar &size,
                       const Scalar &dropsRemainder, rt::data::Fusion fusion) {
  bool isFull =
      dropsRemainder.getInteger().value_or(0) || size.getInteger() == 1;
  for (Component &component : recipe.type) {
    if (component.kind == Component::Nested)
      refuse("datasets that are elements cannot be batched");
    component.shape.insert(component.shape.begin(),
                           isFull ? size.getInteger().value_or(-1) : -1);
  }
  recipe.arguments = {size, dropsRemainder, asWord(fusion)};
}

bool firn::dropFirstAxis(ElementType &type) {
  if (type.empty())
    refuse("needs at least one component");
  for (auto [number, component] : llvm::enumerate(type))
    if (component.shape.empty())
      refuse("component " + Twine(number) + " is a scalar, and has no rows");
    else
      component.shape.erase(component.shape.begin());
  return !TensorBuilder::get().failed();
}

Scalar firn::getScalarInput(Node &node, unsigned number, StringRef what) {
  return getScalar(node.input(number, 0), what);
}

Scalar firn::getPositiveInput(Node &node, unsigned number, StringRef what) {
  Scalar value = getScalarInput(node, number, what);
  require(value > 0, (what + " must be greater than 0, not {}").str(),
          toIndex(value));
  return value;
}
