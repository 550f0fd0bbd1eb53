#include "passes/lower/RuleTable.h"

namespace firn {

void addReductionsRules(RuleTable &rules) {}

} // namespace firn
