#include "passes/lower/RuleTable.h"

namespace firn {

void addValuesRules(RuleTable &rules) {}

} // namespace firn
