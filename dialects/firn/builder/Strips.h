// Builds chains of loop nests that run strip by strip.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_STRIPS_H
#define FIRN_DIALECTS_FIRN_BUILDER_STRIPS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// See `firn.strips`. `body` takes the strip and the destination.
inline Tensor
inStrips(const Tensor &destination, const Index &count,
         llvm::function_ref<Tensor(const Index &, const Tensor &)> body) {
  if (count == 1)
    return body(0, destination);
  TensorBuilder &builder = TensorBuilder::get();
  auto op =
      StripsOp::create(builder, destination.getValue(), builder.emit(count));
  mlir::Block &block = op.getRegion().emplaceBlock();
  mlir::Value strip = block.addArgument(dtype::index(), op.getLoc());
  mlir::Value soFar = block.addArgument(op.getType(), op.getLoc());
  builder.enter(block, [&] {
    Index number = builder.indices.get(strip);
    YieldOp::create(builder, body(number, Tensor(soFar)).getValue());
  });
  return Tensor(op);
}

} // namespace firn

#endif
