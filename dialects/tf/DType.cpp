// Maps between TensorFlow's dtype names and MLIR's types.

#include "dialects/tf/DType.h"

#include "dialects/tf/TFDialect.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;

namespace firn::tf {

template <typename T> static Type plain(MLIRContext *context) {
  return T::get(context);
}

template <typename T> static Type opaque(MLIRContext *context) {
  context->getOrLoadDialect<TFDialect>();
  return T::get(context);
}

template <typename T> static Type complex(MLIRContext *context) {
  return ComplexType::get(T::get(context));
}

template <unsigned Bits> static Type signless(MLIRContext *context) {
  return IntegerType::get(context, Bits);
}

template <unsigned Bits> static Type natural(MLIRContext *context) {
  return IntegerType::get(context, Bits, IntegerType::Unsigned);
}

/// A type's own name comes before its aliases.
static constexpr struct {
  StringLiteral name;
  Type (*get)(MLIRContext *);
} dtypes[] = {
    {"float32", plain<Float32Type>},
    {"float64", plain<Float64Type>},
    {"float16", plain<Float16Type>},
    {"bfloat16", plain<BFloat16Type>},
    {"bool", signless<1>},
    {"int8", signless<8>},
    {"int16", signless<16>},
    {"int32", signless<32>},
    {"int64", signless<64>},
    {"uint8", natural<8>},
    {"uint16", natural<16>},
    {"uint32", natural<32>},
    {"uint64", natural<64>},
    {"complex64", complex<Float32Type>},
    {"complex128", complex<Float64Type>},
    {"string", opaque<StringType>},
    {"resource", opaque<ResourceType>},
    {"variant", opaque<VariantType>},
    {"qint8", signless<8>},
    {"qint16", signless<16>},
    {"qint32", signless<32>},
    {"quint8", natural<8>},
    {"quint16", natural<16>},
};

std::string getDTypeName(Type type) {
  for (const auto &dtype : dtypes)
    if (dtype.get(type.getContext()) == type)
      return dtype.name.str();
  return llvm::to_string(type);
}

Type parseDTypeName(MLIRContext *context, StringRef name) {
  for (const auto &dtype : dtypes)
    if (dtype.name == name)
      return dtype.get(context);
  return {};
}

SmallVector<Type> getDTypes(TypeRange tensors) {
  return llvm::map_to_vector(
      tensors, [](Type type) { return getElementTypeOrSelf(type); });
}

} // namespace firn::tf
