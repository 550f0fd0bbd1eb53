#include "passes/lower/RuleTable.h"

namespace firn {

void addArithmeticRules(RuleTable &rules) {}

} // namespace firn
