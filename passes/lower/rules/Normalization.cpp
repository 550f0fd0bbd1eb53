#include "passes/lower/RuleTable.h"

namespace firn {

void addNormalizationRules(RuleTable &rules) {}

} // namespace firn
