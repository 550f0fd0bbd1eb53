// `firn-translate`: prints a TensorFlow model in the `tf` dialect.

#include "compiler/driver/Registration.h"
#include "compiler/import/Import.h"
#include "tools/firn/EntryOptions.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace firn;

static LogicalResult importGraph(StringRef bytes, const EntryOptions &options,
                                 raw_ostream &os, MLIRContext &context) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);

  llvm::Expected<Model> model = parseModel(bytes, options.getTags());
  if (!model) {
    emitErrors(context, model.takeError());
    return failure();
  }
  OwningOpRef<ModuleOp> module =
      importModel(*model, options.getEntries(), context);
  if (!module || failed(verify(*module)))
    return failure();
  module->print(os, OpPrintingFlags().enableDebugInfo());
  return success();
}

int main(int argc, char **argv) {
  EntryOptions options(llvm::cl::SubCommand::getTopLevel());
  TranslateRegistration registration(
      "import-graphdef", "Import a GraphDef, a MetaGraph or a saved_model.pb",
      [&](const std::shared_ptr<llvm::SourceMgr> &sources, raw_ostream &os,
          MLIRContext *context) {
        const auto *file = sources->getMemoryBuffer(sources->getMainFileID());
        return importGraph(file->getBuffer(), options, os, *context);
      });
  return failed(mlirTranslateMain(argc, argv, "firn's translation tool"));
}
