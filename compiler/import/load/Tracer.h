// Finds what a routine does to variables, tables and files, through its calls.

#ifndef FIRN_COMPILER_IMPORT_LOAD_TRACER_H
#define FIRN_COMPILER_IMPORT_LOAD_TRACER_H

#include "compiler/import/Routine.h"

#include "llvm/ADT/StringSet.h"

#include <map>

namespace firn::importer {

/// Whether the op names a variable, a table, an iterator or an accumulator.
bool isResourceNode(llvm::StringRef op);
bool isTableNode(llvm::StringRef op);
/// The name by which nodes share a resource. `fullName` is the node's.
std::string getResourceName(const Node &node, llvm::StringRef fullName);

/// The input that names the resource which the op changes, if it does.
std::optional<unsigned> getWrittenInput(llvm::StringRef op);
/// Whether the op gives a variable a value that need not depend on its old one.
bool isAssignment(llvm::StringRef op);
/// The input that names a file to embed, if the op has one.
std::optional<unsigned> getFileInput(llvm::StringRef op);

/// Where a tensor starts. A variable is the start of its value.
struct Origin {
  const Routine *routine;
  Port port;

  const Node &getNode() const { return *port.vertex->node; }
  std::string describe() const { return routine->graph->describe(getNode()); }
  /// Empty if the node names none.
  std::string getResource() const;
};

/// A node that names a resource, changes one or reads a file.
struct Effect {
  Origin node;
  /// Of its first inputs, as seen by the routine that was asked about.
  llvm::SmallVector<Origin, 3> inputs;

  /// Null if it changes nothing.
  const Origin *getWritten() const;
};

/// Resources, by name.
struct Usage {
  llvm::StringSet<> used, written, assigned;
  /// Whether something is written that could not be traced.
  bool hasOtherWrites = false;
};

/// Summarises each function once, so time follows the file, not the call tree.
class Tracer {
public:
  Tracer();
  /// Takes the nodes of these ops for effects instead.
  explicit Tracer(bool (*isEffect)(llvm::StringRef op)) : isEffect(isEffect) {}

  /// Goes back through what only passes a tensor on, as far as the routine's
  /// own arguments.
  Origin trace(const Routine &routine, Port port);

  /// Those of the live nodes of the routine and of all that it calls.
  llvm::ArrayRef<Effect> getEffects(const Routine &routine);
  void addUsage(const Routine &routine, Usage &usage);

private:
  std::optional<Origin> traceResult(const Routine &callee, unsigned index);
  std::optional<Port> getArgument(const Vertex &call, const Routine &callee,
                                  Origin origin);

  bool (*isEffect)(llvm::StringRef op);
  std::map<const Routine *, std::vector<Effect>> effects;
  llvm::DenseMap<std::pair<const Routine *, unsigned>, Origin> results;
  llvm::DenseMap<const Vertex *, unsigned> feedPositions;
};

} // namespace firn::importer

#endif
