// The verdict comes from the outputs of the ordinary build. Only if those
// differ is the cause looked for.

#include "compiler/driver/verify/Verify.h"

#include "compiler/driver/ModelContext.h"
#include "compiler/driver/Progress.h"
#include "compiler/driver/Table.h"
#include "compiler/driver/verify/Search.h"
#include "compiler/import/Failure.h"
#include "compiler/import/Subgraph.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace firn;
using importer::fail;

/// Beyond this many, the outputs that agree or that differ are only counted.
static constexpr size_t maxRows = 12;

/// Returns whether all agree.
static Expected<bool> printOutputs(const Trials &trials, const Results &actual,
                                   const Results &expected, raw_ostream &out) {
  Progress::Pause pause;
  out << "against TensorFlow " << trials.oracle.version << '\n';
  bool agree = true;
  for (auto [number, call] : enumerate(trials.calls)) {
    std::vector<TableRow> rows;
    for (const auto &[name, type, source] : trials.inputRows[number])
      rows.push_back({"input", name, type, source});
    size_t agreeing = 0, differing = 0;
    for (auto [name, tensor] :
         zip_equal(call.outputNames, call.entry.outputs)) {
      Array own, wanted;
      if (Error error = joinErrors(
              Array::read(actual[number].at(tensor)).moveInto(own),
              Array::read(expected[number].at(tensor)).moveInto(wanted)))
        return error;
      Difference difference = compare(own, wanted, trials.options.tolerance);
      agree &= !difference;
      if (++(difference ? differing : agreeing) > maxRows)
        continue;
      rows.push_back(
          {"output", name, describeType(own.dtype, own.tensor),
           difference ? difference.summary
           : difference.error > 0
               ? formatv("agrees within {0:e1}", difference.error).str()
               : "equal"});
    }
    printTable(out, "entry '" + call.entry.name + "'", rows);
    for (auto [count, verb] :
         {std::pair(agreeing, "agree"), {differing, "differ"}})
      if (count > maxRows)
        out << "  " << count - maxRows << " more " << verb << '\n';
  }
  out << '\n';
  out.flush();
  return agree;
}

static Error explainFault(const Trials &trials, const Finding &finding) {
  const Probe &probe = *finding.probe;
  std::string message = formatv(
      "{0} is the first that differs from TensorFlow\nin entry '{1}', and "
      "given the same inputs: {2}{3}",
      probe.node, trials.calls[probe.call].entry.name,
      probe.index ? formatv("of its output {0}, ", probe.index).str() : "",
      finding.difference.summary);
  if (!finding.difference.worstElement.empty())
    message += "\n" + finding.difference.worstElement;
  for (const std::string &outer : reverse(finding.around))
    message += "\nit lies in " + outer;
  if (!finding.fused.empty()) {
    ArrayRef<std::string> named = ArrayRef(finding.fused).take_front(3);
    message +=
        "\nit is right by itself, and wrong when compiled together with " +
        join(named, ", ");
    if (size_t rest = finding.fused.size() - named.size())
      message += formatv(" and {0} more", rest);
  }
  if (trials.options.compile.precision != Precision::F32)
    message += "\n--precision rounds products; --tolerance allows for that";
  return createStringError(message);
}

static Error verifyIn(const std::string &folder, const VerifyOptions &options,
                      ModelContext &context, raw_ostream &out) {
  Progress progress("compiling");
  const CompileOptions &compile = options.compile;
  Trials trials(options, folder);
  if (Error error = trials.oracle.start(options.python))
    return error;
  Expected<Model> model =
      readModel(compile.model, compile.load.tags, compile.load.followsLinks);
  if (!model)
    return model.takeError();
  seedRandomOps(model->graph, options.samples.seed, context);
  std::vector<Entry> entries = compile.entries.empty()
                                   ? importer::getDefaultEntries(*model)
                                   : compile.entries;
  if (Error error = planCalls(*model, entries, context).moveInto(trials.calls))
    return error;
  if (all_of(trials.calls, [](auto &one) { return one.entry.outputs.empty(); }))
    return fail("there is nothing to compare: no entry has an output or "
                "changes a variable\nname a tensor with --output");
  Expected<Results> actual = trials.runOrdinary(*model, entries);
  if (!actual)
    return actual.takeError();

  progress.setStage("running TensorFlow");
  Expected<json::Value> original =
      trials.oracle.add(*model, compile.load, context);
  if (!original)
    return original.takeError();
  Expected<Results> expected = trials.runOracle(*original);
  if (!expected)
    return expected.takeError();
  Expected<bool> agree = printOutputs(trials, *actual, *expected, out);
  if (!agree)
    return agree.takeError();
  if (*agree) {
    out << "firn agrees with TensorFlow\n";
    return Error::success();
  }

  progress.setStage("looking for the cause");
  Expected<Finding> finding =
      findCause(trials, std::move(*model), *original, *actual, context);
  if (!finding)
    return finding.takeError();
  if (finding->cause == Finding::Fault)
    return explainFault(trials, *finding);
  out << "no node is at fault: given the same inputs, each agrees with "
         "TensorFlow\n";
  if (finding->probe)
    out << (finding->cause == Finding::Chance
                ? "but TensorFlow does not repeat its own result for "
                : "differences in rounding first exceed the tolerance at ")
        << toPlainText(finding->probe->node) << '\n';
  return Error::success();
}

LogicalResult firn::verify(const VerifyOptions &options, raw_ostream &out) {
  ModelContext context(options.compile.model);
  SmallString<128> folder;
  if (std::error_code code = sys::fs::createUniqueDirectory("firn", folder))
    return context.report(fail(
        "cannot make a temporary folder: {0}\nset TMPDIR", code.message()));
  scope_exit remove([&] { std::ignore = sys::fs::remove_directories(folder); });
  LogicalResult compiled = success();
  Error error =
      handleErrors(verifyIn(folder.str().str(), options, context, out),
                   [&](const AlreadyReported &) { compiled = failure(); });
  return failure(failed(context.report(std::move(error))) || failed(compiled));
}
