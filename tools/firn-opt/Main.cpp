// firn-opt: runs firn's passes and pipelines on MLIR text.

#include "compiler/driver/Registration.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  firn::registerDialects(registry);
  firn::registerPasses();
  // Locations name the nodes of the graph, so they are kept unless a later
  // --mlir-print-debuginfo=false says otherwise.
  std::string keepLocations = "--mlir-print-debuginfo";
  llvm::SmallVector<char *> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, keepLocations.data());
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(int(arguments.size()), arguments.data(),
                        "firn's optimiser driver\n", registry));
}
