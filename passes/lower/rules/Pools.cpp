#include "passes/lower/RuleTable.h"

namespace firn {

void addPoolsRules(RuleTable &rules) {}

} // namespace firn
