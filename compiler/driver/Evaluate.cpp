// The entry is compiled for the very sizes of the files, and called once.

#include "compiler/driver/Evaluate.h"

#include "compiler/driver/LoadedInstance.h"
#include "compiler/driver/LoadedModel.h"
#include "compiler/driver/ModelContext.h"
#include "compiler/import/Failure.h"

using namespace llvm;
using namespace firn;
using importer::fail;

static Expected<Entry> makeEntry(const EvaluateOptions &options,
                                 std::vector<Array> &arrays) {
  Entry entry{.ops = options.ops};
  Evaluation &evaluation = entry.evaluation.emplace(options.evaluation);
  StringRef listed;
  for (const auto &[tensor, files] : options.inputs) {
    if (Error error = Array::read(files).moveInto(arrays.emplace_back()))
      return importer::about("input '" + tensor + "'", std::move(error));
    const Array &array = arrays.back();
    entry.inputs.push_back(
        {tensor, std::vector(array.tensor.shape,
                             array.tensor.shape + array.tensor.rank)});
    if (files.size() == 1 || evaluation.batchSize)
      continue;
    if (!listed.empty() && evaluation.batchSizes != array.rows)
      return fail("the files of inputs '{0}' and '{1}' are not the same "
                  "batches: their numbers of rows differ",
                  listed, tensor);
    evaluation.batchSizes = array.rows;
    listed = tensor;
  }
  // Equal batches have a static size, which is faster.
  if (!listed.empty() && all_equal(evaluation.batchSizes) &&
      evaluation.batchSizes.front() > 0)
    evaluation.batchSize = std::exchange(evaluation.batchSizes, {}).front();
  return entry;
}

static Error run(const firn_model_info &model, const EvaluateOptions &options,
                 ArrayRef<Array> arrays, raw_ostream &out) {
  const firn_entry_info &entry = model.entries[0];
  std::vector<firn_tensor> inputs;
  for (auto [array, info] :
       zip_equal(arrays, ArrayRef(entry.inputs, entry.input_count))) {
    if (Error error = array.checkIsFor(info))
      return error;
    inputs.push_back(array.tensor);
  }
  Expected<LoadedInstance> instance = LoadedInstance::create(
      model,
      {.threads = options.threads, .seed = uint64_t(options.evaluation.seed)});
  if (!instance)
    return instance.takeError();
  int32_t called = 0;
  Error error = instance->call(called, inputs);
  if (instance->getStatus() == FIRN_END_OF_DATA && model.entry_count > 1) {
    consumeError(std::move(error));
    error = instance->call(++called, inputs);
  }
  if (error)
    return error;

  json::OStream json(out);
  json.object([&] {
    for (auto [info, tensor] :
         zip_equal(ArrayRef(entry.outputs, entry.output_count),
                   instance->getOutputs(called))) {
      json.attributeBegin(toJSONText(info.name));
      printAsJSON(json, info.dtype, tensor);
      json.attributeEnd();
    }
  });
  out << '\n';
  return Error::success();
}

LogicalResult firn::evaluate(const EvaluateOptions &options, raw_ostream &out) {
  ModelContext context(options.model);
  std::vector<Array> arrays;
  Expected<Entry> entry = makeEntry(options, arrays);
  if (!entry)
    return context.report(entry.takeError());
  FailureOr<LoadedModel> model = LoadedModel::compile(
      {.model = options.model, .entries = {*entry}, .load = options.load});
  if (failed(model))
    return failure();
  return context.report(run(model->getInfo(), options, arrays, out));
}
