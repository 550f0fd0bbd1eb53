// Runs and decodes the instructions that use memory.

#include "test/cuda/Decoder.h"
#include "test/cuda/Locate.h"

namespace firn::simulator {

/// The access whose address is the first operand.
static Access describe(Warp &warp, const Instruction &instruction, Use use) {
  return {use, instruction.space, instruction.operands[0], instruction.number,
          warp.active};
}

template <typename T, int Count, Use Direction>
static void transfer(Warp &warp, const Instruction &instruction) {
  Pointers pointers;
  if (!locate<sizeof(T) * Count>(
          warp, instruction, describe(warp, instruction, Direction), pointers))
    return;
  for (int index = 0; index < Count; ++index) {
    Bits<T> *values = warp.row<T>(instruction.operands[index + 1]);
    auto move = [&](int lane) {
      T &element = reinterpret_cast<T *>(pointers[lane])[index];
      if (Direction == Use::Read)
        values[lane] = element;
      else
        element = values[lane];
    };
    if (warp.active != allLanes)
      forEachLane(warp.active, move);
    else
      for (int lane = 0; lane < laneCount; ++lane)
        move(lane);
  }
}

/// The operands are the address, the result and two arguments.
template <typename T, typename Update>
static void update(Warp &warp, const Instruction &instruction) {
  Pointers pointers;
  if (locate<sizeof(T)>(warp, instruction,
                        describe(warp, instruction, Use::Atomic), pointers))
    forEachLane(warp.active, [&](int lane) {
      auto at = [&](int index) -> T & {
        return reinterpret_cast<T &>(
            warp.row<T>(instruction.operands[index])[lane]);
      };
      T &element = *reinterpret_cast<T *>(pointers[lane]);
      at(1) = std::exchange(element, Update()(element, at(2), at(3)));
    });
}

/// The operands are the target, the source, its offset and its size. Until the
/// wait, the target holds neither the old nor the new bytes.
template <int Size>
static void startCopy(Warp &warp, const Instruction &instruction) {
  const uint32_t *sizes = warp.row(instruction.operands[3]);
  Mask reading = 0;
  for (int lane = 0; lane < laneCount; ++lane)
    reading |= Mask(sizes[lane] != 0) << lane;
  Access source = {Use::Read,
                   Space::Global,
                   instruction.operands[1],
                   *warp.row<uint64_t>(instruction.operands[2]),
                   reading & warp.active,
                   sizes};
  Pointers targets, sources;
  if (!locate<Size>(warp, instruction, describe(warp, instruction, Use::Write),
                    targets) ||
      (source.lanes && !locate<Size>(warp, instruction, source, sources)))
    return;
  forEachLane(warp.active, [&](int lane) {
    Warp::Copy &copy = warp.copies[lane].emplace_back(
        warp.committedGroups[lane], targets[lane] - warp.block.shared.data(),
        Size);
    if (sizes[lane] > Size)
      warp.fail(instruction, lane, "the source is larger than the copy");
    else if (sizes[lane] == Size)
      std::memcpy(copy.data.data(), sources[lane], Size);
    else if (sizes[lane])
      std::memcpy(copy.data.data(), sources[lane], sizes[lane]);
    std::memset(targets[lane], unwrittenByte, Size);
  });
}

template <int Size>
static bool finishCopy(Warp &warp, int lane, const Warp::Copy &copy) {
  std::memcpy(&warp.block.shared[copy.target], copy.data.data(), Size);
  return !races<Size>(warp, lane, copy.target, Use::Write);
}

static void commitCopies(Warp &warp, const Instruction &) {
  forEachLane(warp.active, [&](int lane) { ++warp.committedGroups[lane]; });
}

static void waitForCopies(Warp &warp, const Instruction &instruction) {
  forEachLane(warp.active, [&](int lane) {
    std::erase_if(warp.copies[lane], [&](const Warp::Copy &copy) {
      if (warp.committedGroups[lane] - copy.group <= instruction.number)
        return false;
      if (!(copy.size == 16  ? finishCopy<16>(warp, lane, copy)
            : copy.size == 8 ? finishCopy<8>(warp, lane, copy)
                             : finishCopy<4>(warp, lane, copy)))
        warp.fail(instruction, lane, raceMessage);
      return true;
    });
  });
}

/// Each group of eight lanes points to the rows of one matrix of 16-bit items.
template <int Count, bool IsTransposed>
static void loadMatrices(Warp &warp, const Instruction &instruction) {
  if (warp.active != allLanes)
    return warp.fail(instruction, 0, "ldmatrix with missing lanes");
  Access access = describe(warp, instruction, Use::Read);
  access.lanes = allLanes >> (laneCount - 8 * Count);
  Pointers rows;
  if (!locate<16>(warp, instruction, access, rows))
    return;
  for (int matrix = 0; matrix < Count; ++matrix) {
    auto item = [&](int row, int column) -> uint32_t {
      if (IsTransposed)
        std::swap(row, column);
      return reinterpret_cast<uint16_t *>(rows[8 * matrix + row])[column];
    };
    uint32_t *target = warp.row(instruction.operands[matrix + 1]);
    for (int lane = 0; lane < laneCount; ++lane)
      target[lane] =
          item(lane / 4, lane % 4 * 2) | item(lane / 4, lane % 4 * 2 + 1) << 16;
  }
}

//===----------------------------------------------------------------------===//
// Decoding
//===----------------------------------------------------------------------===//

/// Threads run one at a time, so that order, scope and caching have no effect.
static void takeHints(Decoder &decoder) {
  decoder.takeOne(
      {"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
  decoder.takeOne({"cta", "gpu", "gl", "sys"});
  decoder.takeOne({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  decoder.takeOne({"L1::no_allocate", "L1::evict_first", "L1::evict_last"});
  decoder.takeOne({"L2::64B", "L2::128B", "L2::256B"});
  decoder.take("nc");
}

static Row readBase(Decoder &decoder, const Operand &address) {
  return decoder.read(decoder.resolve({address.name}), /*isWide=*/true);
}

static bool emitAccess(Decoder &decoder, Handler handler,
                       const Operand &address, std::vector<Row> rows,
                       Instruction::Kind kind = Instruction::Effect) {
  takeHints(decoder);
  Space space = decoder.resolveSpace(address, decoder.takeSpace());
  rows.insert(rows.begin(), readBase(decoder, address));
  Instruction &instruction = decoder.emit(kind, handler, rows);
  instruction.space = space;
  instruction.number = address.number;
  return handler;
}

template <Use Direction> static Handler findTransfer(Type type, size_t count) {
  Handler handler = nullptr;
  withAnyInteger(type, [&]<typename T>(T) {
    // Only loads of less than a register need to know the sign.
    using Item = std::conditional_t<Direction == Use::Read && sizeof(T) < 4, T,
                                    std::make_unsigned_t<T>>;
    if (count == 1)
      handler = transfer<Item, 1, Direction>;
    else if (count == 2)
      handler = transfer<Item, 2, Direction>;
    else if constexpr (sizeof(T) < 8)
      handler = count == 4 ? transfer<Item, 4, Direction> : nullptr;
    return true;
  });
  return handler;
}

static bool decodeTransfer(Decoder &decoder, bool isLoad) {
  Type type = decoder.types[0];
  type.bits = 8 * type.bytes();
  bool isWide = type.bits == 64;
  decoder.takeOne({"v2", "v4"});
  std::vector<Value> values = decoder.resolveAll(decoder.operands[!isLoad]);
  std::vector<Row> rows;
  for (Value value : values)
    rows.push_back(isLoad && value.isWide != isWide
                       ? decoder.makeTemporary(isWide).row
                       : decoder.read(value, isWide));
  Handler handler = isLoad ? findTransfer<Use::Read>(type, rows.size())
                           : findTransfer<Use::Write>(type, rows.size());
  if (!emitAccess(decoder, handler, decoder.operands[isLoad], rows))
    return false;
  for (size_t index = 0; isLoad && index < rows.size(); ++index)
    if (rows[index] != values[index].row)
      decoder.move(values[index], {rows[index], isWide},
                   type.kind == Type::Signed);
  return true;
}

template <typename T> static Handler findUpdate(Decoder &decoder) {
  auto with = []<typename Update>(Update) -> Handler {
    return update<T, Update>;
  };
  if (decoder.take("add"))
    return with([](T old, T a, T) { return T(old + a); });
  if constexpr (std::is_integral_v<T>) {
    if (decoder.take("min"))
      return with([](T old, T a, T) { return std::min(old, a); });
    if (decoder.take("max"))
      return with([](T old, T a, T) { return std::max(old, a); });
  }
  if constexpr (std::is_unsigned_v<T>) {
    if (decoder.take("and"))
      return with([](T old, T a, T) { return T(old & a); });
    if (decoder.take("or"))
      return with([](T old, T a, T) { return T(old | a); });
    if (decoder.take("xor"))
      return with([](T old, T a, T) { return T(old ^ a); });
    if (decoder.take("exch"))
      return with([](T, T a, T) { return a; });
    if (decoder.take("cas"))
      return with([](T old, T a, T b) { return old == a ? b : old; });
    if (decoder.take("inc"))
      return with([](T old, T a, T) { return T(old >= a ? 0 : old + 1); });
  }
  return nullptr;
}

static bool decodeAtomic(Decoder &decoder, bool hasResult) {
  Type type = decoder.types[0];
  Handler handler = nullptr;
  if (!type.isFloat())
    withInteger(type, [&]<typename T>(T) {
      return (handler = findUpdate<T>(decoder)) != nullptr;
    });
  else if (!type.isHalf())
    handler = type.bits == 32 ? findUpdate<float>(decoder)
                              : findUpdate<double>(decoder);
  std::vector<Row> rows = {hasResult ? decoder.resolve(decoder.operands[0]).row
                                     : NoRow};
  for (const Operand &operand : decoder.operands.subspan(hasResult + 1))
    rows.push_back(decoder.read(decoder.resolve(operand), type.bits == 64));
  return emitAccess(decoder, handler, decoder.operands[hasResult], rows);
}

static bool decodeCopy(Decoder &decoder) {
  std::span<const Operand> operands = decoder.operands;
  int step = decoder.takeOne({"commit_group", "wait_group", "wait_all"});
  if (step == 0 || step == 2)
    decoder.emit(Instruction::Effect, commitCopies);
  if (step > 0)
    decoder.emit(Instruction::Effect, waitForCopies).number =
        operands.empty() ? 0 : operands[0].number;
  if (step >= 0)
    return true;
  if (operands.size() < 3 || !decoder.take("global"))
    return false;
  uint64_t size = operands[2].number;
  Handler handler = size == 16            ? startCopy<16>
                    : !decoder.take("ca") ? nullptr
                    : size == 8           ? startCopy<8>
                    : size == 4           ? startCopy<4>
                                          : nullptr;
  return emitAccess(decoder, handler, operands[0],
                    {readBase(decoder, operands[1]),
                     decoder.read(constant(operands[1].number), true),
                     decoder.read(decoder.resolve(operands.back()))});
}

static bool decodeMatrixLoad(Decoder &decoder) {
  static constexpr Handler handlers[][2] = {
      {loadMatrices<1, false>, loadMatrices<1, true>},
      {loadMatrices<2, false>, loadMatrices<2, true>},
      {loadMatrices<4, false>, loadMatrices<4, true>}};
  int count = decoder.takeOne({"x1", "x2", "x4"});
  std::vector<Row> rows;
  for (Value target : decoder.resolveAll(decoder.operands[0]))
    rows.push_back(target.row);
  return count >= 0 && decoder.take("sync") && decoder.take("aligned") &&
         decoder.take("m8n8") &&
         emitAccess(decoder, handlers[count][decoder.take("trans")],
                    decoder.operands[1], rows, Instruction::Collective);
}

bool decodeAccess(Decoder &decoder) {
  std::string_view name = decoder.opcode;
  if (name == "membar" || name == "fence") {
    takeHints(decoder);
    return true;
  }
  if (name == "prefetch") {
    decoder.takeSpace();
    return decoder.takeOne(
               {"L1", "L2", "L2::evict_last", "L2::evict_normal"}) >= 0;
  }
  if (name == "cp")
    return decoder.take("async") && decodeCopy(decoder);
  if (decoder.types.empty() || decoder.operands.size() < 2)
    return false;
  if (name == "ld" || name == "ldu" || name == "st")
    return decodeTransfer(decoder, /*isLoad=*/name != "st");
  if (name == "atom" || name == "red")
    return decodeAtomic(decoder, /*hasResult=*/name == "atom");
  if (name == "ldmatrix")
    return decodeMatrixLoad(decoder);
  if (name != "cvta")
    return false;
  uint64_t window = windowOf(decoder.takeSpace());
  return decoder.compute({decoder.resolve(decoder.operands[0]),
                          {decoder.resolve(decoder.operands[1]),
                           constant(decoder.take("to") ? -window : window)}},
                         [](uint64_t a, uint64_t b) { return a + b; });
}

} // namespace firn::simulator
