// Decides how each resource gets its first contents: from a checkpoint, from
// its initialiser, or from an entry.

#include "compiler/import/load/Loader.h"

#include "compiler/checkpoint/ObjectGraph.h"
#include "compiler/import/Failure.h"
#include "compiler/import/ModuleBuilder.h"
#include "compiler/import/Ops.h"
#include "compiler/import/load/Declarations.h"
#include "compiler/import/load/WarmStart.h"
#include "compiler/model/Collections.h"
#include "dialects/firn/StateOps.h"

#include "llvm/Support/FileSystem.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

/// A checkpoint of another model fails for every variable.
static constexpr unsigned maxReportedResources = 10;

Error Loader::findSavedValues() {
  if (checkpoints.main)
    if (Error error =
            findSources(*inventory, *checkpoints.main).moveInto(sources))
      return error;
  if (!checkpoints.warmStart)
    return Error::success();

  Expected<WarmStart> warm =
      matchWarmStart(*inventory, *checkpoints.warmStart, options.warmStart);
  if (!warm)
    return warm.takeError();
  // A SavedModel's own value serves only where there is no initialiser.
  for (const Resource &variable : inventory->getVariables())
    if (variable.initializer)
      sources.erase(&variable);
  for (auto &[variable, source] : warm->sources)
    sources.insert_or_assign(variable, std::move(source));
  InFlightDiagnostic report =
      emitRemark(UnknownLoc::get(graph.getContext()), warm->report.front());
  for (const std::string &line : llvm::drop_begin(warm->report))
    report.attachNote() << line;
  return Error::success();
}

Expected<const Inventory &> Loader::getInventory() {
  if (inventory)
    return *inventory;
  if (Error error = Inventory::take(model, graph, checkpoints.getMain())
                        .moveInto(inventory))
    return error;
  if (Error error = findSavedValues())
    return error;
  return *inventory;
}

Expected<Loader::Phases> Loader::listSteps(const Program &program) {
  DenseSet<const Node *> runByEntries, listed;
  for (const Routine &entry : program.entries)
    runByEntries.insert_range(entry.subgraph.nodes);
  Phases phases;
  auto add = [&](Phase phase, const Node *node, StringRef resource) {
    if (node && listed.insert(node).second)
      phases[phase].push_back({node, resource.str()});
  };
  auto addGroup = [&](StringRef name, bool isAlwaysRun) -> Error {
    Expected<const Node *> group = graph.find(Edge(name).node);
    auto members = group ? ungroup(graph, **group) : group.takeError();
    if (!members)
      return about("the initialiser '" + name + "'", members.takeError());
    for (const Node *node : *members)
      if (isAlwaysRun || !runByEntries.contains(node))
        add(Rest, node, "");
    return Error::success();
  };

  if (std::string op = getInitOp(model);
      model.kind == ModelKind::SavedModel && !op.empty())
    if (Error error = addGroup(op, /*isAlwaysRun=*/true))
      return error;

  bool initializesAll = options.initialize || checkpoints.warmStart;
  bool initializesLocals = initializesAll || model.kind == ModelKind::MetaGraph;
  if (initializesLocals || initializesTables)
    for (const std::string &name :
         getCollectedNames(model, "table_initializer"))
      // Pruning a graph leaves its collections behind.
      if (graph.lookup(Edge(name).node))
        if (Error error = addGroup(name, /*isAlwaysRun=*/false))
          return error;
  for (const Resource &resource : inventory->getResources()) {
    if (hasSavedValue(resource))
      continue;
    bool isLeftToUs = !runByEntries.contains(resource.initializer);
    if (!resource.isVariable()) {
      if (isLeftToUs && (initializesLocals || initializesTables))
        add(Rest, resource.initializer, resource.name);
    } else if (!resource.isLocal) {
      if (initializesAll)
        add(Variables, resource.initializer, resource.name);
    } else if (options.initialize || (isLeftToUs && initializesLocals)) {
      add(Rest, resource.initializer, resource.name);
    }
  }
  return phases;
}

