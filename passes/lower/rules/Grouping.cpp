// Reductions by group, as scatters.

#include "passes/lower/rules/Grouping.h"

#include "passes/lower/RuleTable.h"

using namespace firn;

Tensor Grouping::reduce(Reduction kind, Indices slice, const Scalar &initial,
                        Element term) const {
  return update(
      splat(checkShape(join({count, slice})), initial), join({rows, slice}),
      /*ordered=*/0, [&](Indices at, Destination &out) {
        Shape place = replaceAt(at, 0, groupOf(at[0]));
        out.onlyIf(inRange(place[0], count), [&] {
          out.store(place, combine(kind, out.current(place),
                                   convert(term(at), initial.getType())));
        });
      });
}

Tensor Grouping::getSizes(DType type) const {
  return reduce(Reduction::Sum, {}, Scalar(0).as(type),
                [](Indices) { return Scalar(1); });
}

/// A counting sort. The tensor that is updated holds a cursor for each group,
/// and then the result.
Tensor Grouping::sort(const Tensor &starts) const {
  Tensor state = update(uninitialized(count + rows, starts.getType()), count,
                        {}, [&](Indices group, Destination &out) {
                          out.store(group, starts(group));
                        });
  state = update(state, rows,
                 /*ordered=*/0, [&](Indices row, Destination &out) {
                   Index group = groupOf(row[0]);
                   out.onlyIf(inRange(group, count), [&] {
                     Scalar cursor = out.current(group);
                     out.store(count + toIndex(cursor), row[0]);
                     out.store(group, cursor + 1);
                   });
                 });
  return sliceAxis(state, 0, count, rows);
}

Grouping firn::groupBy(const Tensor &ids, const Index &count) {
  return {ids.getCount(), count,
          [ids](const Index &row) { return toIndex(ids.at(row)); }};
}
