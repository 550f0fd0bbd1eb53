// Matches a saver's keys with a checkpoint's, and checks what is found.

#include "compiler/import/load/Sources.h"

#include "compiler/checkpoint/ObjectGraph.h"
#include "compiler/import/Failure.h"
#include "runtime/checkpoint/StateFile.h"

#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace firn::importer {

static std::string findOwnCheckpoint(const Model &model) {
  std::string folder = model.getFolder();
  std::string prefix = folder + "/variables/variables";
  if (model.kind != ModelKind::SavedModel || folder.empty() ||
      !(sys::fs::exists(prefix + ".index") || sys::fs::exists(prefix)))
    return "";
  return prefix;
}

static void addFiles(const Checkpoint &checkpoint, StringRef path,
                     std::set<std::string> &files) {
  for (std::string &file : checkpoint.getFiles())
    files.insert(std::move(file));
  // What chose the prefix, and would choose a later one.
  std::string state = (path + "/" + rt::checkpoint::StateFileName).str();
  if (sys::fs::exists(path))
    files.insert(sys::fs::exists(state) ? state : path.str());
}

Expected<Checkpoints> Checkpoints::open(const Model &model,
                                        const LoadOptions &options) {
  auto open = [&](StringRef path, std::optional<Checkpoint> &checkpoint,
                  StringRef folder = "") -> Error {
    if (path.empty())
      return Error::success();
    Error error = Checkpoint::open(path, options.followsLinks, folder)
                      .moveInto(checkpoint);
    if (checkpoint && options.usedFiles)
      addFiles(*checkpoint, path, *options.usedFiles);
    return error;
  };
  Checkpoints checkpoints;
  Error main =
      options.checkpoint.empty()
          ? open(findOwnCheckpoint(model), checkpoints.main, model.getFolder())
          : open(options.checkpoint, checkpoints.main);
  if (Error error =
          joinErrors(std::move(main),
                     open(options.warmStart.checkpoint, checkpoints.warmStart)))
    return error;
  return checkpoints;
}

Expected<StringMap<std::string>>
getKeysByVariableName(const Checkpoint &checkpoint) {
  Expected<std::vector<SavedObject>> objects = readObjectGraph(checkpoint);
  if (!objects)
    return objects.takeError();
  StringMap<std::string> keys;
  // Eager variables need not have names of their own, and those tell nothing.
  for (const SavedObject &object : *objects)
    for (const SavedObject::Attribute &attribute : object.attributes)
      if (auto [entry, isNew] =
              keys.try_emplace(attribute.variable, attribute.key);
          !isNew || attribute.variable.empty())
        entry->second.clear();
  return keys;
}

Expected<Sources> findSources(const Inventory &inventory,
                              const Checkpoint &checkpoint) {
  Sources sources;
  std::optional<StringMap<std::string>> objectKeys;
  for (const Resource &resource : inventory.getResources()) {
    if (!resource.getSavedPart())
      continue;
    Restore restore = *resource.restore;
    bool isFound = true;
    for (SavedPart &part : restore.parts) {
      if (checkpoint.find(part.key))
        continue;
      if (!objectKeys)
        if (Error error =
                getKeysByVariableName(checkpoint).moveInto(objectKeys))
          return error;
      part.key = objectKeys->lookup(part.key);
      isFound &= !part.key.empty() && checkpoint.find(part.key);
    }
    if (isFound)
      sources.try_emplace(&resource, Source{checkpoint, std::move(restore)});
  }
  return sources;
}

Error explainNoSource(const Resource &resource, const Checkpoint &checkpoint) {
  const Restore &restore = *resource.restore;
  if (!restore.obstacle.empty())
    return fail("{0} cannot be restored: its saver goes through {1}\nsave the "
                "model with a plain tf.train.Saver",
                resource.describe(), restore.obstacle);
  const SavedPart *missing = find_if(restore.parts, [&](const SavedPart &part) {
    return !checkpoint.find(part.key);
  });
  return fail("{0} is not in the checkpoint: '{1}' has no key '{2}'\nfirn "
              "vars lists its keys; --warm-start takes those that match, and "
              "initialises the rest",
              resource.describe(), checkpoint.getPrefix(), missing->key);
}

static bool allows(const Resource &variable, ArrayRef<int64_t> shape) {
  return !variable.sizes ||
         (variable.sizes->size() == shape.size() &&
          all_of_zip(*variable.sizes, shape, [](int64_t own, int64_t saved) {
            return own == -1 || own == saved;
          }));
}

static bool isReshaped(const Resource &variable, const Source &source) {
  return source.restore.isReshaped && variable.sizes &&
         all_of(*variable.sizes, [](int64_t size) { return size >= 0; });
}

static uint64_t countElements(ArrayRef<int64_t> shape) {
  uint64_t count = 1;
  for (int64_t size : shape)
    count = SaturatingMultiply<uint64_t>(count, size);
  return count;
}

Error checkFits(const Resource &variable, const Source &source) {
  const SavedPart &part = source.restore.parts.front();
  const SavedTensor &saved = *source.checkpoint.find(part.key);
  auto differs = [&](const std::string &own) {
    return fail("{0} has another {1} than key '{2}': it is {3} in the graph, "
                "but {4} in the checkpoint",
                variable.describe(),
                saved.dtype == variable.dtype ? "shape" : "dtype", part.key,
                own, describeType(saved.dtype, saved.shape));
  };
  SavedSlice slice{.sizes = SmallVector<int64_t, 4>(saved.shape)};
  if (!part.slice.empty()) {
    if (Error error = SavedSlice::parse(part.slice).moveInto(slice))
      return about(variable.describe(), std::move(error));
    if (!equal(slice.shape, saved.shape))
      return differs("part of " + describeType(variable.dtype, slice.shape));
  }
  bool fits = isReshaped(variable, source)
                  ? countElements(*variable.sizes) == countElements(slice.sizes)
                  : allows(variable, slice.sizes);
  if (!fits || saved.dtype != variable.dtype)
    return differs(variable.describeType());
  return Error::success();
}

static Expected<SavedValue> readPart(const Checkpoint &checkpoint,
                                     const SavedPart &part) {
  if (part.slice.empty())
    return checkpoint.read(part.key);
  Expected<SavedSlice> slice = SavedSlice::parse(part.slice);
  if (!slice)
    return slice.takeError();
  return checkpoint.read(part.key, *slice);
}

Expected<SmallVector<SavedValue, 1>> readSource(const Resource &resource,
                                                const Source &source) {
  if (resource.isVariable())
    if (Error error = checkFits(resource, source))
      return fail("{0}\ngive the checkpoint that this graph saved, or take "
                  "what matches with --warm-start",
                  toString(std::move(error)));
  SmallVector<SavedValue, 1> values;
  for (const SavedPart &part : source.restore.parts)
    if (Error error =
            readPart(source.checkpoint, part).moveInto(values.emplace_back()))
      return about(resource.describe(), std::move(error));
  if (isReshaped(resource, source))
    values.front().shape.assign(resource.sizes->begin(), resource.sizes->end());
  return values;
}

} // namespace firn::importer
