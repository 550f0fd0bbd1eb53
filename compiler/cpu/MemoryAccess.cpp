// Picks the cheapest instructions for each pattern of addresses.

#include "compiler/cpu/MemoryAccess.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// Up to this stride, loading all that lies between and shuffling is fastest.
static constexpr int64_t maxShuffledStride = 4;

Value cpu::emitLaneNumbers(CodeBuilder &builder, int64_t lanes) {
  return arith::ConstantOp::create(
      builder, builder.getI64VectorAttr(llvm::to_vector(llvm::seq(lanes))));
}

Value cpu::emitCondition(CodeBuilder &builder, const Mask &mask) {
  Value condition;
  if (mask.active < mask.lanes)
    condition = arith::ConstantOp::create(
        builder, builder.getBoolVectorAttr(llvm::map_to_vector(
                     llvm::seq(mask.lanes),
                     [&](int64_t lane) { return lane < mask.active; })));
  for (Value part : {mask.tail, mask.guard})
    if (part)
      condition =
          condition ? builder.apply<arith::AndIOp>(condition, part) : part;
  return condition;
}

namespace {
/// An access to elements as they lie in memory, where a bool is a byte.
class Access {
public:
  Access(CodeBuilder &builder, const Address &address, const Mask &mask)
      : builder(builder), address(address), mask(mask),
        element(address.element.isInteger(1) ? builder.getI8Type()
                                             : address.element),
        vectorType(VectorType::get(mask.lanes, element)),
        alignment(std::min<int64_t>(getElementBytes(element), 4)) {}

  Value load();
  void store(Value value);
  Value loadRuns(int64_t first, int64_t lanes, int64_t length);

private:
  bool isUniform() const { return !address.stride && !isVector(address.first); }
  bool hasKnownLanes() const {
    return !mask.tail && !(mask.guard && isVector(mask.guard));
  }
  /// Two plain accesses beat a masked one, which waits for earlier stores to
  /// the lanes that are off.
  bool isFewPieces() const {
    return hasKnownLanes() && llvm::popcount(uint64_t(mask.active)) <= 2;
  }
  std::optional<int64_t> getConstantStride() const {
    return address.stride ? getConstantIntValue(address.stride) : std::nullopt;
  }
  Value getPointer(Value offset);
  Value getLanePointer(int64_t lane);
  Value getPointers();
  Value getCondition();
  Value loadIfGuarded(Value pointer, Type type);
  Value loadUniform() {
    return loadIfGuarded(getPointer(address.first), element);
  }
  Value loadContiguous();
  Value loadShuffled(int64_t stride);
  Value loadScattered();

  CodeBuilder &builder;
  Address address;
  Mask mask;
  Type element;
  VectorType vectorType;
  unsigned alignment;
};
} // namespace

Value Access::getPointer(Value offset) {
  return LLVM::GEPOp::create(
      builder, withElement(offset.getType(), builder.getPointerType()), element,
      address.base, ValueRange(offset));
}

Value Access::getLanePointer(int64_t lane) {
  if (isVector(address.first))
    return getPointer(vector::ExtractOp::create(builder, address.first, lane));
  return getPointer(builder.apply<arith::AddIOp>(
      address.first,
      builder.apply<arith::MulIOp>(address.stride, builder.getInteger(lane))));
}

Value Access::getPointers() {
  Value offsets = builder.broadcast(address.first, mask.lanes);
  if (address.stride)
    offsets = builder.apply<arith::AddIOp>(
        offsets, builder.apply<arith::MulIOp>(
                     emitLaneNumbers(builder, mask.lanes), address.stride));
  return getPointer(offsets);
}

Value Access::getCondition() {
  Value condition = emitCondition(builder, mask);
  return builder.broadcast(condition ? condition : builder.getBool(true),
                           mask.lanes);
}

/// Pointing elsewhere is cheaper than a branch or a mask.
Value Access::loadIfGuarded(Value pointer, Type type) {
  if (mask.guard) {
    Value runs =
        isVector(mask.guard) ? builder.any(getCondition()) : mask.guard;
    pointer =
        LLVM::SelectOp::create(builder, runs, pointer, builder.getZeros());
  }
  return LLVM::LoadOp::create(builder, type, pointer, alignment);
}

Value Access::loadContiguous() {
  Value pointer = getPointer(address.first);
  if (hasKnownLanes() && mask.active == mask.lanes)
    return loadIfGuarded(pointer, vectorType);
  if (isFewPieces())
    return loadShuffled(1);
  Value condition = getCondition();
  auto loadMasked = [&] {
    Value zeros =
        arith::ConstantOp::create(builder, builder.getZeroAttr(vectorType));
    return Values{LLVM::MaskedLoadOp::create(builder, vectorType, pointer,
                                             condition, zeros, alignment)};
  };
  if (!mask.guard || mask.active < mask.lanes)
    return loadMasked()[0];
  // A guard mostly holds in every lane, and a stream of masked loads is slow.
  return builder.branch(
      builder.any(builder.invert(condition)), loadMasked, [&] {
        return Values{
            LLVM::LoadOp::create(builder, vectorType, pointer, alignment)};
      })[0];
}

