// The ops that a graph may use: the dialect's, control flow, and its functions.

#ifndef FIRN_COMPILER_IMPORT_LIBRARY_H
#define FIRN_COMPILER_IMPORT_LIBRARY_H

#include "compiler/model/Model.h"
#include "dialects/tf/TFDialect.h"

namespace firn::importer {

/// What the importer makes of a node. Only a plain one becomes an op as it is.
enum class Role {
  Plain,
  // Control flow that is drawn with edges.
  Switch,
  SwitchN,
  Merge,
  Enter,
  Exit,
  NextIteration,
  LoopCond,
  ControlTrigger,
  // Nodes that name functions.
  Function,
  Call,
  Gradient,
  If,
  Case,
  While,
  // Vertices that stand for a fed tensor, and for a whole frame.
  Feed,
  Loop,
};

/// Whether the op may do more than compute its outputs from its inputs.
/// `schema` is null for an op that has no rule.
bool isStateful(llvm::StringRef op, const tf::Schema *schema);

class Library {
public:
  Library(const proto::Library &def, tf::TFDialect &dialect);

  mlir::MLIRContext *getContext() const { return dialect.getContext(); }

  /// Null if the op is not supported.
  const tf::Schema *getSchema(llvm::StringRef op) const;
  Role getRole(llvm::StringRef op) const;

  /// Null if the library has no such function.
  const proto::Function *lookup(llvm::StringRef name) const;
  /// The function that is registered as the gradient of another, or empty.
  llvm::StringRef getGradient(llvm::StringRef function) const {
    return gradients.lookup(function);
  }

private:
  struct Definition {
    Role role;
    tf::Schema schema;
    const proto::Function *function = nullptr;
  };

  tf::TFDialect &dialect;
  llvm::BumpPtrAllocator text;
  llvm::StringMap<Definition> definitions;
  llvm::StringMap<llvm::StringRef> gradients;
};

} // namespace firn::importer

#endif
