// Arithmetic on whole tensors, with NumPy's broadcasting.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_ELEMENTWISE_H
#define FIRN_DIALECTS_FIRN_BUILDER_ELEMENTWISE_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// The shape that both broadcast to, with a check where that is not proven.
Shape broadcastShapes(Indices a, Indices b);

/// Where element `indices` of a tensor of shape `to` lies in one of shape
/// `from` that broadcasts to it. A run-time size of 1 gives a stride of 0.
Shape broadcastIndices(Indices indices, Indices from, Indices to);

Tensor broadcastTo(const Tensor &x, Indices shape);

/// Applies a function of scalars to the elements of tensors.
template <typename Function, std::same_as<Tensor>... Tensors>
Tensor elementwise(Function function, const Tensors &...tensors) {
  Shape shape;
  ((shape = broadcastShapes(shape, tensors.getShape())), ...);
  return map(shape, [&](Indices at) -> Scalar {
    return function(
        tensors(broadcastIndices(at, tensors.getShape(), shape))...);
  });
}

Tensor convert(const Tensor &x, DType type);

#define FIRN_TENSOR_FUNCTION(NAME)                                             \
  inline Tensor NAME(const Tensor &x) {                                        \
    return elementwise([](const Scalar &v) { return NAME(v); }, x);            \
  }
FIRN_TENSOR_FUNCTION(operator-)
FIRN_TENSOR_FUNCTION(exp)
FIRN_TENSOR_FUNCTION(log)
FIRN_TENSOR_FUNCTION(sqrt)
FIRN_TENSOR_FUNCTION(rsqrt)
#undef FIRN_TENSOR_FUNCTION

#define FIRN_TENSOR_OPERATOR(NAME)                                             \
  inline Tensor NAME(const Tensor &a, const Tensor &b) {                       \
    return elementwise(                                                        \
        [](const Scalar &x, const Scalar &y) { return NAME(x, y); }, a, b);    \
  }                                                                            \
  inline Tensor NAME(const Tensor &a, const Scalar &b) {                       \
    return elementwise([&](const Scalar &x) { return NAME(x, b); }, a);        \
  }                                                                            \
  inline Tensor NAME(const Scalar &a, const Tensor &b) {                       \
    return elementwise([&](const Scalar &y) { return NAME(a, y); }, b);        \
  }
FIRN_TENSOR_OPERATOR(operator+)
FIRN_TENSOR_OPERATOR(operator-)
FIRN_TENSOR_OPERATOR(operator*)
FIRN_TENSOR_OPERATOR(operator/)
#undef FIRN_TENSOR_OPERATOR

} // namespace firn

#endif
