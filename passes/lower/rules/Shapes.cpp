#include "passes/lower/RuleTable.h"

namespace firn {

void addShapesRules(RuleTable &rules) {}

} // namespace firn
