// `firn inspect`: its options, and their translation to InspectOptions.

#include "compiler/driver/Inspect.h"
#include "tools/firn/Command.h"
#include "tools/firn/ModelOptions.h"

using namespace llvm;

namespace firn {
namespace {
class InspectCommand : public Command {
public:
  InspectCommand()
      : Command("inspect", "Show a model's signatures, variables and ops") {}

  StringRef getExamples() const override {
    return R"(
EXAMPLES:

  firn inspect saved_model/
  firn inspect model.ckpt.meta --json
)";
  }

  ExitStatus run() override {
    if (model.empty())
      return refuse(ExitStatus::WrongCommandLine,
                    "no model is given\nusage: firn inspect MODEL [--json]");
    return getExitStatus(inspect({model, graph.get(), json}, outs()));
  }

private:
  cl::OptionCategory category{"Inspect options"};
  cl::sub sub{subcommand};
  cl::cat cat{category};

  cl::opt<std::string> model{cl::Positional, sub, cat, cl::desc("MODEL")};
  cl::opt<bool> json{"json", sub, cat, cl::desc("Print one JSON object")};
  GraphOptions graph{subcommand};
};
} // namespace

std::unique_ptr<Command> createInspectCommand() {
  return std::make_unique<InspectCommand>();
}

} // namespace firn
