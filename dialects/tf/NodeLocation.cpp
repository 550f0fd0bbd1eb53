// Builds and reads the locations of nodes.

#include "dialects/tf/NodeLocation.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

namespace firn::tf {

Location getNodeLocation(MLIRContext *context, StringRef node, StringRef op) {
  return NameLoc::get(StringAttr::get(context, node),
                      NameLoc::get(StringAttr::get(context, op)));
}

std::string describeNode(Location location) {
  auto node = location->findInstanceOf<NameLoc>();
  auto op = node ? dyn_cast<NameLoc>(node.getChildLoc()) : nullptr;
  if (!op)
    return {};
  return ("node '" + node.getName().strref() + "' (" + op.getName().strref() +
          ")")
      .str();
}

InFlightDiagnostic emitNodeError(Location location) {
  std::string node = describeNode(location);
  return emitError(location, node.empty() ? node : node + ": ");
}

} // namespace firn::tf
