// `firn ops`: the supported ops, from the rule table.

#include "compiler/driver/OpReference.h"
#include "tools/firn/Command.h"

using namespace firn;

namespace {
struct OpsCommand : Command {
  OpsCommand() : Command("ops", "List the supported TensorFlow ops") {}

  llvm::StringRef getExamples() const override {
    return "\nEXAMPLES:\n\n  firn ops | grep Conv\n";
  }

  ExitStatus run() override {
    printOpReference(llvm::outs());
    return ExitStatus::Success;
  }
};
} // namespace

std::unique_ptr<Command> firn::createOpsCommand() {
  return std::make_unique<OpsCommand>();
}
