#include "passes/lower/RuleTable.h"

namespace firn {

void addResizesRules(RuleTable &rules) {}

} // namespace firn
