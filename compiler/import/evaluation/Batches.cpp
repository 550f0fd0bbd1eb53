// A batch is a slice of the entry's argument, which later fuses with its users.

#include "compiler/import/evaluation/Batches.h"

#include "compiler/import/Failure.h"
#include "compiler/import/FeedTypes.h"

using namespace mlir;
using llvm::Expected;

namespace firn::importer {

static Expected<RankedTensorType>
getFeedType(const Graph &graph, const Subgraph &subgraph, const Feed &feed) {
  auto types = getFeedTypes(graph, {.feeds = {feed}, .nodes = subgraph.nodes});
  if (!types)
    return types.takeError();
  return cast<RankedTensorType>(types->front());
}

/// `all` and `own` are the sizes of the data and of the tensor, where known.
static void setLayout(BatchedInput &input, const std::optional<Sizes> &all,
                      const std::optional<Sizes> &own,
                      const Evaluation &evaluation) {
  if (all && own && all->size() == own->size() + 1) {
    input.layout = BatchedInput::Stacked;
    return;
  }
  if ((all && all->empty()) || (own && own->empty()))
    return;
  if (!evaluation.batchSizes.empty()) {
    input.bounds = {0};
    for (int64_t rows : evaluation.batchSizes)
      input.bounds.push_back(input.bounds.back() + rows);
    if (all && all->front() == input.bounds.back())
      input.layout = BatchedInput::Listed;
    return;
  }
  std::optional<int64_t> batchSize = evaluation.batchSize;
  int64_t rows = own ? own->front() : -1;
  if (batchSize ? rows == -1 || rows == *batchSize
                : rows > 0 && all && all->front() != rows) {
    input.layout = BatchedInput::Rows;
    input.batchSize = batchSize.value_or(rows);
    input.isExact = rows != -1 || (all && all->front() % input.batchSize == 0 &&
                                   all->front() != -1);
  } else if (!batchSize && !(all && own)) {
    input.layout = BatchedInput::Stacked;
  }
}

Expected<BatchedInput> chooseLayout(const Graph &graph,
                                    const Subgraph &subgraph, Feed feed,
                                    const Evaluation &evaluation) {
  std::optional<Sizes> all = std::exchange(feed.sizes, std::nullopt), own;
  if (auto type = expectedToOptional(getFeedType(graph, subgraph, feed)))
    own = getSizes(*type);
  BatchedInput input{feed.name};
  setLayout(input, all, own, evaluation);

  feed.sizes = all;
  if (all && input.layout == BatchedInput::Stacked)
    feed.sizes->erase(feed.sizes->begin());
  bool isCut = input.layout >= BatchedInput::Rows;
  if (all && isCut)
    feed.sizes->front() = -1;
  Expected<RankedTensorType> batch = getFeedType(graph, subgraph, feed);
  if (!batch)
    return batch.takeError();

  Sizes sizes = *getSizes(*batch);
  int64_t first = all && !all->empty() ? all->front() : -1;
  if (input.layout == BatchedInput::Stacked)
    sizes.insert(sizes.begin(), first);
  if (isCut)
    sizes.front() = first;
  if (llvm::Error error =
          getTensorType(sizes, batch->getElementType()).moveInto(input.type))
    return about("input '" + feed.name + "'", std::move(error));
  return input;
}

static Value getFirstSize(OpWriter &write, Value data) {
  Value shape = write(
      "Shape", data, {{"out_type", TypeAttr::get(write.builder.getI64Type())}});
  return write("GatherV2", {shape, write.number(0), write.number(0)});
}

Value BatchedInput::count(OpWriter &write, Value data) const {
  if (layout == Listed)
    return write.number(std::ssize(bounds) - 1);
  Value first = getFirstSize(write, data);
  if (layout == Stacked)
    return first;
  Value size = write.number(batchSize);
  if (isExact)
    write.require(
        write("Equal", {write("FloorMod", {first, size}), write.number(0)}),
        llvm::formatv("the rows of input '{0}' do not fill its batches, which "
                      "the graph fixes at {1}",
                      name, batchSize)
            .str());
  return write("FloorDiv",
               {write("AddV2", {first, write.number(batchSize - 1)}), size});
}

Value BatchedInput::take(OpWriter &write, Value data, Value step) const {
  if (layout == Whole)
    return data;
  Values begin(type.getRank(), write.number(0));
  Values sizes(type.getRank(), write.number(-1));
  sizes[0] = write.number(layout == Rows ? batchSize : 1);
  begin[0] = write("Mul", {step, sizes[0]});
  if (layout == Rows && !isExact)
    sizes[0] =
        write("Minimum",
              {sizes[0], write("Sub", {getFirstSize(write, data), begin[0]})});
  if (layout == Listed) {
    Value list = write.numbers(bounds), axis = write.number(0);
    Value next = write("AddV2", {step, write.number(1)});
    begin[0] = write("GatherV2", {list, step, axis});
    sizes[0] = write("Sub", {write("GatherV2", {list, next, axis}), begin[0]});
  }
  Value batch = write("Slice", {data, write.pack(begin), write.pack(sizes)});
  if (layout != Stacked)
    return batch;
  return write("Squeeze", batch,
               {{"squeeze_dims", write.builder.getI64ArrayAttr(0)}});
}

} // namespace firn::importer
