// What an instance owns and the graph names: variables, tables, iterators and
// accumulators. All entries of a module know each by one number.

#ifndef FIRN_PASSES_LOWER_OBJECTS_SHAREDRESOURCE_H
#define FIRN_PASSES_LOWER_OBJECTS_SHAREDRESOURCE_H

#include "passes/lower/Node.h"

#include <any>
#include <map>

namespace firn {

struct SharedResource {
  /// A noun for messages, such as "table". Each kind has its own names.
  llvm::StringRef kind;
  std::string name;
  /// For the runtime; see OwnedObjects.h.
  int64_t number = 0;
  /// Of the first node that made it.
  llvm::StringRef op;
  mlir::DictionaryAttr attributes;
  /// Whatever the rules of its kind need to remember.
  std::any info;
};

/// One lives for as long as a module is lowered.
class SharedResources {
public:
  SharedResources();
  SharedResources(const SharedResources &) = delete;
  ~SharedResources();

  static SharedResources &get();

  /// Makes the resource if there is none yet.
  SharedResource &lookUp(llvm::StringRef kind, llvm::StringRef name);
  /// A new one, which has no name and belongs to the code that is being built.
  SharedResource &addUnnamed(llvm::StringRef kind);
  SharedResource &getStandIn(llvm::StringRef kind);

private:
  SharedResources *outer;
  std::map<std::pair<llvm::StringRef, std::string>, SharedResource> resources;
  SharedResource standIn;
};

/// The handle that a node such as HashTableV2 gives. Reads the attributes that
/// name the resource.
Tensor makeSharedHandle(Node &node, llvm::StringRef kind);
Tensor makeSharedHandle(SharedResource &resource);

/// Null if `handle` is anything else.
SharedResource *findSharedResource(const Tensor &handle);
/// Refuses anything but a handle of this kind, and then gives a stand-in.
SharedResource &getSharedResource(const Tensor &handle, llvm::StringRef kind);

} // namespace firn

#endif
