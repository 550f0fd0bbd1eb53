// The notation in which gradient rules are written.

#ifndef FIRN_COMPILER_IMPORT_BACKWARD_H
#define FIRN_COMPILER_IMPORT_BACKWARD_H

#include "compiler/import/Regions.h"

namespace firn::importer {

class Backward;

/// A tensor that a rule computes with. Null stands for a gradient of zero.
struct Term {
  Backward *context = nullptr;
  mlir::Value value;
};
using Terms = llvm::SmallVector<Term, 4>;

/// An op that is being differentiated, and the means to write its gradient.
class Backward {
public:
  using Attributes = llvm::ArrayRef<mlir::NamedAttribute>;

  Backward(mlir::OpBuilder &builder, mlir::Operation *op,
           mlir::ValueRange upstream)
      : builder(builder), op(op), upstream(upstream) {}

  Term x(unsigned index = 0) { return {this, op->getOperand(index)}; }
  Term y(unsigned index = 0) { return {this, op->getResult(index)}; }
  Term dy(unsigned index = 0) { return {this, upstream[index]}; }
  Terms xs() { return wrap(op->getOperands()); }
  Terms dys() { return wrap(upstream); }

  /// Creates an op. After a failure, all give stand-ins for their results.
  Terms createAll(llvm::StringRef name, llvm::ArrayRef<Term> operands,
                  Attributes attributes = {});
  Term operator()(llvm::StringRef name, llvm::ArrayRef<Term> operands,
                  Attributes attributes = {}) {
    return createAll(name, operands, attributes).front();
  }

  /// A scalar of the same dtype as `like`.
  Term scalar(double value, Term like);
  Term integer(int32_t value);
  Term cast(Term x, Term like);
  Term shape(Term x) { return (*this)("Shape", x); }

  /// Those of the op's attributes that have these names.
  llvm::SmallVector<mlir::NamedAttribute>
  copy(llvm::ArrayRef<llvm::StringRef> names) const;
  bool getFlag(llvm::StringRef name) const;
  mlir::NamedAttribute flag(llvm::StringRef name, bool value) const {
    return {name, builder.getBoolAttr(value)};
  }
  mlir::NamedAttribute count(llvm::StringRef name, int64_t value) const {
    return {name, builder.getI64IntegerAttr(value)};
  }

  /// Why an op could not be created; empty if all could.
  std::string failure;

private:
  Terms wrap(mlir::ValueRange values);

  mlir::OpBuilder &builder;
  mlir::Operation *op;
  mlir::ValueRange upstream;
};

Term operator-(Term x);

#define FIRN_TERM_OPERATOR(symbol, name)                                       \
  inline Term operator symbol(Term a, Term b) {                                \
    return (*a.context)(name, {a, b});                                         \
  }                                                                            \
  inline Term operator symbol(Term a, double b) {                              \
    return a symbol a.context->scalar(b, a);                                   \
  }                                                                            \
  inline Term operator symbol(double a, Term b) {                              \
    return b.context->scalar(a, b) symbol b;                                   \
  }
FIRN_TERM_OPERATOR(+, "AddV2")
FIRN_TERM_OPERATOR(-, "Sub")
FIRN_TERM_OPERATOR(*, "Mul")
FIRN_TERM_OPERATOR(/, "Div")
#undef FIRN_TERM_OPERATOR

} // namespace firn::importer

#endif
