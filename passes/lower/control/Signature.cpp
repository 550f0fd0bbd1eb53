// Turns tensors into the operands of control flow, and back.

#include "passes/lower/control/Signature.h"

#include "dialects/firn/builder/Layout.h"

using namespace mlir;
using namespace firn;

static TensorBuilder &builder() { return TensorBuilder::get(); }

SmallVector<std::optional<Index>> firn::getNumbers(const Tensor &x,
                                                   bool isSpread) {
  if (!isSpread)
    return SmallVector<std::optional<Index>>(Indices(x.getShape()));
  SmallVector<std::optional<Index>> numbers(*x.getCount().getConstant());
  if (x.getType().isSignlessInteger() &&
      isa_and_present<ConstantOp, tensor::FromElementsOp>(
          skipReshapes(x.getValue()).getDefiningOp()))
    for (auto [offset, number] : llvm::enumerate(numbers)) {
      Scalar element = x.at(offset);
      number = element.getInteger() ? element.getInteger() : getSize(element);
    }
  return numbers;
}

static RankedTensorType getTensorType(const Form &form) {
  auto sizes = llvm::map_to_vector(form.numbers, [](const Form::Number &size) {
    return (size.known ? size.known->getConstant() : std::nullopt)
        .value_or(ShapedType::kDynamic);
  });
  return RankedTensorType::get(sizes, form.type);
}

SmallVector<Type> Signature::getTypes() const {
  SmallVector<Type> types;
  for (const Form &form : forms) {
    if (form.shared.getValue())
      continue;
    if (form.spread) {
      for (const Form::Number &number : form.numbers)
        if (!number.known)
          types.push_back(getScalarType(form.type));
      continue;
    }
    RankedTensorType type = getTensorType(form);
    types.push_back(type);
    types.append(type.getNumDynamicDims(), dtype::index());
  }
  return types;
}

SmallVector<Value> Signature::send(ArrayRef<Tensor> tensors) const {
  SmallVector<Value> values;
  for (auto [form, x] : llvm::zip_equal(forms, tensors)) {
    if (form.shared.getValue())
      continue;
    if (form.spread) {
      for (auto [offset, number] : llvm::enumerate(form.numbers))
        if (!number.known)
          values.push_back(x.at(offset).getStoredValue());
      continue;
    }
    RankedTensorType type = getTensorType(form);
    SmallVector<Value> sizes;
    for (auto [axis, size] : llvm::enumerate(x.getShape()))
      if (type.isDynamicDim(axis))
        sizes.push_back(builder().emit(size));
    values.push_back(
        x.getValue().getType() == type
            ? x.getValue()
            : ReshapeOp::create(builder(), type, x.getValue(), sizes));
    values.append(sizes);
  }
  return values;
}

Tensors Signature::receive(ValueRange values) const {
  auto next = values.begin();
  llvm::SmallDenseMap<unsigned, Index> groups;
  Tensors tensors;
  for (const Form &form : forms) {
    if (form.shared.getValue()) {
      tensors.push_back(form.shared);
    } else if (form.spread) {
      SmallVector<Scalar> elements;
      for (const Form::Number &number : form.numbers)
        elements.push_back(number.known ? Scalar(*number.known)
                                        : Scalar(*next++, form.type));
      tensors.push_back(fromElements(*form.spread, form.type, elements));
    } else {
      Value tensor = *next++;
      for (auto [axis, number] : llvm::enumerate(form.numbers)) {
        if (!cast<ShapedType>(tensor.getType()).isDynamicDim(axis))
          continue;
        Value size = *next++;
        if (!number.known && !groups.contains(number.group))
          groups[number.group] =
              Index(builder().indices.addSymbol(size, {.min = 0}));
        builder().indices.define(size, number.known ? *number.known
                                                    : groups[number.group]);
      }
      Tensor x(tensor);
      // A size may vary in a loop, and yet be a constant after it.
      if (SizedType exact(x.getShape(), form.type);
          exact.type != tensor.getType())
        x = Tensor(
            ReshapeOp::create(builder(), exact.type, tensor, exact.sizes));
      tensors.push_back(x);
    }
  }
  return tensors;
}
