#include "passes/lower/RuleTable.h"

namespace firn {

void addIndexingRules(RuleTable &rules) {}

} // namespace firn
