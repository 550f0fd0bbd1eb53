// Runs LLVM's NVPTX back end, with libdevice for the rarer functions.

#include "compiler/cuda/Ptx.h"

#include "compiler/cpu/MachineCode.h"
#include "compiler/cuda/DeviceModule.h"
#include "compiler/cuda/Target.h"
#include "compiler/emit/TableBuilder.h"
#include "runtime/cuda/Abi.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;
using namespace firn;
using namespace firn::cuda;

/// The PTX version is the first that knows both the architecture and sm_90.
/// LLVM's default is the first that knows the architecture.
static std::unique_ptr<TargetMachine> createMachine(unsigned architecture) {
  constexpr unsigned lastBeforePtx78 = 87;
  return cpu::Target{Triple("nvptx64-nvidia-cuda"),
                     "sm_" + utostr(architecture),
                     architecture <= lastBeforePtx78 ? "+ptx78" : ""}
      .createMachine();
}

Expected<unsigned> cuda::parseArchitecture(StringRef name) {
  unsigned architecture = 0;
  StringRef digits = name;
  if (digits.consume_front("sm_") && !digits.getAsInteger(10, architecture) &&
      architecture >= oldestArchitecture &&
      createMachine(oldestArchitecture)
          ->getMCSubtargetInfo()
          ->isCPUStringValid(name))
    return architecture;
  return createStringError("'" + name +
                           "' is not a GPU architecture that firn supports\n"
                           "use sm_80 or a later one, such as sm_90");
}

static Error linkLibdevice(Module &module) {
  auto needed = find_if(module, [](const Function &function) {
    return function.getName().starts_with("__nv_");
  });
  if (needed == module.end())
    return Error::success();
  std::string path =
      sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda") +
      "/nvvm/libdevice/libdevice.10.bc";
  SMDiagnostic problem;
  std::unique_ptr<Module> library =
      getLazyIRFileModule(path, problem, module.getContext());
  if (!library)
    return createStringError("the model needs " +
                             needed->getName().drop_front(5) +
                             " from NVIDIA's libdevice, but " + path +
                             " cannot be read: " + problem.getMessage() +
                             "\nset CUDA_HOME to a CUDA Toolkit, or to the "
                             "folder nvidia/cuda_nvcc of "
                             "the Python package nvidia-cuda-nvcc-cu12");
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link " + path);
  return Error::success();
}

/// Denormals are flushed, as on the CPU.
static void prepare(Module &module) {
  module.setModuleFlag(Module::Override, "nvvm-reflect-ftz", 1);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    if (function.getCallingConv() != CallingConv::PTX_Kernel)
      function.setLinkage(GlobalValue::InternalLinkage);
  }
}

/// The denormals of float16 are ordinary numbers to TensorFlow, but LLVM has
/// one setting for them and for those of float32.
static std::string keepFloat16Denormals(StringRef ptx) {
  constexpr StringLiteral flushes = ".ftz";
  std::string kept;
  for (size_t at; (at = ptx.find(flushes)) != StringRef::npos;) {
    StringRef rest = ptx.drop_front(at + flushes.size());
    StringRef types = rest.take_until(isSpace);
    bool isHalf = types.contains(".f16") && !types.contains(".f32");
    kept += ptx.take_front(isHalf ? at : at + flushes.size());
    ptx = rest;
  }
  return kept += ptx;
}

Expected<DeviceCode> DeviceCode::compile(mlir::ModuleOp module,
                                         unsigned architecture) {
  mlir::OwningOpRef device =
      module.lookupSymbol<mlir::ModuleOp>(deviceModuleName);
  (*device)->remove();
  DeviceCode code;
  code.architecture = architecture;
  for (StringRef text : (*device)
                            ->getAttrOfType<mlir::ArrayAttr>(checksAttr)
                            .getAsValueRange<mlir::StringAttr>())
    code.checks.push_back(text.str());
  for (auto function : device->getOps<mlir::LLVM::LLVMFuncOp>()) {
    auto read = [&](StringRef name) {
      auto number = function->getAttrOfType<mlir::IntegerAttr>(name);
      return number ? number.getInt() : 0;
    };
    if (!function.isExternal())
      code.kernels.push_back(
          {function.getName().str(),
           function->getAttrOfType<mlir::StringAttr>(descriptionAttr).str(),
           read(threadsAttr), read(sharedBytesAttr),
           function->hasAttr(checkedAttr), function->hasAttr(heavyAttr)});
  }

  std::unique_ptr<TargetMachine> machine = createMachine(architecture);
  LLVMContext context;
  Expected<std::unique_ptr<Module>> ir =
      cpu::translateToLLVM(*device, *machine, context);
  if (!ir)
    return ir.takeError();
  if (Error error = linkLibdevice(**ir))
    return error;
  prepare(**ir);
  cpu::optimize(**ir, *machine);
  SmallString<0> text;
  raw_svector_ostream stream(text);
  cpu::emitMachineCode(**ir, *machine, CodeGenFileType::AssemblyFile, stream);
  code.text = keepFloat16Denormals(text);
  return code;
}

/// The images differ only in their target, and in the instructions that let
/// kernels overlap.
std::string DeviceCode::getImage(unsigned target) const {
  std::string image;
  raw_string_ostream out(image);
  const Kernel *next = kernels.data();
  for (StringRef line : split(text, '\n')) {
    StringRef words = line.trim();
    bool isOverlap = words == awaitInstruction || words == releaseInstruction;
    if (words.starts_with("//") ||
        (isOverlap && target < overlappingArchitecture))
      continue;
    if (words.starts_with(".visible .entry")) {
      out << "// ";
      printEscapedString((next++)->description, out);
      out << '\n';
    }
    if (words.starts_with(".target"))
      out << ".target sm_" << target << '\n';
    else
      out << line << '\n';
  }
  return image;
}

// The records below list the fields of Abi.h's structs in order.
static_assert(sizeof(firn_rt_cuda_image) == 16 &&
              sizeof(firn_rt_cuda_kernel) == 24 &&
              sizeof(firn_rt_cuda_code_table) == 48);

void DeviceCode::addTo(Module &module) const {
  TableBuilder builder(module);
  SmallVector<unsigned> targets{architecture};
  if (architecture < overlappingArchitecture)
    targets.push_back(overlappingArchitecture);
  auto images = map_to_vector(targets, [&](unsigned target) {
    return ConstantStruct::getAnon(
        {builder.addString(getImage(target)), builder.getInt32(target),
         builder.getInt32(target >= overlappingArchitecture)});
  });
  auto records = map_to_vector(kernels, [&](const Kernel &kernel) {
    return ConstantStruct::getAnon(
        {builder.addString(kernel.name), builder.getInt32(kernel.threads),
         builder.getInt32(kernel.sharedBytes),
         builder.getInt32(kernel.isChecked), builder.getInt32(kernel.isHeavy)});
  });
  auto texts = map_to_vector(
      checks, [&](StringRef check) { return builder.addString(check); });
  builder.define("firn_rt_cuda_code",
                 {builder.getInt64(images.size()), builder.addArray(images),
                  builder.getInt64(records.size()), builder.addArray(records),
                  builder.addArray(texts),
                  builder.getInt64(sizeof(firn_rt_cuda_context))});
}
