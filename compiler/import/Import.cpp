// The importer's steps: resolve and prune, check, then build.

#include "compiler/import/Import.h"

#include "compiler/import/Failure.h"
#include "compiler/import/FeedTypes.h"
#include "compiler/import/ModuleBuilder.h"
#include "compiler/import/UnsupportedOps.h"
#include "compiler/import/evaluation/EvaluationLoop.h"
#include "compiler/import/load/Loader.h"
#include "dialects/tf/DType.h"
#include "dialects/tf/Producer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace firn::importer;
using llvm::Error;
using llvm::Expected;

namespace firn {

/// "entry 'main': (x float32[?,784]) -> (scores)"
static std::string describeEntry(const Subgraph &subgraph, TypeRange types) {
  SmallVector<std::string> inputs, outputs;
  for (auto [feed, type] : llvm::zip_equal(subgraph.feeds, types)) {
    auto tensor = cast<RankedTensorType>(type);
    inputs.push_back(llvm::formatv("{0} {1}[{2}]", feed.name,
                                   tf::getDTypeName(tensor.getElementType()),
                                   formatSizes(*getSizes(tensor))));
  }
  for (const Fetch &fetch : subgraph.fetches)
    outputs.push_back(fetch.name);
  return llvm::formatv("entry '{0}': ({1}) -> ({2})", subgraph.name,
                       llvm::join(inputs, ", "), llvm::join(outputs, ", "));
}

static Error buildModule(const Model &model, ArrayRef<Entry> entries,
                         const LoadOptions &options, const Graph &graph,
                         ModuleOp module) {
  Expected<Checkpoints> checkpoints = Checkpoints::open(model, options);
  if (!checkpoints)
    return checkpoints.takeError();
  Loader loader(model, graph, options, std::move(*checkpoints));

  // Faults that do not follow from each other are all reported in one run.
  Error errors = Error::success();
  auto keep = [&](Error error) {
    errors = joinErrors(std::move(errors), std::move(error));
  };
  llvm::StringSet<> names;
  auto checkIsNew = [&](StringRef name) {
    if (!names.insert(name).second)
      keep(fail("two entries are named '{0}'\nstart each with --entry NAME",
                name));
  };

  Program program(graph);
  std::deque<EvaluationLoop> loops;
  for (const Entry &entry : entries) {
    if (entry.evaluation) {
      EvaluationLoop &loop = loops.emplace_back(graph, entry);
      checkIsNew(loop.getName());
      keep(loop.plan(loader, program));
      continue;
    }
    Expected<Subgraph> subgraph = resolveEntry(graph, model.signatures, entry);
    if (!subgraph) {
      keep(subgraph.takeError());
      continue;
    }
    checkIsNew(subgraph->name);
    keep(checkPlaceholdersAreFed(graph, *subgraph));
    keep(program.addEntry(std::move(*subgraph)));
  }
  AttributeCache attributes;
  Error loadErrors = loader.plan(program, attributes);
  keep(checkOpsAreSupported(program));
  for (Routine &entry : program.entries)
    if (!entry.subgraph.isPart)
      keep(getFeedTypes(graph, entry.subgraph).moveInto(entry.inputTypes));
  keep(std::move(loadErrors));
  if (errors)
    return errors;

  for (const Routine &entry : program.entries)
    if (entry.subgraph.isDefault)
      emitRemark(module.getLoc(),
                 describeEntry(entry.subgraph, entry.inputTypes));
  SymbolTable symbols(module);
  if (Error error = buildProgram(program, symbols, attributes))
    return error;
  for (EvaluationLoop &loop : loops)
    if (Error error = loop.build(symbols))
      return error;
  return loader.build(symbols);
}

OwningOpRef<ModuleOp> importModel(const Model &model, ArrayRef<Entry> entries,
                                  const LoadOptions &options,
                                  MLIRContext &context) {
  context.loadDialect<func::FuncDialect>();
  ModelGraph own(model, context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  if (int32_t producer = model.graph.versions().producer())
    (*module)->setAttr(tf::producerAttr,
                       Builder(&context).getI32IntegerAttr(producer));
  std::vector<Entry> chosen =
      entries.empty() ? getDefaultEntries(model) : entries.vec();
  if (Error errors = buildModule(model, chosen, options, own.graph, *module)) {
    emitErrors(context, std::move(errors));
    return nullptr;
  }
  return module;
}

static bool isModelFile(const Model &model, const LoadOptions &options,
                        StringRef path) {
  if (!llvm::sys::fs::exists(path))
    return false;
  if (llvm::sys::fs::equivalent(model.file, path))
    return true;
  auto checkpoints = expectedToOptional(Checkpoints::open(model, options));
  auto hasFile = [&](const std::optional<Checkpoint> &checkpoint) {
    return checkpoint && checkpoint->hasFile(path);
  };
  return checkpoints &&
         (hasFile(checkpoints->main) || hasFile(checkpoints->warmStart));
}

Error checkIsNoModelFile(const Model &model, const LoadOptions &options,
                         StringRef path) {
  if (isModelFile(model, options, path))
    return fail("the output would overwrite the model\ngive -o another path");
  return Error::success();
}

void emitErrors(MLIRContext &context, Error errors) {
  // Entries that share nodes run into the same faults.
  llvm::StringSet<> seen;
  handleAllErrors(std::move(errors), [&](const llvm::ErrorInfoBase &error) {
    std::string message = error.message();
    if (!seen.insert(message).second)
      return;
    auto lines = llvm::split(message, '\n');
    InFlightDiagnostic diagnostic =
        emitError(UnknownLoc::get(&context), *lines.begin());
    for (StringRef line : llvm::drop_begin(lines))
      diagnostic.attachNote() << line.str();
  });
}

} // namespace firn
