// Collects the rules of every family.

#include "passes/lower/RuleTable.h"

using namespace mlir;
using namespace firn;

namespace firn {
#define FIRN_FAMILY(NAME) void add##NAME##Rules(RuleTable &rules);
#include "passes/lower/Families.def"
} // namespace firn

RuleTable::RuleTable() {
#define FIRN_FAMILY(NAME)                                                      \
  family = #NAME;                                                              \
  add##NAME##Rules(*this);
#include "passes/lower/Families.def"
}

const RuleTable &RuleTable::get() {
  static const RuleTable table;
  return table;
}

Rule &RuleTable::insert(StringRef op, StringRef signature,
                        std::function<Tensors(Node &)> lower) {
  auto [entry, isNew] =
      rules.try_emplace(op, Rule{signature, std::move(lower), family, {}});
  assert(isNew && "an op has two rules");
  entry->second.takesStrings = signature.contains("string");
  return entry->second;
}

Rule &RuleTable::unary(StringRef op, Scalar (*function)(const Scalar &),
                       StringRef signature) {
  return add(op, signature, [function](Node &node) {
    return elementwise(function, node.input(0));
  });
}

Rule &RuleTable::binary(StringRef op,
                        Scalar (*function)(const Scalar &, const Scalar &),
                        StringRef signature) {
  return add(op, signature, [function](Node &node) {
    return elementwise(function, node.input(0), node.input(1));
  });
}
