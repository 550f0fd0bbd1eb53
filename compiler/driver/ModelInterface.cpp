// From the types of the IR to those of the runtime's header.

#include "compiler/driver/ModelInterface.h"

#include "compiler/cpu/MachineCode.h"
#include "dialects/plan/PlanOps.h"
#include "dialects/tf/DType.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace firn;

static firn_dtype getRuntimeDType(Type type) {
  return llvm::StringSwitch<firn_dtype>(tf::getDTypeName(type))
      .Case("bool", FIRN_BOOL)
      .Case("int8", FIRN_INT8)
      .Case("int16", FIRN_INT16)
      .Case("int32", FIRN_INT32)
      .Case("int64", FIRN_INT64)
      .Case("uint8", FIRN_UINT8)
      .Case("uint16", FIRN_UINT16)
      .Case("uint32", FIRN_UINT32)
      .Case("uint64", FIRN_UINT64)
      .Case("float16", FIRN_FLOAT16)
      .Case("bfloat16", FIRN_BFLOAT16)
      .Case("float32", FIRN_FLOAT32)
      .Case("float64", FIRN_FLOAT64)
      .Case("complex64", FIRN_COMPLEX64)
      .Case("complex128", FIRN_COMPLEX128)
      .Case("string", FIRN_STRING);
}

static std::vector<TensorInterface> describeTensors(ArrayAttr names,
                                                    TypeRange types) {
  std::vector<TensorInterface> tensors;
  for (auto [name, any] :
       llvm::zip_equal(names.getAsValueRange<StringAttr>(), types)) {
    auto type = cast<RankedTensorType>(any);
    tensors.push_back(
        {name.str(), getRuntimeDType(type.getElementType()), type.getShape()});
    llvm::replace(tensors.back().shape, ShapedType::kDynamic, int64_t(-1));
  }
  return tensors;
}

ModelInterface firn::describeModel(ModuleOp plan, std::string prefix) {
  ModelInterface model{std::move(prefix)};
  for (plan::EntryOp entry : plan.getOps<plan::EntryOp>()) {
    model.entries.push_back(
        {entry.getSymName().str(), cpu::getEntrySymbol(model.entries.size()),
         describeTensors(entry.getInputNames(),
                         entry.getSignature().getInputs()),
         describeTensors(entry.getOutputNames(),
                         entry.getSignature().getResults())});
    model.arenaBytes = std::max(model.arenaBytes, int64_t(entry.getArena()));
  }
  return model;
}
