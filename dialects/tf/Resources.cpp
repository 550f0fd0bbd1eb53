// Names resources as TensorFlow's resource manager does.

#include "dialects/tf/Resources.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

namespace firn::tf {

/// The shared name by which a node asks not to share.
static constexpr StringLiteral anonymous =
    "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

std::string getResourceName(StringRef container, StringRef sharedName,
                            StringRef node) {
  StringRef name =
      sharedName.empty() || sharedName == anonymous ? node : sharedName;
  bool isDefault = container.empty() || container == "localhost";
  return isDefault ? name.str() : (container + ":" + name).str();
}

std::string getResourceName(Operation *op) {
  auto getText = [&](StringRef name) {
    auto text = op->getAttrOfType<StringAttr>(name);
    return text ? text.strref() : StringRef();
  };
  auto node = op->getLoc()->findInstanceOf<NameLoc>();
  return getResourceName(getText("container"), getText("shared_name"),
                         node ? node.getName().strref() : StringRef());
}

bool isVariableNode(StringRef op) {
  return llvm::is_contained({"Variable", "VariableV2", "VarHandleOp"}, op);
}

bool isAlias(StringRef op) {
  return llvm::is_contained({"DebugGradientIdentity",
                             "DebugGradientRefIdentity", "Identity",
                             "PreventGradient", "RefIdentity", "StopGradient"},
                            op);
}

} // namespace firn::tf
