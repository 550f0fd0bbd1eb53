// Geometry of vectors in three dimensions.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/SameShape.h"

namespace firn {

static Tensor cross(Node &node) {
  Tensor a = node.inputOfRankAtLeast(0, 1), b = node.input(1, a.getRank());
  Shape shape = checkEqualShapes(a.getShape(), b.getShape());
  shape.back() = checkEqual(shape.back(), 3, "the last size is {}, not {}");
  return map(shape, [&](Indices at) {
    Shape next = join({at.drop_back(), floorMod(at.back() + 1, Index(3))});
    Shape last = join({at.drop_back(), floorMod(at.back() + 2, Index(3))});
    return a(next) * b(last) - a(last) * b(next);
  });
}

void addVectorsRules(RuleTable &rules) {
  rules.add("Cross", "T, T -> T", cross);
}

} // namespace firn
