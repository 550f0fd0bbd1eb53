// Recognises elementwise uses of a tensor.

#ifndef FIRN_DIALECTS_FIRN_OWNPOINT_H
#define FIRN_DIALECTS_FIRN_OWNPOINT_H

#include "dialects/firn/IndexAnalysis.h"

namespace firn {

/// Whether the loops of the load's nest are the dimensions of its source, and
/// each point reads its own element.
inline bool readsOwnPoint(LoadOp load) {
  IndexAnalysis indices;
  LoopsOp nest = getNest(load);
  Shape loops = indices.get(nest.getBlock().getArguments());
  Shape shape = indices.getExtents(nest);
  for (auto [loop, size] : llvm::zip(loops, shape))
    loop = size == 1 ? Index(0) : loop;
  return shape == indices.getShape(load.getSource()) &&
         indices.getOffset(load) == linearize(loops, shape);
}

} // namespace firn

#endif
