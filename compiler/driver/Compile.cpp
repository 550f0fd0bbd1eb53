// Takes a model through the stages, as far as the kind of output needs.

#include "compiler/driver/Compile.h"

#include "compiler/config/Config.h"
#include "compiler/cpu/Resources.h"
#include "compiler/cpu/Weights.h"
#include "compiler/cpu/profile/Instrumentation.h"
#include "compiler/cuda/Ptx.h"
#include "compiler/driver/CodeWriter.h"
#include "compiler/driver/Depfile.h"
#include "compiler/driver/ModelContext.h"
#include "compiler/driver/ModelInterface.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Progress.h"
#include "compiler/emit/Identifier.h"
#include "compiler/emit/RuntimeImage.h"
#include "compiler/import/Import.h"
#include "dialects/plan/PlanOps.h"
#include "dialects/plan/RedZones.h"

#include "llvm/Support/Path.h"

using namespace mlir;
using namespace firn;
using llvm::Error;

namespace {
class Compilation {
public:
  explicit Compilation(const CompileOptions &options)
      : options(options), context(options.model) {
    targetOptions.triple = options.triple;
    targetOptions.roundsProducts = options.precision == Precision::BF16;
    targetOptions.multipliesTF32 = options.precision == Precision::TF32;
    targetOptions.onDevice = options.onDevice;
    targetOptions.usesLibraries = options.usesGpuLibraries;
    targetOptions.gathersNodes = options.profile != nullptr;
    if (!options.printsNotes)
      context.getDiagEngine().registerHandler([](Diagnostic &diagnostic) {
        return failure(diagnostic.getSeverity() == DiagnosticSeverity::Error);
      });
  }

  LogicalResult run();

private:
  LogicalResult report(Error error) { return context.report(std::move(error)); }
  Error checkTarget();
  LogicalResult import();
  LogicalResult runPasses(ModuleOp stage,
                          function_ref<void(OpPassManager &)> build);
  LogicalResult addVariant(const cpu::Processor &processor, bool isLast);
  LogicalResult generateCode(Variant &variant, const cpu::Target &target);
  Error writeStage();

  const CompileOptions &options;
  Progress progress{"reading the model"};
  ModelContext context;
  TargetOptions targetOptions;
  unsigned gpuArchitecture = 0;
  std::vector<cpu::Processor> processors;
  std::optional<Sysroot> sysroot;
  /// As far as it is the same for every processor.
  OwningOpRef<ModuleOp> module;
  std::vector<Variant> variants;
  std::optional<Config> config;
  Outputs outputs;
};
} // namespace

LogicalResult Compilation::import() {
  std::optional<Model> read;
  if (!options.loaded)
    if (Error error = readModel(options.model, options.load.tags,
                                options.load.followsLinks)
                          .moveInto(read))
      return report(std::move(error));
  Model *model = options.loaded ? options.loaded : &*read;
  if (Error error = checkIsNoModelFile(*model, options.load, options.output))
    return report(std::move(error));
  if (options.hasWeightsFile &&
      failed(report(
          checkIsNoModelFile(*model, options.load, getWeightsPath(options)))))
    return failure();
  std::vector<Entry> entries;
  if (!options.config.empty()) {
    // The config adds to the model, so one that the caller owns is copied.
    if (!read)
      model = &read.emplace(*model);
    if (failed(report(Config::read(options.config).moveInto(config))) ||
        failed(report(config->addEntries(*read).moveInto(entries))))
      return failure();
  }
  llvm::append_range(entries, options.entries);
  std::set<std::string> inputs{model->file};
  LoadOptions load = options.load;
  load.usedFiles = &inputs;
  module = importModel(*model, entries, load, context);
  if (module && failed(report(noteInputs(options, std::move(inputs), outputs))))
    return failure();
  if (module && options.sanitizer == Sanitizer::Address)
    (*module)->setAttr(plan::redZonesAttr, UnitAttr::get(&context));
  progress.setStage("optimising the graph");
  return success(bool(module));
}

LogicalResult
Compilation::runPasses(ModuleOp stage,
                       function_ref<void(OpPassManager &)> build) {
  PassManager passes(&context);
  // Each stage ends with a check, which costs less than one after each pass.
  passes.enableVerifier(false);
  build(passes);
  return passes.run(stage);
}

