// Data formats, and checks of one operand's shape against another's.

#include "passes/lower/rules/Channels.h"

using namespace firn;
using llvm::StringRef;
using llvm::Twine;

Format Format::read(Node &node, int64_t rank) {
  StringRef name =
      node.choice("data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}, "NHWC");
  return {rank, name.starts_with("NC")};
}

Integers Format::getOtherAxes() const {
  Integers axes = llvm::to_vector(llvm::seq(rank));
  llvm::erase(axes, getChannelAxis());
  return axes;
}

Shape Format::inputShape(Node &node, unsigned number) const {
  return reorder(getSizes(node.input(number), rank, "the input's shape"));
}

Shape firn::getSizes(const Tensor &vector, int64_t count, StringRef what) {
  Shape sizes = getIndices(expectShape(vector, {count}, what), what);
  return TensorBuilder::get().failed() ? Shape(count, 1) : checkShape(sizes);
}

Tensor firn::expectShape(const Tensor &x, Indices shape, StringRef what) {
  if (x.getRank() != std::ssize(shape))
    refuse(what + " must have the shape " + describe(shape) + ", not " +
           describe(x.getShape()));
  for (auto [axis, actual, wanted] :
       llvm::zip(llvm::seq(x.getRank()), x.getShape(), shape))
    checkEqual(actual, wanted,
               (what + " has the size {} in dimension " + Twine(axis) +
                ", where the other shapes call for {}")
                   .str());
  if (TensorBuilder::get().failed())
    return uninitialized(shape, x.getType());
  return reshape(x, shape);
}

Tensor firn::alongAxis(const Tensor &vector, const Tensor &x, int64_t axis,
                       StringRef what) {
  Shape shape(x.getRank() - x.getAxis(axis), 1);
  shape[0] = x.getSize(axis);
  return reshape(expectShape(vector, shape[0], what), shape);
}
