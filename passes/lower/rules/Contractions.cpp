#include "passes/lower/RuleTable.h"

namespace firn {

void addContractionsRules(RuleTable &rules) {}

} // namespace firn
