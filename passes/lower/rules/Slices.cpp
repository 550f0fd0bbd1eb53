#include "passes/lower/RuleTable.h"

namespace firn {

void addSlicesRules(RuleTable &rules) {}

} // namespace firn
