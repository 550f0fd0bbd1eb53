// `firn verify`: its options, and their translation to VerifyOptions.

#include "compiler/driver/verify/Verify.h"
#include "tools/firn/CodeOptions.h"
#include "tools/firn/Command.h"
#include "tools/firn/DeviceOptions.h"
#include "tools/firn/EntryOptions.h"
#include "tools/firn/FeedOptions.h"
#include "tools/firn/ModelOptions.h"

#include <cmath>

using namespace llvm;

namespace firn {
namespace {
class VerifyCommand : public Command {
public:
  VerifyCommand()
      : Command("verify",
                "Compare with TensorFlow, and name the node that differs") {}

  StringRef getExamples() const override {
    return R"(
EXAMPLES:

  firn verify saved_model/
  firn verify model.pb --feed images=cat.npy --python venv/bin/python
  firn verify model.pb --input images=1,224,224,3 --precision bf16 --tolerance 0.02
  firn verify model.meta --checkpoint train/ --input x=64,784 --input labels=64 --op train
)";
  }

  ExitStatus run() override;

private:
  cl::OptionCategory category{"Verify options"};
  cl::sub sub{subcommand};
  cl::cat cat{category};

  cl::opt<std::string> model{cl::Positional, sub, cat, cl::desc("MODEL")};
  FeedOptions feeds{sub, cat};
  cl::opt<std::string> python{
      "python",
      sub,
      cat,
      cl::value_desc("program"),
      cl::init("python3"),
      cl::desc("An interpreter that has TensorFlow (default: python3)")};
  cl::opt<double> tolerance{
      "tolerance", sub, cat, cl::value_desc("error"),
      cl::desc("The relative error that a float may have (default for "
               "float32: 1e-4)")};
  CodeOptions code{sub, cat};
  DeviceOptions device{sub, cat};
  GraphOptions graph{subcommand};
  EntryOptions entries{subcommand};
};
} // namespace

ExitStatus VerifyCommand::run() {
  if (model.empty())
    return refuse(ExitStatus::WrongCommandLine,
                  "no model is given\n"
                  "usage: firn verify MODEL; see firn verify --help");
  if (tolerance < 0 || !std::isfinite(tolerance.getValue()))
    return refuse(ExitStatus::WrongCommandLine,
                  "--tolerance must be a finite number that is not negative");
  VerifyOptions options{.compile = {.model = model,
                                    .entries = entries.getEntries(),
                                    .load = graph.get()},
                        .samples = feeds.get(),
                        .python = python};
  // Two rows show what mixes them up.
  options.samples.batch = 2;
  if (tolerance.getNumOccurrences())
    options.tolerance = tolerance;
  code.applyTo(options.compile);
  if (Error error = device.applyTo(options.compile))
    return refuse(ExitStatus::WrongCommandLine, toString(std::move(error)));
  return getExitStatus(verify(options, outs()));
}

std::unique_ptr<Command> createVerifyCommand() {
  return std::make_unique<VerifyCommand>();
}

} // namespace firn
