#include "passes/lower/RuleTable.h"

namespace firn {

void addCastsRules(RuleTable &rules) {}

} // namespace firn