Error firn::checkPrecision(Precision precision, const cpu::Target &target) {
  if (precision == Precision::TF32)
    return llvm::createStringError(
        "only a GPU multiplies in TF32\n"
        "leave out --precision, or add --device cuda");
  if (precision == Precision::BF16 && !target.multipliesBFloat16)
    return llvm::createStringError(
        "the processor '" + target.cpu +
        "' cannot multiply bfloat16\n"
        "leave out --precision, or give a --cpu with AVX512-BF16, such as "
        "znver4");
  return Error::success();
}

Error Compilation::checkTarget() {
  if (Error error =
          cpu::getProcessors(options.triple, options.cpu).moveInto(processors))
    return error;
  const llvm::Triple &triple = processors.front().target.triple;
  if (Error error = Sysroot::open(triple, options.sysroot).moveInto(sysroot))
    return error;
  if (options.emit >= EmitKind::LLVM)
    if (Error error = findRuntimeImage(triple).takeError())
      return error;
  if (options.onDevice)
    return cuda::parseArchitecture(options.gpuArchitecture)
        .moveInto(gpuArchitecture);
  for (const cpu::Processor &processor : processors)
    if (Error error = checkPrecision(options.precision, processor.target))
      return error;
  return Error::success();
}

LogicalResult Compilation::generateCode(Variant &variant,
                                        const cpu::Target &target) {
  ModuleOp plan = *variant.module;
  if (config && failed(report(config->check(
                    plan.lookupSymbol<plan::EntryOp>("main").getSignature()))))
    return failure();
  variant.model = describeModel(
      plan, options.name.empty()
                ? makeIdentifier(llvm::sys::path::stem(options.output))
                : options.name);
  if (options.onDevice)
    variant.model.device = describeDevice(plan);
  progress.setStage("generating code");
  auto generate = [&] {
    return runPasses(plan, [&](OpPassManager &passes) {
      buildPlanToCPU(passes, targetOptions);
    });
  };
  if (failed(options.profile ? cpu::generateInstrumented(
                                   plan, target, *options.profile, generate)
                             : generate()))
    return failure();
  cpu::ResourceUses(plan).freeOthers(context);
  return success();
}

LogicalResult Compilation::addVariant(const cpu::Processor &processor,
                                      bool isLast) {
  // Until its code is generated, a variant does not list the weights it needs.
  bool mayFree = isLast && (variants.empty() || options.emit > EmitKind::Plan);
  ModuleOp own = mayFree ? module.release() : cpu::cloneAndKeep(*module);
  if (!variants.empty())
    if (Attribute parts =
            variants.back().module.get()->getAttr(cpu::weightsName))
      own->setAttr(cpu::weightsName, parts);
  Variant &variant = variants.emplace_back(own);
  targetOptions.cpu = processor.name;
  if (failed(runPasses(own, [&](OpPassManager &passes) {
        if (options.emit >= EmitKind::Kernels)
          buildFirnToKernels(passes, targetOptions);
        if (options.emit >= EmitKind::Plan)
          buildKernelsToPlan(passes);
      })))
    return failure();
  return options.emit > EmitKind::Plan ? generateCode(variant, processor.target)
                                       : success();
}

/// Several modules are apart as `firn-opt --split-input-file` wants them.
Error Compilation::writeStage() {
  return outputs.write(options.output, [&](raw_ostream &out) {
    llvm::ListSeparator separator("// -----\n");
    for (auto [variant, processor] : llvm::zip(variants, processors)) {
      if (variants.size() > 1)
        out << separator << "// For " << processor.target.cpu << ".\n";
      variant.module.get()->removeAttr(cpu::keptResourcesAttr);
      variant.module->print(out, OpPrintingFlags().enableDebugInfo());
      out << '\n';
    }
  });
}

LogicalResult Compilation::run() {
  if (failed(report(checkTarget())) || failed(import()))
    return failure();
  if (options.emit >= EmitKind::Firn &&
      failed(runPasses(*module, [&](OpPassManager &passes) {
        buildTFToFirn(passes,
                      options.replication ? &*options.replication : nullptr);
      })))
    return failure();
  // These are the same for every processor.
  if (options.emit <= EmitKind::Firn || options.emit == EmitKind::Ptx)
    processors.resize(1);
  for (const cpu::Processor &processor : processors)
    if (failed(addVariant(processor, &processor == &processors.back())))
      return failure();
  CodeWriter writer{options, processors, *sysroot, gpuArchitecture, outputs};
  if (failed(report(options.emit <= EmitKind::Plan ? writeStage()
                                                   : writer.write(variants))))
    return failure();
  return report(outputs.commit());
}

LogicalResult firn::compile(const CompileOptions &options) {
  return Compilation(options).run();
}
