// The table that defines every supported TensorFlow op, once. The `tf` dialect
// takes its ops from here, and shape inference is running the rules.

#ifndef FIRN_PASSES_LOWER_RULETABLE_H
#define FIRN_PASSES_LOWER_RULETABLE_H

#include "dialects/firn/builder/Elementwise.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Reductions.h"
#include "passes/lower/Node.h"

#include <functional>
#include <map>

namespace firn {

struct Rule {
  /// States, for the manual, what the rule refuses that TensorFlow accepts.
  Rule &limit(llvm::StringRef text) {
    limits = text;
    return *this;
  }

  /// Lets inputs and outputs be handles; see objects/Objects.h.
  Rule &withHandles() {
    takesHandles = true;
    return *this;
  }

  /// Lets the dtypes that the signature leaves to attributes be strings. One
  /// that names `string` itself needs no such mark.
  Rule &withStrings() {
    takesStrings = true;
    return *this;
  }

  /// See tf::Schema.
  llvm::StringRef signature;
  std::function<Tensors(Node &)> lower;
  llvm::StringRef family, limits;
  bool takesHandles = false, takesStrings = false;
};

class RuleTable {
public:
  static const RuleTable &get();

  const std::map<llvm::StringRef, Rule> &getRules() const { return rules; }

  /// `lower` takes the Node and returns a Tensor, or Tensors.
  template <typename Function>
  Rule &add(llvm::StringRef op, llvm::StringRef signature, Function lower) {
    return insert(op, signature,
                  [lower](Node &node) { return Tensors{lower(node)}; });
  }

  /// Elementwise ops, as functions of scalars. Two operands broadcast.
  Rule &unary(llvm::StringRef op, Scalar (*function)(const Scalar &),
              llvm::StringRef signature = "T -> T");
  Rule &binary(llvm::StringRef op,
               Scalar (*function)(const Scalar &, const Scalar &),
               llvm::StringRef signature = "T, T -> T");

private:
  RuleTable();
  Rule &insert(llvm::StringRef op, llvm::StringRef signature,
               std::function<Tensors(Node &)> lower);

  std::map<llvm::StringRef, Rule> rules;
  llvm::StringRef family;
};

} // namespace firn

#endif
