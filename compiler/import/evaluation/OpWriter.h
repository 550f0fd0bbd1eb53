// Writes `tf` ops whose operands are known to fit, as nested expressions.

#ifndef FIRN_COMPILER_IMPORT_EVALUATION_OPWRITER_H
#define FIRN_COMPILER_IMPORT_EVALUATION_OPWRITER_H

#include "compiler/import/Ops.h"
#include "compiler/import/Regions.h"

namespace firn::importer {

struct OpWriter {
  mlir::OpBuilder builder;
  mlir::Location location;

  Values all(llvm::StringRef op, mlir::ValueRange operands,
             llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
    return cantFail(createOp(builder, location, op, operands, attributes))
        ->getResults();
  }
  mlir::Value operator()(llvm::StringRef op, mlir::ValueRange operands,
                         llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
    return all(op, operands, attributes).front();
  }

  /// An int64 scalar.
  mlir::Value number(int64_t value) {
    auto type = mlir::RankedTensorType::get({}, builder.getI64Type());
    return createConst(builder, location,
                       mlir::DenseElementsAttr::get(type, value));
  }
  mlir::Value numbers(llvm::ArrayRef<int64_t> values) {
    return createConst(builder, location, builder.getI64TensorAttr(values));
  }
  mlir::Value flag(bool value) {
    return createScalar(builder, location, builder.getI1Type(), value);
  }
  mlir::Value cast(mlir::Value value, mlir::Type dtype) {
    return (*this)("Cast", value, {{"DstT", mlir::TypeAttr::get(dtype)}});
  }
  mlir::Value pack(mlir::ValueRange scalars) {
    return (*this)("Pack", scalars,
                   {{"N", builder.getI64IntegerAttr(std::ssize(scalars))}});
  }
  void require(mlir::Value condition, llvm::StringRef message) {
    mlir::Value text = createText(builder, location, message);
    all("Assert", {condition, text},
        {{"T", builder.getTypeArrayAttr(getDTypes(text.getType()))}});
  }
};

} // namespace firn::importer

#endif
