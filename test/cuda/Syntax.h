// PTX as it is written. Names point into the text that was parsed.

#ifndef FIRN_TEST_CUDA_SYNTAX_H
#define FIRN_TEST_CUDA_SYNTAX_H

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace firn::simulator {

struct Type {
  enum Kind { Unsigned, Signed, Float, BFloat, TensorFloat, Predicate } kind;
  int bits;
  /// Whether two of them share a register, as in `f16x2`.
  bool isPair = false;

  static std::optional<Type> parse(std::string_view name);
  bool isFloat() const { return kind >= Float && kind <= TensorFloat; }
  bool isHalf() const { return isFloat() && bits == 16; }
  int bytes() const { return bits / (isPair ? 4 : 8); }
};

enum class Space { Generic, Global, Shared, Local, Parameter, Register };

std::optional<Space> parseSpace(std::string_view name);

/// A name plus a number, either of which may be absent, or a list.
struct Operand {
  std::string_view name;
  uint64_t number = 0;
  bool isNegated = false;
  std::vector<Operand> elements;
};

struct Variable {
  Space space = Space::Register;
  Type type = {};
  std::string_view name;
  uint64_t alignment = 1;
  /// Of elements, or of the registers `name0`, `name1`... An array whose size
  /// the launch gives has 0.
  uint64_t count = 1;
  std::vector<Operand> values;

  uint64_t bytes() const { return count * type.bytes(); }
};

struct Statement {
  enum Kind {
    Instruction,
    Label,
    BranchTargets,
    Declaration,
    Open,
    Close
  } kind;
  int line;
  /// A label, or an opcode with its modifiers.
  std::string_view name;
  Operand guard;
  std::vector<Operand> operands;
  std::vector<Variable> variables;
};

struct Function {
  bool isKernel = false;
  /// 0 for any number.
  uint64_t maxThreads = 0, maxRegisters = 0;
  std::vector<Variable> results, parameters;
  std::vector<Statement> body;
};

struct Source {
  /// 80 for sm_80.
  int architecture = 0;
  std::vector<Variable> variables;
  std::map<std::string_view, Function> functions;
  /// Empty if all was understood.
  std::string error;
};

Source parse(std::string_view text);

} // namespace firn::simulator

#endif
