#include "passes/lower/RuleTable.h"

namespace firn {

void addMathRules(RuleTable &rules) {}

} // namespace firn
