// Declares the options that `firn eval` and a compiled evaluation share.

#include "tools/firn/EvaluationOptions.h"

using namespace llvm;

namespace firn {

/// Leaves room to add two counts.
static constexpr int64_t maxCount = int64_t{1} << 60;

static cl::cat getCategory() {
  static cl::OptionCategory category(
      "Evaluation options",
      "An evaluation runs its ops on one batch after another, and then gives "
      "the\nmetrics and global_step.");
  return category;
}

bool PairParser::parse(cl::Option &option, StringRef flag, StringRef text,
                       parser_data_type &pair) {
  auto [name, value] = text.split('=');
  if (name.empty() || value.empty())
    return option.error("'" + text + "' is not of the form " +
                        option.ValueStr.upper());
  pair = {name.str(), value.str()};
  return false;
}

bool EvaluationOptions::CountParser::parse(cl::Option &option, StringRef flag,
                                           StringRef text, int64_t &count) {
  if (text.getAsInteger(10, count) || count < 1 || count > maxCount)
    return option.error("'" + text + "' is not a number from 1 to 2^60");
  return false;
}

EvaluationOptions::EvaluationOptions(
    cl::SubCommand &command, const std::function<Evaluation &()> &getTarget)
    : metrics("metric", cl::sub(command), getCategory(),
              cl::value_desc("name=tensor"),
              cl::desc("Give a tensor's value after the last step")),
      setup("setup", cl::sub(command), getCategory(), cl::value_desc("node"),
            cl::desc("Run a node before the first step (default: the "
                     "iterators' initialisers)")),
      steps("steps", cl::sub(command), getCategory(), cl::value_desc("n"),
            cl::desc("Stop after this many steps (default: when the input "
                     "ends)")),
      iterationsPerLoop("iterations-per-loop", cl::sub(command), getCategory(),
                        cl::value_desc("k"),
                        cl::desc("Advance the eval step once in this many "
                                 "steps (default: 1)")),
      batchSize("batch-size", cl::sub(command), getCategory(),
                cl::value_desc("rows"),
                cl::desc("Cut the inputs into batches of this many rows")),
      seed("seed", cl::sub(command), getCategory(), cl::value_desc("n"),
           cl::desc("Seed the random ops that have no seed (default: 1)")) {
  metrics.setCallback([=](const PairParser::parser_data_type &pair) {
    getTarget().metrics.push_back({pair.first, pair.second});
  });
  setup.setCallback(
      [=](const std::string &node) { getTarget().setup.push_back(node); });
  steps.setCallback([=](const int64_t &count) { getTarget().steps = count; });
  iterationsPerLoop.setCallback(
      [=](const int64_t &count) { getTarget().iterationsPerLoop = count; });
  batchSize.setCallback(
      [=](const int64_t &rows) { getTarget().batchSize = rows; });
  seed.setCallback([=](const int64_t &value) { getTarget().seed = value; });
}

} // namespace firn
