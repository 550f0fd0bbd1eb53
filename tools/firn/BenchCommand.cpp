// `firn bench`: its options, and their translation to BenchOptions.

#include "compiler/driver/bench/Bench.h"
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
class BenchCommand : public Command {
public:
  BenchCommand() : Command("bench", "Time a model, and each of its kernels") {}

  StringRef getExamples() const override {
    return R"(
EXAMPLES:

  firn bench model.pb --input images=1,224,224,3 --threads 1
  firn bench saved_model/ --signature serving_default --feed ids=ids.npy --json
  firn bench model.pb --precision bf16
  firn bench model.pb --device cuda --precision tf32
  firn bench model.meta --checkpoint train/ --input x=64,784 --input labels=64 --op train
)";
  }

  ExitStatus run() override;

private:
  cl::OptionCategory category{"Bench options"};
  cl::sub sub{subcommand};
  cl::cat cat{category};

  cl::opt<std::string> model{cl::Positional, sub, cat, cl::desc("MODEL")};
  FeedOptions feeds{sub, cat};
  cl::opt<int> threads{
      "threads", sub, cat, cl::value_desc("n"),
      cl::desc("The most threads to use (default: the process's cores)")};
  cl::opt<double> seconds{
      "seconds",
      sub,
      cat,
      cl::value_desc("time"),
      cl::init(1),
      cl::desc("How long to time each build of each entry (default: 1)")};
  cl::opt<bool> json{"json", sub, cat, cl::desc("Print one JSON object")};
  CodeOptions code{sub, cat};
  DeviceOptions device{sub, cat};
  ModelOptions loading{subcommand};
  EntryOptions entries{subcommand};
};
} // namespace

ExitStatus BenchCommand::run() {
  if (model.empty())
    return refuse(ExitStatus::WrongCommandLine,
                  "no model is given\n"
                  "usage: firn bench MODEL; see firn bench --help");
  if (threads < 0 || seconds < 0 || !std::isfinite(seconds.getValue()))
    return refuse(ExitStatus::WrongCommandLine,
                  Twine(threads < 0 ? "--threads" : "--seconds") +
                      " must be a finite number that is not negative");
  if (Error error = loading.check())
    return refuse(ExitStatus::WrongCommandLine, toString(std::move(error)));
  BenchOptions options{.compile = {.model = model,
                                   .entries = entries.getEntries(),
                                   .load = loading.get()},
                       .samples = feeds.get(),
                       .threads = unsigned(threads),
                       .seconds = seconds,
                       .json = json};
  code.applyTo(options.compile);
  if (Error error = device.applyTo(options.compile))
    return refuse(ExitStatus::WrongCommandLine, toString(std::move(error)));
  return getExitStatus(bench(options, outs()));
}

std::unique_ptr<Command> createBenchCommand() {
  return std::make_unique<BenchCommand>();
}

} // namespace firn
