// Prints diagnostics to standard error, in the manner of a C compiler.

#include "compiler/driver/ModelContext.h"

#include "compiler/driver/Registration.h"
#include "compiler/import/Import.h"

#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace firn;

static void printDiagnostic(StringRef model, Diagnostic &diagnostic) {
  bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
  llvm::errs() << model << ": ";
  (isError ? llvm::WithColor::error() : llvm::WithColor::note())
      << diagnostic << '\n';
  for (Diagnostic &note : diagnostic.getNotes()) {
    llvm::errs() << "  ";
    llvm::WithColor::note() << note << '\n';
  }
}

ModelContext::ModelContext(StringRef model) : MLIRContext(Threading::DISABLED) {
  DialectRegistry registry;
  registerDialects(registry);
  appendDialectRegistry(registry);
  printOpOnDiagnostic(false);
  getDiagEngine().registerHandler(
      [model = model.str()](Diagnostic &diagnostic) {
        printDiagnostic(model, diagnostic);
      });
}

LogicalResult ModelContext::report(llvm::Error errors) {
  if (!errors)
    return success();
  emitErrors(*this, std::move(errors));
  return failure();
}
