// The three transforms of Winograd's convolution F(tile, taps), in any number
// of dimensions. In each, with d a patch of `tile + taps - 1` inputs and g the
// filter, the outputs are
//
//     A' [(G g) * (B' d)]
//
// G and B' evaluate polynomials at 0, at pairs of opposite points and at
// infinity, and A' interpolates.

#ifndef FIRN_COMPILER_CPU_WINOGRAD_TRANSFORMS_H
#define FIRN_COMPILER_CPU_WINOGRAD_TRANSFORMS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn::cpu {

/// One dimension. With one tap, the tile is 1 and nothing is transformed.
struct WinogradAxis {
  int64_t tile, taps;

  int64_t getPatch() const { return tile + taps - 1; }
  /// How many times the plain sum's rounding error the outputs have.
  double getErrorGrowth() const;
};

/// The tiles that there are points for.
llvm::SmallVector<WinogradAxis> getWinogradAxes(int64_t taps);

/// A box of scalars in row-major order.
using Box = llvm::SmallVector<Scalar>;
using WinogradAxes = llvm::ArrayRef<WinogradAxis>;

Box transformFilter(WinogradAxes axes, Box taps);
/// The corners of the result, between them, depend on every input.
Box transformInput(WinogradAxes axes, Box patch);
Box transformOutput(WinogradAxes axes, Box products);

} // namespace firn::cpu

#endif
