// Finds resources by name, and by handle.

#include "passes/lower/objects/SharedResource.h"

#include "dialects/tf/Resources.h"
#include "passes/lower/objects/Objects.h"

using namespace mlir;
using namespace firn;

static thread_local SharedResources *current;

SharedResources::SharedResources() : outer(std::exchange(current, this)) {}
SharedResources::~SharedResources() { current = outer; }
SharedResources &SharedResources::get() { return *current; }

SharedResource &SharedResources::lookUp(StringRef kind, StringRef name) {
  SharedResource fresh{
      .kind = kind, .name = name.str(), .number = std::ssize(resources)};
  return resources.try_emplace({kind, name.str()}, fresh).first->second;
}

SharedResource &SharedResources::addUnnamed(StringRef kind) {
  int64_t number = std::ssize(resources);
  return resources[{"", std::to_string(number)}] = {.kind = kind,
                                                    .number = number};
}

SharedResource &SharedResources::getStandIn(StringRef kind) {
  return standIn = {.kind = kind,
                    .attributes = TensorBuilder::get().getDictionaryAttr({})};
}

Tensor firn::makeSharedHandle(Node &node, StringRef kind) {
  // A resource that is private to its node is known by the node's name too.
  node.ignore({"container", "shared_name", "use_node_name_sharing"});
  Operation *op = node.getOperation();
  SharedResource &resource = current->lookUp(kind, tf::getResourceName(op));
  if (!resource.attributes) {
    resource.op = op->getName().stripDialect();
    resource.attributes = op->getAttrDictionary();
  }
  return makeSharedHandle(resource);
}

Tensor firn::makeSharedHandle(SharedResource &resource) {
  return makeHandle(&resource);
}

SharedResource *firn::findSharedResource(const Tensor &handle) {
  const auto *resource = Objects::get().find<SharedResource *>(handle);
  return resource ? *resource : nullptr;
}

SharedResource &firn::getSharedResource(const Tensor &handle, StringRef kind) {
  SharedResource *resource = findSharedResource(handle);
  if (resource && resource->kind == kind)
    return *resource;
  if (resource)
    refuse("needs the handle of a " + kind + ", and got that of the " +
           resource->kind + " '" + resource->name + "'");
  else
    refuse("needs the handle of a " + kind + ", and got another kind of value",
           "which " + kind + " a node uses must be known at compile time");
  return current->getStandIn(kind);
}
