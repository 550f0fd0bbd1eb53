// Where a model's graph, values and files come from.

#ifndef FIRN_COMPILER_IMPORT_LOAD_LOADOPTIONS_H
#define FIRN_COMPILER_IMPORT_LOAD_LOADOPTIONS_H

#include <set>
#include <string>
#include <vector>

namespace firn {

struct WarmStartOptions {
  /// A scope of the checkpoint, and what the graph calls it. Empty is the top.
  struct Renaming {
    std::string from, to;
  };

  /// Empty for no warm start.
  std::string checkpoint;
  /// The first that applies holds.
  std::vector<Renaming> renamings;
  bool resetGlobalStep = false;
};

struct LoadOptions {
  /// Which MetaGraph of a SavedModel; with none, its only one or "serve".
  std::vector<std::string> tags;
  /// Empty for none, or for a SavedModel's own.
  std::string checkpoint;
  /// Whether a symbolic link may lead out of a model's or a checkpoint's
  /// folder.
  bool followsLinks = false;
  /// Whether what has no saved value gets the graph's own initial one.
  bool initialize = false;
  /// Whether saved variables stay state even if no entry writes them.
  bool swappable = false;
  WarmStartOptions warmStart;
  /// Folders besides the model's own whose files it may embed.
  std::vector<std::string> assetFolders;
  /// If given, gets the path of each file that is read or embedded.
  std::set<std::string> *usedFiles = nullptr;
};

} // namespace firn

#endif
