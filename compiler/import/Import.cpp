// The importer's steps: resolve and prune, check, then build.

#include "compiler/import/Import.h"

#include "compiler/import/Failure.h"
#include "compiler/import/FeedTypes.h"
#include "compiler/import/ModuleBuilder.h"
#include "compiler/import/UnsupportedOps.h"
#include "dialects/tf/DType.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace firn::importer;
using llvm::Error;
using llvm::Expected;

namespace firn {

/// An entry that leaves everything open stands for the model's default.
static std::vector<Entry> getDefaultEntries(const Model &model) {
  std::vector<Entry> entries;
  for (const proto::Signature &signature : model.signatures)
    entries.push_back({.name = signature.key()});
  if (entries.empty())
    entries.emplace_back();
  return entries;
}

/// "entry 'main': (x float32[?,784]) -> (scores)"
static std::string describeEntry(const Subgraph &subgraph, TypeRange types) {
  SmallVector<std::string> inputs, outputs;
  for (auto [feed, type] : llvm::zip_equal(subgraph.feeds, types)) {
    auto tensor = cast<RankedTensorType>(type);
    Sizes sizes = tensor.getShape().vec();
    llvm::replace(sizes, ShapedType::kDynamic, int64_t{-1});
    inputs.push_back(llvm::formatv("{0} {1}[{2}]", feed.name,
                                   tf::getDTypeName(tensor.getElementType()),
                                   formatSizes(sizes)));
  }
  for (const Fetch &fetch : subgraph.fetches)
    outputs.push_back(fetch.name);
  return llvm::formatv("entry '{0}': ({1}) -> ({2})", subgraph.name,
                       llvm::join(inputs, ", "), llvm::join(outputs, ", "));
}

static Error buildModule(const Model &model, ArrayRef<Entry> entries,
                         const Graph &graph, ModuleOp module) {
  // Faults that do not follow from each other are all reported in one run.
  Error errors = Error::success();
  auto keep = [&](Error error) {
    errors = joinErrors(std::move(errors), std::move(error));
  };

  Program program(graph);
  llvm::StringSet<> names;
  for (const Entry &entry : entries) {
    Expected<Subgraph> subgraph = resolveEntry(graph, model.signatures, entry);
    if (!subgraph) {
      keep(subgraph.takeError());
      continue;
    }
    if (!names.insert(subgraph->name).second)
      keep(fail("two entries are named '{0}'\nstart each with --entry NAME",
                subgraph->name));
    keep(checkPlaceholdersAreFed(graph, *subgraph));
    keep(program.addEntry(std::move(*subgraph)));
  }
  keep(checkOpsAreSupported(program));
  for (Routine &entry : program.entries)
    keep(getFeedTypes(graph, entry.subgraph).moveInto(entry.inputTypes));
  if (errors)
    return errors;

  for (const Routine &entry : program.entries)
    if (entry.subgraph.isDefault)
      emitRemark(module.getLoc(),
                 describeEntry(entry.subgraph, entry.inputTypes));
  return buildProgram(program, module);
}

OwningOpRef<ModuleOp> importModel(const Model &model, ArrayRef<Entry> entries,
                                  MLIRContext &context) {
  context.loadDialect<func::FuncDialect>();
  Library library(model.graph.library(),
                  *context.getOrLoadDialect<tf::TFDialect>());
  Graph graph(model.graph, library);
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  std::vector<Entry> chosen =
      entries.empty() ? getDefaultEntries(model) : entries.vec();
  if (Error errors = buildModule(model, chosen, graph, *module)) {
    emitErrors(context, std::move(errors));
    return nullptr;
  }
  return module;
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
