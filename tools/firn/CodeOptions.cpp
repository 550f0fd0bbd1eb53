// Declares --cpu and --precision, and translates them to CompileOptions.

#include "tools/firn/CodeOptions.h"

using namespace llvm;
using namespace firn;

CodeOptions::CodeOptions(cl::sub sub, cl::cat cat)
    : cpu("cpu", sub, cat, cl::value_desc("name"),
          cl::desc(
              "The processor, as LLVM names it (default: this machine's)")),
      precision("precision", sub, cat, cl::value_desc("kind"),
                cl::init(Precision::F32),
                cl::desc("The precision of float32 products"),
                cl::values(clEnumValN(Precision::F32, "f32", "The default"),
                           clEnumValN(Precision::TF32, "tf32", "Not supported"),
                           clEnumValN(Precision::BF16, "bf16",
                                      "Round their operands to bfloat16"))) {}

Error CodeOptions::applyTo(CompileOptions &options) const {
  if (precision == Precision::TF32)
    return createStringError("--precision tf32 is not supported yet\n"
                             "leave the option out to compute in float32");
  options.cpu = cpu;
  options.roundsProducts = precision == Precision::BF16;
  return Error::success();
}
