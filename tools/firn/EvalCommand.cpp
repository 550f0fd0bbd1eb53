// `firn eval`: its options, and their translation to EvaluateOptions.

#include "compiler/driver/Evaluate.h"
#include "tools/firn/Command.h"
#include "tools/firn/EvaluationOptions.h"
#include "tools/firn/ModelOptions.h"

using namespace llvm;

namespace firn {
namespace {
class EvalCommand : public Command {
public:
  EvalCommand()
      : Command("eval", "Evaluate a model, and print its metrics as JSON") {}

  StringRef getExamples() const override {
    return R"(
EXAMPLES:

  firn eval eval.meta --checkpoint train/ --op accuracy/update_op \
      --metric accuracy=accuracy/value --steps 100
  firn eval eval.meta --checkpoint train/ --op mean/update_op --metric loss=mean/value \
      --input x=images.npy --input labels=labels.npy --batch-size 128
)";
  }

  ExitStatus run() override;

private:
  cl::OptionCategory category{"Eval options"};
  cl::sub sub{subcommand};
  cl::cat cat{category};

  cl::opt<std::string> model{cl::Positional, sub, cat, cl::desc("MODEL")};
  cl::list<std::string> ops{"op", sub, cat, cl::value_desc("node"),
                            cl::desc("Run a node in every step")};
  PairList inputs{
      "input", sub, cat, cl::value_desc("tensor=file.npy"),
      cl::desc("Feed a tensor its batches; repeat it to give more files")};
  cl::opt<unsigned> threads{
      "threads", sub, cat, cl::value_desc("n"),
      cl::desc("The most threads to use (default: the process's cores)")};
  ModelOptions loading{subcommand};
  EvaluateOptions options;
  EvaluationOptions evaluation{
      subcommand, [this]() -> Evaluation & { return options.evaluation; }};
};
} // namespace

ExitStatus EvalCommand::run() {
  if (model.empty() || ops.empty())
    return refuse(ExitStatus::WrongCommandLine,
                  Twine(model.empty() ? "no model" : "no --op") +
                      " is given\nusage: firn eval MODEL --checkpoint P --op "
                      "UPDATE... --metric NAME=TENSOR...");
  if (Error error = loading.check())
    return refuse(ExitStatus::WrongCommandLine, toString(std::move(error)));
  options.model = model;
  options.load = loading.get();
  options.ops.assign(ops.begin(), ops.end());
  options.threads = int32_t(threads);
  for (const auto &[tensor, file] : inputs) {
    auto input =
        find_if(options.inputs, [&](const EvaluateOptions::Input &own) {
          return own.tensor == tensor;
        });
    if (input == options.inputs.end())
      options.inputs.push_back({tensor, {file}});
    else
      input->files.push_back(file);
  }
  return getExitStatus(evaluate(options, outs()));
}

std::unique_ptr<Command> createEvalCommand() {
  return std::make_unique<EvalCommand>();
}

} // namespace firn
