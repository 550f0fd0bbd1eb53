// Counts the unsupported ops, and says how to do without each.

#include "compiler/import/UnsupportedOps.h"

#include "compiler/import/Failure.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

#include <map>

using namespace llvm;

namespace firn::importer {

static bool isStateOp(StringRef op) {
  return op.contains("Variable") || op == "VarHandleOp" ||
         op.starts_with("Assign") || op.starts_with("Apply") ||
         op.starts_with("Resource");
}

static bool isControlFlowOp(StringRef op) {
  op.consume_front("Ref");
  op.consume_front("Stateless");
  return is_contained({"Switch", "Merge", "Enter", "Exit", "NextIteration",
                       "LoopCond", "If", "While", "Case"},
                      op);
}

static std::string advise(const Node &node, const StringSet<> &functions) {
  StringRef op = node.op();
  std::string cut = "cut the graph after the node with --input " + node.name() +
                    "=SIZES, or before it with --output";
  if (op.contains("PyFunc"))
    return "it runs Python code, which the file does not hold; " + cut;
  if (isControlFlowOp(op))
    return "control flow (conditionals and loops) is not supported yet";

  const proto::AttrValue *callee = findAttr(node, "f");
  if (op.ends_with("PartitionedCall") && callee) {
    op = callee->func().name();
    if (!functions.contains(op))
      return formatv("it calls '{0}', which is not in the graph's library", op);
  }
  if (functions.contains(op))
    return formatv("it calls '{0}', and function calls are not supported yet; "
                   "convert_variables_to_constants_v2 inlines them",
                   op);
  if (isStateOp(op))
    return "variables and checkpoints are not supported yet; freeze the graph "
           "with convert_variables_to_constants";
  return cut;
}

Error checkOpsAreSupported(const Graph &graph, ArrayRef<Subgraph> subgraphs) {
  std::map<StringRef, SetVector<const Node *>> nodesByOp;
  for (const Subgraph &subgraph : subgraphs)
    for (const Node *node : subgraph.nodes)
      if (!graph.getSchema(*node))
        nodesByOp[node->op()].insert(node);

  StringSet<> functions;
  for (const proto::Function &function : graph.getDef().library().function())
    functions.insert(function.signature().name());

  Error errors = Error::success();
  for (const auto &[op, nodes] : nodesByOp)
    errors = joinErrors(
        std::move(errors),
        fail("op {0} is not supported ({1} {2} '{3}')\n{4}", op, nodes.size(),
             nodes.size() == 1 ? "node," : "nodes, such as",
             nodes.front()->name(), advise(*nodes.front(), functions)));
  return errors;
}

} // namespace firn::importer
