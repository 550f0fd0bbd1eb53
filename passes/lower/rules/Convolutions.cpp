#include "passes/lower/RuleTable.h"

namespace firn {

void addConvolutionsRules(RuleTable &rules) {}

} // namespace firn