Error Loader::addInitializer(Program &program, const Usage &usage) {
  Expected<Phases> phases = listSteps(program);
  if (!phases)
    return phases.takeError();
  std::vector<InitStep *> steps;
  for (std::vector<InitStep> &phase : *phases)
    llvm::append_range(steps, llvm::make_pointer_range(phase));
  std::vector<Feed> feeds;
  for (const auto &[node, path] : assets)
    feeds.push_back({node->name(), {node, 0}});

  needed = usage.used;
  if (isSaving)
    for (const InitStep &step : (*phases)[Variables])
      if (inventory->find(step.resource)->restore)
        needed.insert(step.resource);
  if (Error error = chooseSteps(graph, feeds, steps, needed))
    return error;

  for (const std::vector<InitStep> &phase : *phases) {
    Subgraph subgraph{.name = "initializer", .feeds = feeds, .isPart = true};
    for (const InitStep &step : phase)
      if (step.isChosen) {
        subgraph.targets.push_back(step.node);
        initialized.insert(step.resource);
      }
    if (subgraph.targets.empty())
      continue;
    if (Error error = prune(graph, subgraph))
      return error;
    if (!subgraph.unfed.empty())
      return fail("creating an instance runs an initialiser that needs {0}\n"
                  "run it in an entry instead, with --op and --input {1}",
                  graph.describe(*subgraph.unfed.front()),
                  subgraph.unfed.front()->name());
    if (Error error = program.addEntry(std::move(subgraph)))
      return error;
    Routine &part = program.entries.back();
    part.inputTypes.assign(
        feeds.size(),
        UnrankedTensorType::get(tf::StringType::get(graph.getContext())));
    parts.push_back(&part);
  }
  return Error::success();
}

Error Loader::addTableHandles(Program &program) {
  Subgraph subgraph{.name = "tables", .isPart = true};
  for (const Resource &table : inventory->getResources()) {
    if (table.isVariable() || !hasSavedValue(table) ||
        !needed.contains(table.name))
      continue;
    if (graph.lookup(table.node->name()) != table.node)
      return fail("{0} cannot be restored, as only a function names it",
                  table.describe());
    restoredTables.push_back(&table);
    subgraph.fetches.push_back({table.name, {table.node, 0}});
  }
  if (restoredTables.empty())
    return Error::success();
  if (Error error = prune(graph, subgraph))
    return error;
  Error errors = checkPlaceholdersAreFed(graph, subgraph);
  errors = joinErrors(std::move(errors), program.addEntry(std::move(subgraph)));
  tableHandles = &program.entries.back();
  return errors;
}

/// For a resource that is needed and has no saved value. What the saver does
/// not restore is reported later, if nothing at all assigns it.
Error Loader::checkIsRestored(const Resource &resource, const Usage &usage) {
  if (!resource.restore || initialized.contains(resource.name))
    return Error::success();
  bool isAssigned = usage.assigned.contains(resource.name);
  if (checkpoints.warmStart)
    return isAssigned || !resource.isVariable()
               ? Error::success()
               : fail("{0} is not warm-started, and has no initialiser",
                      resource.describe());
  if (checkpoints.main)
    return isAssigned && !inventory->hasSaver()
               ? Error::success()
               : explainNoSource(resource, *checkpoints.main);
  if (model.kind != ModelKind::SavedModel || !inventory->hasSaver() ||
      (options.initialize && !resource.isVariable()))
    return Error::success();
  return fail("{0} has no value: the SavedModel has no checkpoint "
              "variables/variables.index\ncopy its whole folder, or give one "
              "with --checkpoint",
              resource.describe());
}

Error Loader::readValues(const Usage &usage) {
  Error errors = Error::success();
  unsigned failures = 0;
  auto keep = [&](Error error) {
    if (error && ++failures <= maxReportedResources)
      errors = joinErrors(std::move(errors), std::move(error));
    else
      consumeError(std::move(error));
  };
  for (const Resource &resource : inventory->getResources()) {
    bool isNeeded = needed.contains(resource.name);
    if (auto source = sources.find(&resource); source == sources.end()) {
      if (isNeeded)
        keep(checkIsRestored(resource, usage));
    } else if (isNeeded || isSaving) {
      keep(readSource(resource, source->second).moveInto(values[&resource]));
    }
  }
  if (failures > maxReportedResources)
    return joinErrors(std::move(errors), fail("{0} more cannot be restored",
                                              failures - maxReportedResources));
  return errors;
}

