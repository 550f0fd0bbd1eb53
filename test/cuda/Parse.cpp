// Parses the PTX that LLVM and libdevice write.

#include "test/cuda/Syntax.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace firn::simulator {

std::optional<Type> Type::parse(std::string_view name) {
  if (name == "pred")
    return Type{Predicate, 32};
  bool isPair = name.ends_with("16x2");
  name.remove_suffix(isPair ? 2 : 0);
  static const std::pair<std::string_view, Kind> prefixes[] = {
      {"b", Unsigned}, {"u", Unsigned}, {"s", Signed},
      {"f", Float},    {"bf", BFloat},  {"tf", TensorFloat}};
  static const std::pair<std::string_view, int> widths[] = {
      {"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}};
  for (auto [width, bits] : widths)
    if (name.ends_with(width))
      for (auto [prefix, kind] : prefixes)
        if (name.substr(0, name.size() - width.size()) == prefix)
          return Type{kind, bits, isPair};
  return std::nullopt;
}

std::optional<Space> parseSpace(std::string_view name) {
  if (name == "global" || name == "const")
    return Space::Global;
  if (name == "shared" || name == "shared::cta")
    return Space::Shared;
  if (name == "local")
    return Space::Local;
  if (name == "param")
    return Space::Parameter;
  if (name == "reg")
    return Space::Register;
  return std::nullopt;
}

namespace {

/// The first error ends the input, so that every loop ends.
class Parser {
public:
  explicit Parser(std::string_view text) : rest(text) { next(); }

  Source parseSource() {
    while (!token.empty()) {
      if (take(".version") || take(".address_size"))
        next();
      else if (take(".target"))
        source.architecture = std::atoi(next().data() + sizeof "sm");
      else if (take(".visible") || take(".extern") || take(".weak"))
        continue;
      else if (token == ".entry" || token == ".func")
        parseFunction();
      else
        parseDeclaration(source.variables);
    }
    return std::move(source);
  }

private:
  size_t wordLength() const {
    size_t length = 0;
    for (; length < rest.size(); ++length) {
      char c = rest[length];
      if (c == ':' && rest.substr(length).starts_with("::"))
        ++length;
      else if (!std::isalnum(c) && c != '_' && c != '.' && c != '%' && c != '$')
        break;
    }
    return length;
  }

  std::string_view cut(size_t length) {
    std::string_view front = rest.substr(0, length);
    rest.remove_prefix(front.size());
    line += std::ranges::count(front, '\n');
    return front;
  }

  /// Returns the token that it leaves behind.
  std::string_view next() {
    while (cut(rest.find_first_not_of(" \t\r\n")), rest.starts_with("//"))
      cut(rest.find('\n'));
    std::string_view previous = token;
    token = cut(std::max<size_t>(wordLength(), 1));
    return previous;
  }

  void fail() {
    if (source.error.empty())
      source.error = "line " + std::to_string(line) + ": unexpected '" +
                     std::string(token) + "'";
    token = rest = "";
  }

  bool take(std::string_view wanted) {
    return token == wanted && (next(), true);
  }

  void expect(std::string_view wanted) {
    if (!take(wanted))
      fail();
  }

  bool isAtNumber() const {
    return token == "-" || (!token.empty() && std::isdigit(token[0]));
  }

  /// A float is given by its bits.
  uint64_t parseNumber() {
    if (take("-"))
      return -parseNumber();
    bool isFloat = token.size() > 2 && (std::tolower(token[1]) == 'f' ||
                                        std::tolower(token[1]) == 'd');
    char *end;
    uint64_t number = isFloat ? std::strtoull(token.data() + 2, &end, 16)
                              : std::strtoull(token.data(), &end, 0);
    if (end + (*end == 'U') != token.data() + token.size())
      fail();
    next();
    return number;
  }

  std::vector<Operand> parseOperands(std::string_view end) {
    std::vector<Operand> operands;
    if (token != end)
      do
        operands.push_back(parseOperand());
      while (take(","));
    expect(end);
    return operands;
  }

  Operand parseOperand() {
    if (take("{"))
      return {.elements = parseOperands("}")};
    if (take("("))
      return {.elements = parseOperands(")")};
    if (take("[")) {
      Operand address = parseOperand();
      expect("]");
      return address;
    }
    if (isAtNumber())
      return {.number = parseNumber()};
    Operand operand = {.isNegated = take("!")};
    operand.name = next();
    if (take("+"))
      operand.number = parseNumber();
    if (take("|"))
      return {.elements = {operand, parseOperand()}};
    return operand;
  }

  /// Parses what comes before the names of variables.
  Variable parseAttributes() {
    Variable variable;
    bool isPointer = false;
    while (token.starts_with('.')) {
      std::string_view word = token.substr(1);
      std::optional<Type> type = Type::parse(word);
      std::optional<Space> space = parseSpace(word);
      if (!type && !space && word != "ptr" && word != "align")
        fail();
      next();
      // What follows `.ptr` describes the memory pointed to.
      isPointer |= word == "ptr";
      uint64_t alignment = word == "align" ? parseNumber()
                           : type          ? type->bytes()
                                           : 1;
      if (isPointer)
        continue;
      variable.type = type.value_or(variable.type);
      variable.space = space.value_or(variable.space);
      variable.alignment = std::max(variable.alignment, alignment);
    }
    if (!variable.type.bits)
      fail();
    return variable;
  }

  Variable parseVariable(Variable variable) {
    variable.name = next();
    if (take("<") || take("[")) {
      variable.count = isAtNumber() ? parseNumber() : 0;
      next();
    }
    if (take("="))
      variable.values =
          take("{") ? parseOperands("}") : std::vector{parseOperand()};
    return variable;
  }

  void parseDeclaration(std::vector<Variable> &variables) {
    Variable attributes = parseAttributes();
    do
      variables.push_back(parseVariable(attributes));
    while (take(","));
    expect(";");
  }

  std::vector<Variable> parseParameters() {
    std::vector<Variable> parameters;
    if (!take("(") || take(")"))
      return parameters;
    do
      parameters.push_back(parseVariable(parseAttributes()));
    while (take(","));
    expect(")");
    return parameters;
  }

  Statement parseStatement() {
    Statement statement = {Statement::Instruction, line};
    if (take("{"))
      return {Statement::Open, line};
    if (take("}"))
      return {Statement::Close, line};
    if (token.starts_with('.')) {
      statement.kind = Statement::Declaration;
      parseDeclaration(statement.variables);
      return statement;
    }
    if (take("@"))
      statement.guard = parseOperand();
    statement.name = next();
    if (take(":"))
      statement.kind =
          take(".branchtargets") ? Statement::BranchTargets : Statement::Label;
    if (statement.kind != Statement::Label)
      statement.operands = parseOperands(";");
    return statement;
  }

  void parseFunction() {
    Function function = {.isKernel = next() == ".entry"};
    function.results = parseParameters();
    std::string_view name = next();
    function.parameters = parseParameters();
    while (token.starts_with('.')) {
      std::string_view directive = next();
      uint64_t product = 1;
      for (; isAtNumber(); take(","))
        product *= parseNumber();
      if (directive == ".maxntid" || directive == ".reqntid")
        function.maxThreads = product;
      else if (directive == ".maxnreg")
        function.maxRegisters = product;
    }
    if (take(";"))
      return;
    int depth = 0;
    do {
      if (take(".pragma")) {
        while (!token.empty() && next() != ";")
          continue;
        continue;
      }
      Statement::Kind kind = function.body.emplace_back(parseStatement()).kind;
      depth += (kind == Statement::Open) - (kind == Statement::Close);
    } while (depth && source.error.empty());
    source.functions[name] = std::move(function);
  }

  std::string_view rest, token;
  int line = 1;
  Source source;
};

} // namespace

Source parse(std::string_view text) { return Parser(text).parseSource(); }

} // namespace firn::simulator