Value Access::loadShuffled(int64_t stride) {
  int64_t reach = stride * (mask.active - 1),
          lowest = std::min<int64_t>(reach, 0);
  Value span = loadIfGuarded(getLanePointer(stride < 0 ? mask.active - 1 : 0),
                             VectorType::get(std::abs(reach) + 1, element));
  return vector::ShuffleOp::create(
      builder, span, span,
      llvm::map_to_vector(llvm::seq(mask.lanes), [&](int64_t lane) {
        return std::min(lane, mask.active - 1) * stride - lowest;
      }));
}

Value Access::loadScattered() {
  Value result =
      arith::ConstantOp::create(builder, builder.getZeroAttr(vectorType));
  if (mask.tail || mask.guard || isVector(address.first))
    return LLVM::masked_gather::create(builder, vectorType, getPointers(),
                                       getCondition(), ValueRange(result),
                                       alignment);
  // With the addresses in general registers, a gather instruction is slower.
  for (int64_t lane : llvm::seq(mask.active))
    result = vector::InsertOp::create(
        builder,
        LLVM::LoadOp::create(builder, element, getLanePointer(lane), alignment),
        result, lane);
  return result;
}

Value Access::loadRuns(int64_t first, int64_t lanes, int64_t length) {
  if (lanes == 1)
    return LLVM::LoadOp::create(builder, VectorType::get(length, element),
                                getLanePointer(first), alignment);
  Value low = loadRuns(first, lanes / 2, length);
  return vector::ShuffleOp::create(
      builder, low, loadRuns(first + lanes / 2, lanes / 2, length),
      llvm::to_vector(llvm::seq(lanes * length)));
}

Value Access::load() {
  if (isUniform())
    return loadUniform();
  std::optional<int64_t> stride = getConstantStride();
  if (stride == 1)
    return loadContiguous();
  if (stride && std::abs(*stride) <= maxShuffledStride && hasKnownLanes())
    return loadShuffled(*stride);
  if (stride || !address.stride)
    return loadScattered();

  // A run-time stride is nearly always the 1 or the 0 of a broadcast.
  auto ifStride = [&](int64_t value, auto then, auto otherwise) {
    return builder.branch(
        builder.compare(arith::CmpIPredicate::eq, address.stride,
                        builder.getInteger(value)),
        [&] { return Values{then()}; }, [&] { return Values{otherwise()}; })[0];
  };
  return ifStride(
      1, [&] { return loadContiguous(); },
      [&] {
        return ifStride(
            0, [&] { return loadUniform(); }, [&] { return loadScattered(); });
      });
}

void Access::store(Value value) {
  if (mask.guard && !isVector(mask.guard)) {
    builder.branch(std::exchange(mask.guard, nullptr), [&] {
      store(value);
      return Values();
    });
    return;
  }
  if (isUniform() && !isVector(value) && !mask.guard) {
    LLVM::StoreOp::create(builder, value, getPointer(address.first), alignment);
    return;
  }

  value = builder.broadcast(value, mask.lanes);
  bool isContiguous = getConstantStride() == 1;
  if (isContiguous && mask.isFull())
    LLVM::StoreOp::create(builder, value, getPointer(address.first), alignment);
  else if (isContiguous && (isFewPieces() || (hasKnownLanes() &&
                                              !builder.target.storesUnderMask)))
    LLVM::StoreOp::create(
        builder,
        vector::ShuffleOp::create(builder, value, value,
                                  llvm::to_vector(llvm::seq(mask.active))),
        getPointer(address.first), alignment);
  else if (isContiguous)
    LLVM::MaskedStoreOp::create(builder, value, getPointer(address.first),
                                getCondition(), alignment);
  else if (!hasKnownLanes() || isUniform())
    LLVM::masked_scatter::create(builder, value, getPointers(), getCondition(),
                                 alignment);
  else
    for (int64_t lane : llvm::seq(mask.active)) {
      Value scalar = vector::ExtractOp::create(builder, value, lane);
      LLVM::StoreOp::create(builder, scalar, getLanePointer(lane), alignment);
    }
}

Value cpu::emitLoad(CodeBuilder &builder, const Address &address,
                    const Mask &mask) {
  Value value = Access(builder, address, mask).load();
  if (!address.element.isInteger(1))
    return value;
  return builder.compare(arith::CmpIPredicate::ne, value,
                         builder.getInteger(0, value.getType()));
}

Value cpu::emitLoadRuns(CodeBuilder &builder, const Address &address,
                        int64_t lanes, int64_t length) {
  return Access(builder, address, {lanes, lanes}).loadRuns(0, lanes, length);
}

void cpu::emitStore(CodeBuilder &builder, const Address &address,
                    const Mask &mask, Value value) {
  if (address.element.isInteger(1))
    value = arith::ExtUIOp::create(
        builder, withElement(value.getType(), builder.getI8Type()), value);
  Access(builder, address, mask).store(value);
}
