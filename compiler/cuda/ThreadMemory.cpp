// A thread's loads and stores.

#include "compiler/cuda/Thread.h"

#include "dialects/firn/FirnOps.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace firn;
using namespace firn::cuda;

namespace {
/// Neighbouring elements that one instruction moves.
struct Run {
  Access first;
  /// For each of them, a place among the accesses.
  SmallVector<size_t, 4> members;
};
} // namespace

/// The longest aligned run of `accesses` that holds `access`.
static Run findRun(const Array &array, ArrayRef<Access> accesses,
                   const Access &access) {
  int64_t constant = access.offset.getConstantTerm();
  int64_t width = std::min(getAlignment(access.offset - constant),
                           accessBytes / getElementBytes(array.element));
  for (;; width /= 2) {
    Run run{{access.offset - llvm::mod(constant, width), access.guard}};
    for (int64_t lane : llvm::seq(width)) {
      Index offset = run.first.offset + lane;
      const Access *found = llvm::find_if(accesses, [&](const Access &other) {
        return other.guard == access.guard && other.offset == offset;
      });
      if (found == accesses.end())
        break;
      run.members.push_back(found - accesses.begin());
    }
    if (std::ssize(run.members) == width)
      return run;
  }
}

/// A bool takes a byte.
static Type getStoredType(const Array &array) {
  return array.element.isInteger(1)
             ? IntegerType::get(array.element.getContext(), 8)
             : array.element;
}

static Type getType(const Array &array, const Run &run) {
  Type element = getStoredType(array);
  return run.members.size() == 1
             ? element
             : VectorType::get(std::ssize(run.members), element);
}

static unsigned getBytes(const Array &array, const Run &run) {
  return run.members.size() * getElementBytes(array.element);
}

Value Thread::getPointer(const Array &array, const Index &offset) {
  auto advance = [&](Value pointer, const Index &elements) -> Value {
    if (elements == 0)
      return pointer;
    return reuse({&context, {pointer}, elements}, [&] {
      return LLVM::GEPOp::create(builder, pointer.getType(),
                                 getStoredType(array), pointer,
                                 ValueRange(emit(elements)));
    });
  };
  // The constant becomes the instruction's displacement.
  int64_t constant = offset.getConstantTerm();
  return advance(advance(array.base, offset - constant), constant);
}

/// LLVM would branch around it, and then a thread's loads are not under way
/// together.
Value Thread::loadIf(Value guard, Value pointer, Type type, int64_t bytes) {
  int64_t words = llvm::divideCeilSigned(bytes, 4);
  SmallVector<std::string> targets, constraints(words, "=r");
  constraints.append({"b", "l"});
  Values operands{guard, pointer};
  for (int64_t word : llvm::seq(words)) {
    targets.push_back(llvm::formatv("${0}", word));
    constraints.push_back(std::to_string(word));
    operands.push_back(emit(0));
  }
  std::string text = llvm::formatv(
      "@${0} ld.global{1}.u{2} {{{3}}, [${4}];", words,
      words > 1 ? ".v" + std::to_string(words) : "",
      8 * std::min<int64_t>(bytes, 4), llvm::join(targets, ", "), words + 1);
  Type word = builder.getI32Type();
  Value all = assemble(
      text, llvm::join(constraints, ","), operands,
      words == 1 ? word
                 : LLVM::LLVMStructType::getLiteral(
                       builder.getContext(), SmallVector<Type>(words, word)));
  Value bits = bytes < 4 ? arith::TruncIOp::create(
                               builder, builder.getIntegerType(8 * bytes), all)
                         : all;
  if (words > 1) {
    bits = LLVM::PoisonOp::create(builder, VectorType::get(words, word));
    for (int64_t number : llvm::seq(words))
      bits = vector::InsertOp::create(
          builder, LLVM::ExtractValueOp::create(builder, all, number), bits,
          number);
  }
  return LLVM::BitcastOp::create(builder, type, bits);
}

Values Thread::load(const Array &array, ArrayRef<Access> accesses) {
  ValueCache own;
  ValueCache &loaded = array.isReadOnly ? *this : own;
  return llvm::map_to_vector(accesses, [&](const Access &access) {
    Run run = findRun(array, accesses, access);
    Type type = getType(array, run);
    Bounds bounds = run.first.offset.getBounds();
    bool isInside =
        bounds.min >= 0 && bounds.max <= array.size - std::ssize(run.members);
    Value guard = isInside ? nullptr : access.guard;
    Value value = loaded.reuse(
        {type.getAsOpaquePointer(), {array.base, guard}, run.first.offset},
        [&]() -> Value {
          Value pointer = getPointer(array, run.first.offset);
          if (guard)
            return loadIf(guard, pointer, type, getBytes(array, run));
          auto load = LLVM::LoadOp::create(builder, type, pointer,
                                           getBytes(array, run));
          // Were it marked invariant, the assembler would move it at will.
          if (array.isConstant && isInside)
            load->setAttr(earlyAttr, builder.getUnitAttr());
          return load;
        });
    if (int64_t lane = (access.offset - run.first.offset).getConstantTerm();
        cpu::isVector(value))
      value = reuse({&sharedBytes, {value}, lane}, [&] {
        return vector::ExtractOp::create(builder, value, lane);
      });
    if (array.element.isInteger(1))
      value = builder.compare(arith::CmpIPredicate::ne, value,
                              builder.getInteger(0, value.getType()));
    return value;
  });
}

void Thread::store(const Array &array, ArrayRef<Access> accesses,
                   ValueRange values) {
  for (const Access &access : accesses) {
    Run run = findRun(array, accesses, access);
    if (run.first.offset != access.offset)
      continue;
    Values parts = llvm::map_to_vector(run.members, [&](size_t member) {
      return !array.element.isInteger(1)
                 ? values[member]
                 : builder.createOrFold<arith::ExtUIOp>(builder.getI8Type(),
                                                        values[member]);
    });
    Value value = parts[0], pointer = getPointer(array, access.offset);
    if (parts.size() > 1) {
      value = builder.broadcast(value, std::ssize(parts));
      for (int64_t lane : llvm::seq<int64_t>(1, std::ssize(parts)))
        value = vector::InsertOp::create(builder, parts[lane], value, lane);
    }
    when(access.guard, [&] {
      LLVM::StoreOp::create(builder, value, pointer, getBytes(array, run));
    });
  }
}

/// To reuse memory takes a barrier, so that is left until it has run out.
Array Thread::allocateShared(Type element, int64_t count) {
  auto bytes = int64_t(
      llvm::alignToPowerOf2(count * getElementBytes(element), accessBytes));
  if (nextShared + bytes > maxSharedBytes) {
    synchronize();
    nextShared = 0;
  }
  Array all{LLVM::AddressOfOp::create(
                builder, builder.getType<LLVM::LLVMPointerType>(sharedSpace),
                sharedName),
            builder.getI8Type()};
  Array array{getPointer(all, nextShared), element};
  nextShared += bytes;
  sharedBytes = std::max(sharedBytes, nextShared);
  return array;
}
