// Gathers what the user, the signature and the graph say about a fed tensor.

#include "compiler/import/FeedTypes.h"

#include "compiler/import/Attributes.h"
#include "compiler/import/Failure.h"

using namespace llvm;

namespace firn::importer {

/// The first producer that wrote an unknown shape differently from a scalar's.
static constexpr int scalarPlaceholderVersion = 22;

static std::string describe(const Feed &feed) {
  return formatv("input '{0}' ({1})", feed.name, feed.tensor.first->op());
}

namespace {
class DTypeFinder {
public:
  DTypeFinder(const Graph &graph, const Subgraph &subgraph)
      : graph(graph), subgraph(subgraph) {}

  Expected<mlir::Type> find(const Feed &feed);

private:
  mlir::Type askReaders(TensorRef tensor);

  const Graph &graph;
  const Subgraph &subgraph;
  /// The dtype that a reader wants of each tensor. Few entries need this.
  std::optional<DenseMap<TensorRef, mlir::Type>> wanted;
};
} // namespace

mlir::Type DTypeFinder::askReaders(TensorRef tensor) {
  if (wanted)
    return wanted->lookup(tensor);

  wanted.emplace();
  for (const Feed &feed : subgraph.feeds)
    wanted->try_emplace(feed.tensor);
  for (const Node *reader : subgraph.nodes) {
    const tf::Schema *schema = graph.getSchema(*reader);
    for (auto [index, text] : enumerate(reader->input())) {
      Edge edge(text);
      auto entry = wanted->find({graph.lookup(edge.node), edge.index});
      if (schema && !edge.isControl && entry != wanted->end() && !entry->second)
        entry->second = schema->getInputType(
            convertSchemaAttributes(graph, *reader), index);
    }
  }
  return wanted->lookup(tensor);
}

Expected<mlir::Type> DTypeFinder::find(const Feed &feed) {
  auto [node, index] = feed.tensor;
  mlir::MLIRContext *context = graph.getContext();
  if (auto dtypes = getOutputDTypes(graph, *node)) {
    if (Error error = graph.checkOutputIndex(feed.tensor, dtypes->size()))
      return error;
    return (*dtypes)[index];
  }
  if (isPlaceholder(*node))
    if (Error error = graph.checkOutputIndex(feed.tensor, 1))
      return error;

  for (StringRef name : {"output_types", "component_types", "Tout", "dtype"}) {
    const proto::AttrValue *attr = findAttr(*node, name);
    if (attr && attr->has_type() && index == 0)
      return convertDType(context, attr->type());
    if (!attr || attr->list().type().empty())
      continue;
    const auto &dtypes = attr->list().type();
    if (Error error = graph.checkOutputIndex(feed.tensor, dtypes.size()))
      return error;
    return convertDType(context, dtypes[static_cast<int>(index)]);
  }
  if (feed.info && feed.info->dtype() != proto::DT_INVALID)
    return convertDType(context, feed.info->dtype());
  if (mlir::Type dtype = askReaders(feed.tensor))
    return dtype;
  // This comes last, since for some ops it is only the dtype of the inputs.
  if (const auto *attr = findAttr(*node, "T"); attr && attr->has_type())
    return convertDType(context, attr->type());
  return fail("the graph does not give its dtype\nfeed a later tensor instead");
}

/// The shape that a placeholder demands of its value.
static std::optional<Sizes> getDeclaredSizes(const Graph &graph,
                                             const Node &node) {
  const proto::AttrValue *attr = findAttr(node, "shape");
  if (!attr || !attr->has_shape() ||
      !(isPlaceholder(node) || node.op() == "PlaceholderWithDefault"))
    return std::nullopt;
  if (node.op() == "Placeholder" && attr->shape().dim().empty() &&
      graph.getDef().versions().producer() < scalarPlaceholderVersion)
    return std::nullopt;
  return getSizes(attr->shape());
}

static std::optional<Sizes> getListedSizes(const Node &node, StringRef name,
                                           unsigned index) {
  const proto::AttrValue *attr = findAttr(node, name);
  if (!attr || index >= static_cast<unsigned>(attr->list().shape_size()))
    return std::nullopt;
  return getSizes(attr->list().shape(static_cast<int>(index)));
}

/// The shapes of a queue's elements are on the queue, not on its dequeue ops.
static std::optional<Sizes> getDequeuedSizes(const Graph &graph,
                                             TensorRef tensor) {
  auto [node, index] = tensor;
  StringRef op = node->op();
  if (!op.consume_front("QueueDequeue") || node->input().empty())
    return std::nullopt;
  const Node *queue = graph.lookup(Edge(node->input(0)).node);
  auto sizes = queue ? getListedSizes(*queue, "shapes", index) : std::nullopt;
  if (sizes && (op.starts_with("Many") || op.starts_with("UpTo")))
    sizes->insert(sizes->begin(), -1);
  return sizes;
}

/// The shape that the tensor had when the model was saved. A feed may differ.
static std::optional<Sizes> getRecordedSizes(const Graph &graph,
                                             const Feed &feed) {
  auto [node, index] = feed.tensor;
  if (feed.info && feed.info->has_tensor_shape())
    if (auto sizes = getSizes(feed.info->tensor_shape()))
      return sizes;
  for (StringRef name : {"_output_shapes", "output_shapes"})
    if (auto sizes = getListedSizes(*node, name, index))
      return sizes;
  if (const auto *attr = findAttr(*node, "value"); attr && attr->has_tensor())
    return getSizes(attr->tensor().tensor_shape());
  return getDequeuedSizes(graph, feed.tensor);
}

/// The sizes that satisfy both, if any do.
static std::optional<Sizes> intersect(Sizes a, ArrayRef<int64_t> b) {
  if (a.size() != b.size())
    return std::nullopt;
  for (auto [size, other] : zip_equal(a, b)) {
    if (size == -1)
      size = other;
    else if (other != -1 && other != size)
      return std::nullopt;
  }
  return a;
}

static Expected<Sizes> getFeedSizes(const Graph &graph, const Feed &feed) {
  std::optional<Sizes> declared = getDeclaredSizes(graph, *feed.tensor.first);
  if (declared && feed.sizes) {
    if (auto sizes = intersect(*declared, *feed.sizes))
      return *sizes;
    return fail("{0} has shape [{1}], which does not allow [{2}]\nonly the "
                "sizes that are ? in the graph can be chosen",
                describe(feed), formatSizes(*declared),
                formatSizes(*feed.sizes));
  }
  for (const auto &sizes :
       {feed.sizes, declared, getRecordedSizes(graph, feed)})
    if (sizes)
      return *sizes;
  return fail("{0} has no known rank\ngive its shape, with ? for sizes that "
              "vary: --input {1}=?,224,224,3",
              describe(feed), feed.name);
}

static Expected<mlir::Type> getFeedType(const Graph &graph, DTypeFinder &dtypes,
                                        const Feed &feed) {
  Expected<mlir::Type> dtype = dtypes.find(feed);
  if (!dtype)
    return about(describe(feed), dtype.takeError());
  Expected<Sizes> sizes = getFeedSizes(graph, feed);
  if (!sizes)
    return sizes.takeError();
  Expected<mlir::RankedTensorType> type = getTensorType(*sizes, *dtype);
  if (!type)
    return about(describe(feed), type.takeError());
  return *type;
}

Expected<SmallVector<mlir::Type>> getFeedTypes(const Graph &graph,
                                               const Subgraph &subgraph) {
  DTypeFinder dtypes(graph, subgraph);
  SmallVector<mlir::Type> types;
  Error errors = Error::success();
  for (const Feed &feed : subgraph.feeds)
    errors = joinErrors(
        std::move(errors),
        getFeedType(graph, dtypes, feed).moveInto(types.emplace_back()));
  if (errors)
    return errors;
  return types;
}

Expected<mlir::TensorType>
getKnownType(const Graph &graph, const Subgraph &subgraph, const Feed &feed) {
  DTypeFinder dtypes(graph, subgraph);
  if (feed.sizes || !errorToBool(getFeedSizes(graph, feed).takeError())) {
    Expected<mlir::Type> type = getFeedType(graph, dtypes, feed);
    if (!type)
      return type.takeError();
    return cast<mlir::TensorType>(*type);
  }
  Expected<mlir::Type> dtype = dtypes.find(feed);
  if (!dtype)
    return about(describe(feed), dtype.takeError());
  return mlir::UnrankedTensorType::get(*dtype);
}

} // namespace firn::importer
