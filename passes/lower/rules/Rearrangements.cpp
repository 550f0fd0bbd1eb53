#include "passes/lower/RuleTable.h"

namespace firn {

void addRearrangementsRules(RuleTable &rules) {}

} // namespace firn
