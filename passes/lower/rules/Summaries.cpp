// TensorBoard's summaries, which a training op may wait for without reading.

#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/rules/CheckedIndices.h"

namespace firn {

/// A summary that goes to another summary is judged there.
static Tensor leaveOut(Node &node) {
  for (mlir::OpOperand &use : node.getUses())
    if (use.getOwner()->getName().stripDialect() != "MergeSummary")
      refuse("a summary may be run, but its value cannot be read",
             "fetch the tensors that it summarises instead");
  for (mlir::NamedAttribute attribute : node.getOperation()->getAttrs())
    node.ignore(attribute.getName().strref());
  return stringConstant("");
}

/// People rely on this to stop a run that has diverged.
static Tensor histogram(Node &node) {
  Tensor values = toVector(node.input(1));
  if (isFloat(values.getType())) {
    Tensor sizes = elementwise([](const Scalar &x) { return abs(x); }, values);
    require(reduceMax(sizes, /*axes=*/0, DropDims)() < INFINITY,
            "the histogram's values hold NaN or an infinity");
  }
  return leaveOut(node);
}

void addSummariesRules(RuleTable &rules) {
  auto add = [&](llvm::StringRef op, llvm::StringRef signature,
                 Tensor (*lower)(Node &) = leaveOut) {
    rules.add(op, signature, lower)
        .limit("It may be run, but its value cannot be read.");
  };
  add("ScalarSummary", "string, T -> string");
  add("HistogramSummary", "string, T -> string", histogram);
  add("ImageSummary", "string, T -> string");
  add("AudioSummary", "string, float32 -> string");
  add("AudioSummaryV2", "string, float32, float32 -> string");
  add("TensorSummary", "T -> string");
  add("TensorSummaryV2", "string, T, string -> string");
  add("MergeSummary", "N*string -> string");
}

} // namespace firn
