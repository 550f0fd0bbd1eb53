// Pairs variables with saved tensors by name and shape, and reports the rest.

#include "compiler/import/load/WarmStart.h"

#include "compiler/checkpoint/ObjectGraph.h"
#include "compiler/checkpoint/OptimizerSlots.h"
#include "compiler/import/Failure.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace firn::importer {

namespace {
/// The outcome for a model's own variables, or for its optimiser's.
struct Tally {
  unsigned restored = 0, total = 0;
  std::vector<std::string> missing, different, extra;
};

class Matcher {
public:
  Matcher(const Inventory &inventory, const Checkpoint &checkpoint,
          const WarmStartOptions &options)
      : inventory(inventory), checkpoint(checkpoint), options(options) {}

  Expected<WarmStart> run();

private:
  void addKey(StringRef name, StringRef key);
  void match(const Resource &variable, Tally &tally);
  void listExtras();

  const Inventory &inventory;
  const Checkpoint &checkpoint;
  const WarmStartOptions &options;
  /// The checkpoint's keys, by what the graph would call them.
  StringMap<std::string> keys;
  StringSet<> claimed;
  const Resource *leftOut = nullptr;
  Tally weights, slots;
  WarmStart result;
};
} // namespace

/// A renamed key takes the place of one that had the new name already.
void Matcher::addKey(StringRef name, StringRef key) {
  for (const WarmStartOptions::Renaming &renaming : options.renamings) {
    StringRef from = StringRef(renaming.from).rtrim('/'),
              to = StringRef(renaming.to).rtrim('/'), rest = name;
    if (!from.empty() && !(rest.consume_front(from) &&
                           (rest.empty() || rest.consume_front("/"))))
      continue;
    keys[(to + (to.empty() || rest.empty() ? "" : "/") + rest).str()] = key;
    // Moving everything into a scope leaves behind what has none in any graph,
    // such as the global step.
    if (!from.empty())
      return;
    break;
  }
  keys.try_emplace(name, key);
}

static SmallVector<SavedPart, 2> getNames(const Resource &variable) {
  SmallVector<SavedPart, 2> names;
  if (const SavedPart *part = variable.getSavedPart())
    names.push_back(*part);
  // Any number of eager variables go by the default name.
  if (names.empty() || !names.front().isObjectBased() ||
      !StringRef(variable.ownPart.key).starts_with("Variable"))
    names.push_back(variable.ownPart);
  return names;
}

void Matcher::match(const Resource &variable, Tally &tally) {
  bool isLeftOut = &variable == leftOut;
  tally.total += !isLeftOut;
  for (SavedPart part : getNames(variable)) {
    auto found = keys.find(part.key);
    if (found == keys.end())
      continue;
    part.key = found->second;
    claimed.insert(part.key);
    if (isLeftOut)
      return;
    Source source{checkpoint, {{part}}};
    if (Error error = checkFits(variable, source))
      return tally.different.push_back(toString(std::move(error)));
    ++tally.restored;
    result.sources.try_emplace(&variable, std::move(source));
    return;
  }
  if (!isLeftOut)
    tally.missing.push_back("'" + variable.name + "'");
}

void Matcher::listExtras() {
  auto exists = [&](StringRef key) { return checkpoint.find(key) != nullptr; };
  for (const SavedTensor &tensor : checkpoint.getTensors())
    if (!claimed.contains(tensor.key) && tensor.key != ObjectGraphKey)
      (isOptimizerSlot(tensor.key, exists) ? slots : weights)
          .extra.push_back(("'" + tensor.key + "'").str());
}

static void addLines(const Tally &tally, StringRef kind,
                     std::vector<std::string> &report) {
  if (!tally.missing.empty())
    report.push_back(formatv("{0}missing from the checkpoint: {1}", kind,
                             join(tally.missing, ", ")));
  for (const std::string &line : tally.different)
    report.push_back(kind.str() + line);
  if (!tally.extra.empty())
    report.push_back(formatv("{0}extra in the checkpoint: {1}", kind,
                             join(tally.extra, ", ")));
}

Expected<WarmStart> Matcher::run() {
  Expected<StringMap<std::string>> objectKeys =
      getKeysByVariableName(checkpoint);
  if (!objectKeys)
    return objectKeys.takeError();
  for (const SavedTensor &tensor : checkpoint.getTensors())
    addKey(tensor.key, tensor.key);
  for (const auto &[name, key] : *objectKeys)
    if (!key.empty() && checkpoint.find(key))
      addKey(name, key);

  if (options.resetGlobalStep)
    leftOut = inventory.findCounter("global_step");
  StringSet<> own;
  for (const Resource &variable : inventory.getVariables())
    own.insert(getNames(variable).front().key);
  for (const Resource &variable : inventory.getVariables()) {
    bool isSlot =
        isOptimizerSlot(getNames(variable).front().key,
                        [&](StringRef key) { return own.contains(key); });
    if (!variable.isLocal)
      match(variable, isSlot ? slots : weights);
  }
  listExtras();

  std::string summary =
      formatv("warm start from '{0}' restores {1} of {2} variables",
              checkpoint.getPrefix(), weights.restored, weights.total);
  if (slots.total)
    summary +=
        formatv(" and {0} of {1} optimiser slots", slots.restored, slots.total);
  result.report.push_back(summary);
  addLines(weights, "", result.report);
  addLines(slots, "optimiser slots: ", result.report);
  if (leftOut)
    result.report.emplace_back("global_step is left out");
  if (weights.restored == 0 && !weights.extra.empty())
    result.report.emplace_back(
        "if the names differ by a scope, add --rename-scope FROM=TO");
  return std::move(result);
}

Expected<WarmStart> matchWarmStart(const Inventory &inventory,
                                   const Checkpoint &checkpoint,
                                   const WarmStartOptions &options) {
  return Matcher(inventory, checkpoint, options).run();
}

} // namespace firn::importer
