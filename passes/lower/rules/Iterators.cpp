// Iterators, and the other ops that read a dataset.

#include "dialects/tf/DType.h"
#include "passes/lower/Strings.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/data/Iteration.h"
#include "passes/lower/objects/SharedResource.h"

namespace firn {

namespace {
/// What has been found out about an iterator's elements.
struct Known {
  ElementType type;
  /// Whether the iterator can have no other dataset than the one of this type.
  bool isExact;
};
} // namespace

static Scalar getNumber(const Tensor &handle) {
  if (const auto *fed = Objects::get().find<FedIterator>(handle))
    return fed->number();
  return getSharedResource(handle, iteratorKind).number;
}

static const Known *getKnown(const Tensor &handle) {
  SharedResource *resource = findSharedResource(handle);
  return resource ? std::any_cast<Known>(&resource->info) : nullptr;
}

/// What the node declares, made more exact by what is known.
static ElementType getExpectedType(Node &node, const Known *known) {
  auto shapes =
      node.attr<llvm::SmallVector<mlir::Attribute>>("output_shapes", {});
  ElementType type;
  for (auto [i, dtype] :
       llvm::enumerate(node.attr<llvm::SmallVector<DType>>("output_types"))) {
    auto declared = i < shapes.size()
                        ? llvm::dyn_cast<mlir::DenseI64ArrayAttr>(shapes[i])
                        : nullptr;
    Component &component = type.emplace_back(
        Component{isHandleType(dtype) ? Component::Boxed : Component::Plain,
                  dtype,
                  declared ? Integers(declared.asArrayRef()) : Integers(),
                  {}});
    const Component *found =
        known && i < known->type.size() && known->type[i].type == component.type
            ? &known->type[i]
            : nullptr;
    if (found)
      component.elements = found->elements;
    if (found && found->kind == Component::Nested) {
      component = *found;
    } else if (found && !declared) {
      component.shape.assign(found->shape.size(), -1);
    } else if (!declared) {
      refuse("component " + llvm::Twine(i) +
                 " of the iterator has no known rank",
             "compile the entry that initializes the iterator too, or give the "
             "iterator output_shapes");
    }
    if (found && known->isExact &&
        found->shape.size() == component.shape.size())
      for (auto [size, actual] : llvm::zip(component.shape, found->shape))
        size = size < 0 ? actual : size;
  }
  return type;
}

static Iterator getIterator(Node &node) {
  return {getNumber(node.input(0)),
          getExpectedType(node, getKnown(node.input(0)))};
}

static Tensors anonymousIterator(Node &node) {
  Tensors results(node.getNumOutputs(), makeAbsent());
  results[0] =
      makeSharedHandle(SharedResources::get().addUnnamed(iteratorKind));
  return results;
}

static Tensor oneShotIterator(Node &node) {
  Tensor handle = makeSharedHandle(node, iteratorKind);
  Recipe factory;
  ElementType results =
      addCallback(factory, NodeFunction(node, "dataset_factory"), {});
  findSharedResource(handle)->info = Known{getInnerType(results), false};
  factory.arguments.insert(factory.arguments.begin(), getNumber(handle));
  callRuntime("firn_rt_iterator_one_shot", factory.arguments, {});
  return handle;
}

static Tensors makeIterator(Node &node) {
  Dataset dataset = getDataset(node.input(0));
  callRuntime("firn_rt_iterator_start",
              {getNumber(node.input(1)), dataset.handle()}, {});
  SharedResource *resource = findSharedResource(node.input(1));
  if (!resource)
    return {};
  // Only the function that makes an anonymous iterator can start it.
  bool isExact = resource->name.empty() && !resource->info.has_value();
  resource->info = Known{dataset.type, isExact};
  return {};
}

static Tensors getNext(Node &node) {
  Iterator iterator = getIterator(node);
  if (TensorBuilder::get().failed())
    return {};
  return iterator.read(iterator.advance(Iterator::FailAtEnd));
}

static Tensors getNextAsOptional(Node &node) {
  Iterator iterator = getIterator(node);
  if (TensorBuilder::get().failed())
    return {};
  Tensor found = iterator.advance(Iterator::ReportEnd);
  return branch(
      Iterator::hasElement(found),
      [&] { return Tensors{makeHandle(Optional::of(iterator.read(found)))}; },
      [] { return Tensors{makeHandle(Optional())}; });
}

/// The handle is the iterator's name, and so the same in every instance.
static Tensor toStringHandle(Node &node) {
  SharedResource &resource = getSharedResource(node.input(0), iteratorKind);
  Tensor name =
      stringConstant(resource.name.empty()
                         ? "anonymous iterator " + llvm::itostr(resource.number)
                         : resource.name);
  callRuntime("firn_rt_iterator_publish", {Scalar(resource.number), name}, {});
  return name;
}

static Tensor fromStringHandle(Node &node) {
  return makeHandle(FedIterator{
      fromScalar(callForWord("firn_rt_iterator_find", {node.input(0, 0)}))});
}

static Tensors reduceElements(Node &node) {
  node.ignore({"use_inter_op_parallelism"});
  NodeFunction function(node, "f");
  return reduceDataset(
      getDataset(node.input(0)),
      node.inputs().drop_front().drop_back(function.captured.size()), function);
}

static Tensors singleElement(Node &node) {
  Iterator iterator = Iterator::over(getDataset(node.input(0)));
  Tensor found = iterator.advance(Iterator::ReportEnd);
  require(Iterator::hasElement(found), "the dataset was empty");
  Tensors element = iterator.read(found);
  require(!Iterator::hasElement(iterator.advance(Iterator::ReportEnd)),
          "the dataset had more than one element");
  iterator.stop();
  return element;
}

static Tensor cardinality(Node &node) {
  if (node.attr<llvm::StringRef>("cardinality_options", "") != "")
    refuse("the attribute 'cardinality_options' is not supported");
  return fromScalar(callForWord("firn_rt_data_cardinality",
                                {getDataset(node.input(0)).handle()}));
}

void addIteratorsRules(RuleTable &rules) {
  auto add = [&](llvm::StringRef op, llvm::StringRef signature,
                 auto lower) -> Rule & {
    return addDatasetRule(rules, op, signature, lower);
  };
  for (const char *op : {"Iterator", "IteratorV2"})
    add(op, "-> resource",
        [](Node &node) { return makeSharedHandle(node, iteratorKind); });
  for (const char *op : {"AnonymousIterator", "AnonymousIteratorV3"})
    add(op, "-> resource", anonymousIterator);
  add("AnonymousIteratorV2", "-> handle:resource, deleter:variant",
      anonymousIterator);
  add("DeleteIterator", "resource, variant ->", [](Node &node) {
    Iterator{getNumber(node.input(0)), {}}.stop();
    return Tensors();
  });
  add("OneShotIterator", "-> resource", oneShotIterator);
  add("MakeIterator", "variant, resource ->", makeIterator);
  for (const char *op : {"IteratorGetNext", "IteratorGetNextSync"})
    add(op, "resource -> output_types", getNext);
  add("IteratorGetNextAsOptional", "resource -> variant", getNextAsOptional);
  add("IteratorToStringHandle", "resource -> string", toStringHandle)
      .limit("The handle is the iterator's name.");
  for (const char *op :
       {"IteratorFromStringHandle", "IteratorFromStringHandleV2"})
    add(op, "string -> resource", fromStringHandle);

  add("ReduceDataset", "variant, Tstate, f:Targuments -> output_types",
      reduceElements);
  add("DatasetToSingleElement", "variant -> output_types", singleElement);
  for (const char *op :
       {"DatasetCardinality", "ExperimentalDatasetCardinality"})
    add(op, "variant -> int64", cardinality);
}

} // namespace firn
