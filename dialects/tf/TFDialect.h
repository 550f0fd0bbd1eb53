// The `tf` dialect: a TensorFlow graph as it was saved.

#ifndef FIRN_DIALECTS_TF_TFDIALECT_H
#define FIRN_DIALECTS_TF_TFDIALECT_H

#include "dialects/tf/Schema.h"

#include "mlir/IR/ExtensibleDialect.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/StringSaver.h"

namespace firn::tf {

/// Starts with only the ops of ControlFlowOps.td. Whoever can lower another op
/// adds it, so the ops of this dialect are exactly the supported ones.
class TFDialect : public mlir::ExtensibleDialect {
public:
  explicit TFDialect(mlir::MLIRContext *context);

  static constexpr llvm::StringLiteral getDialectNamespace() { return "tf"; }

  /// Registers `tf.<name>`, which verifies against `signature` (see Schema).
  void addOp(llvm::StringRef name, llvm::StringRef signature);

  /// Null for an op that has not been added.
  const Schema *getSchema(llvm::StringRef name) const;
  /// Null for control flow, and for an op of another dialect.
  static const Schema *getSchema(mlir::Operation *op);

  mlir::Type parseType(mlir::DialectAsmParser &parser) const override;
  void printType(mlir::Type type,
                 mlir::DialectAsmPrinter &printer) const override;

private:
  void addControlFlowOps();

  llvm::BumpPtrAllocator signatures;
  llvm::StringMap<Schema> schemas;
};

/// A run of bytes of any length.
class StringType
    : public mlir::Type::TypeBase<StringType, mlir::Type, mlir::TypeStorage> {
public:
  using Base::Base;
  static constexpr llvm::StringLiteral name = "tf.string";
};

/// A handle to a variable, a table or other state.
class ResourceType
    : public mlir::Type::TypeBase<ResourceType, mlir::Type, mlir::TypeStorage> {
public:
  using Base::Base;
  static constexpr llvm::StringLiteral name = "tf.resource";
};

/// A value that is no tensor, such as a list or a dataset.
class VariantType
    : public mlir::Type::TypeBase<VariantType, mlir::Type, mlir::TypeStorage> {
public:
  using Base::Base;
  static constexpr llvm::StringLiteral name = "tf.variant";
};

} // namespace firn::tf

MLIR_DECLARE_EXPLICIT_TYPE_ID(firn::tf::TFDialect)
MLIR_DECLARE_EXPLICIT_TYPE_ID(firn::tf::StringType)
MLIR_DECLARE_EXPLICIT_TYPE_ID(firn::tf::ResourceType)
MLIR_DECLARE_EXPLICIT_TYPE_ID(firn::tf::VariantType)

#endif