Error Loader::plan(Program &program, AttributeCache &attributes) {
  Tracer tracer;
  Usage usage;
  for (const Routine &entry : program.entries)
    tracer.addUsage(entry, usage);

  if (!usage.used.empty() || checkpoints.warmStart) {
    if (Error error = getInventory().takeError())
      return error;
    isSaving = usage.hasOtherWrites ||
               llvm::any_of(usage.written.keys(), [&](StringRef name) {
                 const Resource *resource = inventory->find(name);
                 return resource && resource->restore;
               });
    if (Error error = addInitializer(program, usage))
      return error;
    if (Error error = joinErrors(addTableHandles(program), readValues(usage)))
      return error;
  }
  return embedFiles(program, tracer, assets, getFolders(), attributes);
}

FileFolders Loader::getFolders() const {
  std::vector<std::string> folders = options.assetFolders;
  folders.push_back(model.getFolder());
  for (const std::string &path :
       {options.checkpoint, options.warmStart.checkpoint})
    if (llvm::sys::fs::is_directory(path))
      folders.push_back(path);
  return FileFolders(folders, options.followsLinks, options.usedFiles);
}

Error Loader::buildInitializer(SymbolTable &symbols) {
  OpBuilder builder(graph.getContext());
  Location location = builder.getUnknownLoc();
  OwningOpRef<func::FuncOp> function = func::FuncOp::create(
      location, "firn.initializer", builder.getFunctionType({}, {}));
  (*function)->setAttr(initializerAttr, builder.getUnitAttr());
  Block *body = function->addEntryBlock();
  builder.setInsertionPointToEnd(body);

  if (tableHandles)
    for (auto [table, handle] :
         llvm::zip_equal(restoredTables, callPart(builder, *tableHandles, {})))
      if (Error error =
              restoreTable(builder, graph, *table, handle, values[table]))
        return about(table->describe(), std::move(error));
  for (const Routine *part : parts) {
    Values paths;
    for (const auto &[node, path] : assets)
      paths.push_back(createText(builder, graph.getLocation(*node), path));
    callPart(builder, *part, paths);
  }
  if (body->empty())
    return Error::success();
  func::ReturnOp::create(builder, location);
  symbols.insert(function.release());
  return Error::success();
}

Error Loader::build(SymbolTable &symbols) {
  if (Error error =
          embedAssetsInDatasets(symbols.getOp(), assets, getFolders()))
    return error;
  if (!inventory) {
    if (!options.checkpoint.empty())
      emitRemark(UnknownLoc::get(graph.getContext()),
                 "no entry uses a variable, so the checkpoint has no effect");
    return Error::success();
  }
  Declarations declarations(graph, symbols, options.swappable);
  bool hasObjectKeys = false;
  for (const Resource &resource : inventory->getResources()) {
    bool isNeeded = needed.contains(resource.name);
    if (!isNeeded && !values.contains(&resource))
      continue;
    if (Error error = declarations.add(resource, values.lookup(&resource),
                                       /*isUsed=*/isNeeded))
      return about(resource.describe(), std::move(error));
    if (const SavedPart *part = resource.getSavedPart())
      hasObjectKeys |= part->isObjectBased();
  }
  if (isSaving && hasObjectKeys && checkpoints.main &&
      checkpoints.main->find(ObjectGraphKey)) {
    Expected<SavedValue> objects = checkpoints.main->read(ObjectGraphKey);
    if (!objects)
      return objects.takeError();
    if (Error error = declarations.addUnused(ObjectGraphKey, *objects))
      return error;
  }
  declarations.finish(isSaving);
  return buildInitializer(symbols);
}

} // namespace firn::importer
