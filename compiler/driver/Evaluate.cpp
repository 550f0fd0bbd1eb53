// The entry is compiled for the very sizes of the files, and called once.

#include "compiler/driver/Evaluate.h"

#include "compiler/driver/Arrays.h"
#include "compiler/driver/LoadedModel.h"
#include "compiler/driver/ModelContext.h"
#include "compiler/import/Failure.h"
#include "runtime/core/DType.h"

#include "llvm/ADT/ScopeExit.h"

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
  std::vector<firn_tensor> inputs, outputs;
  for (auto [array, info] :
       zip_equal(arrays, ArrayRef(entry.inputs, entry.input_count))) {
    if (array.dtype != info.dtype)
      return fail("input '{0}' is {1}, but its file holds {2}\nconvert the "
                  "array with astype before saving it",
                  info.name, rt::DTypes[info.dtype].name,
                  rt::DTypes[array.dtype].name);
    inputs.push_back(array.tensor);
  }
  ArrayRef results(entry.outputs, entry.output_count);
  std::vector<std::vector<char>> buffers;
  for (const firn_tensor_info &info : results) {
    int64_t bytes = rt::isView(info)
                        ? 0
                        : rt::countBytes(info.dtype, info.rank, info.shape);
    outputs.push_back({buffers.emplace_back(bytes).data()});
  }

  firn_options settings{.threads = options.threads,
                        .seed = uint64_t(options.evaluation.seed)};
  firn_instance *instance = nullptr;
  if (model.create(&settings, &instance) != FIRN_OK) {
    StringRef cause = model.error(nullptr);
    return fail("{0}", cause.empty() ? "out of memory" : cause);
  }
  scope_exit destroy([&] { model.destroy(instance); });
  firn_status status = model.call(instance, 0, inputs.data(), outputs.data());
  if (status == FIRN_END_OF_DATA && model.entry_count > 1)
    status = model.call(instance, 1, inputs.data(), outputs.data());
  if (status != FIRN_OK)
    return fail("{0}", model.error(instance));

  json::OStream json(out);
  json.object([&] {
    for (auto [info, tensor] : zip_equal(results, outputs)) {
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
