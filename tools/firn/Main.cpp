// The `firn` program: parses the command line and runs the chosen command.

#include "tools/firn/Command.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace firn;

int main(int argc, char **argv) {
  InitLLVM llvm(argc, argv);
  // What is registered so far belongs to LLVM's libraries.
  cl::HideUnrelatedOptions(ArrayRef<const cl::OptionCategory *>());
  cl::SetVersionPrinter([](raw_ostream &os) {
    os << "firn " FIRN_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
  });

  std::unique_ptr<Command> commands[] = {
      createBenchCommand(),   createCompileCommand(), createEvalCommand(),
      createInspectCommand(), createOpsCommand(),     createStripCommand(),
      createVarsCommand()};
  StringRef word = argc > 1 ? argv[1] : "";
  auto *chosen = find_if(commands, [&](const auto &command) {
    return command->getName() == word;
  });
  bool isChosen = chosen != std::end(commands);
  cl::extrahelp examples(isChosen ? (*chosen)->getExamples() : "");

  if (!cl::ParseCommandLineOptions(
          argc, argv, "An ahead-of-time compiler for saved TensorFlow graphs\n",
          &errs()))
    return static_cast<int>(ExitStatus::WrongCommandLine);
  if (!isChosen) {
    WithColor::error(errs(), "firn")
        << "no command is given; see firn --help\n";
    return static_cast<int>(ExitStatus::WrongCommandLine);
  }
  return static_cast<int>((*chosen)->run());
}
