// `firn strip`: its options, and their translation to StripOptions.

#include "compiler/driver/Strip.h"
#include "tools/firn/Command.h"
#include "tools/firn/EntryOptions.h"
#include "tools/firn/ModelOptions.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace firn {

static std::optional<StripKind> getKindFromExtension(StringRef output) {
  return StringSwitch<std::optional<StripKind>>(sys::path::extension(output))
      .Case(".pb", StripKind::Graph)
      .Case(".pbtxt", StripKind::GraphText)
      .Case(".meta", StripKind::MetaGraph)
      .Default(std::nullopt);
}

namespace {
class StripCommand : public Command {
public:
  StripCommand()
      : Command("strip", "Write a pruned or frozen model for TensorFlow") {}

  StringRef getExamples() const override {
    return R"(
EXAMPLES:

  firn strip model.ckpt.meta --output scores -o predict.meta
  firn strip model.ckpt.meta --checkpoint model.ckpt --output scores --freeze -o frozen.pb
  firn strip saved_model/ --signature serving_default -o smaller_model/
)";
  }

  ExitStatus run() override;

private:
  cl::OptionCategory category{"Strip options"};
  cl::sub sub{subcommand};
  cl::cat cat{category};

  cl::opt<std::string> model{cl::Positional, sub, cat,
                             cl::desc("MODEL -o OUT")};
  cl::opt<std::string> output{"o", sub, cat, cl::value_desc("path"),
                              cl::desc("The file or the folder to write")};
  cl::opt<StripKind> emit{
      "emit",
      sub,
      cat,
      cl::value_desc("kind"),
      cl::desc("What to write (default: from the extension, else the model's "
               "own kind)"),
      cl::values(
          clEnumValN(StripKind::Graph, "graph", "A GraphDef (.pb)"),
          clEnumValN(StripKind::GraphText, "text",
                     "A GraphDef as text (.pbtxt)"),
          clEnumValN(StripKind::MetaGraph, "meta", "A MetaGraph (.meta)"),
          clEnumValN(StripKind::SavedModel, "saved-model",
                     "A SavedModel's folder"))};
  cl::opt<bool> freeze{"freeze", sub, cat,
                       cl::desc("Turn the saved variables into constants")};
  GraphOptions graph{subcommand};
  EntryOptions entries{subcommand};
};
} // namespace

ExitStatus StripCommand::run() {
  if (model.empty() || output.empty())
    return refuse(ExitStatus::WrongCommandLine,
                  Twine(model.empty() ? "no model" : "no output") +
                      " is given\nusage: firn strip MODEL -o OUT; see firn "
                      "strip --help");
  return getExitStatus(
      strip({.model = model,
             .output = output,
             .emit = emit.getNumOccurrences() ? emit.getValue()
                                              : getKindFromExtension(output),
             .entries = entries.getEntries(),
             .load = graph.get(),
             .freeze = freeze}));
}

std::unique_ptr<Command> createStripCommand() {
  return std::make_unique<StripCommand>();
}

} // namespace firn
