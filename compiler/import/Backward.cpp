// Creates the ops that gradient rules ask for.

#include "compiler/import/Backward.h"

#include "compiler/import/Ops.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace firn::importer {

Terms Backward::wrap(ValueRange values) {
  return llvm::map_to_vector<4>(values, [&](Value x) { return Term{this, x}; });
}

Terms Backward::createAll(StringRef name, ArrayRef<Term> operands,
                          Attributes attributes) {
  Values values = llvm::map_to_vector(operands, [](Term x) { return x.value; });
  auto created = createOp(builder, op->getLoc(), name, values, attributes);
  if (created && failure.empty() && (*created)->getNumResults() > 0)
    return wrap((*created)->getResults());
  if (std::string cause = toString(created.takeError()); failure.empty())
    failure = (name + ": " + cause).str();
  return Terms(op->getNumOperands() + 1, dy());
}

Term Backward::scalar(double value, Term like) {
  Type dtype = getElementTypeOrSelf(like.value);
  if (dtype.isIntOrFloat())
    return {this, createScalar(builder, op->getLoc(), dtype, value)};
  failure = "its inputs are not numbers";
  return like;
}

Term Backward::integer(int32_t value) {
  return {this,
          createScalar(builder, op->getLoc(), builder.getI32Type(), value)};
}

Term Backward::cast(Term x, Term like) {
  Type dtype = getElementTypeOrSelf(like.value);
  return (*this)("Cast", x, NamedAttribute("DstT", TypeAttr::get(dtype)));
}

SmallVector<NamedAttribute> Backward::copy(ArrayRef<StringRef> names) const {
  return llvm::filter_to_vector(op->getAttrs(), [&](NamedAttribute attribute) {
    return llvm::is_contained(names, attribute.getName());
  });
}

bool Backward::getFlag(StringRef name) const {
  auto flag = op->getAttrOfType<BoolAttr>(name);
  return flag && flag.getValue();
}

Term operator-(Term x) { return (*x.context)("Neg", x); }

} // namespace firn::importer
