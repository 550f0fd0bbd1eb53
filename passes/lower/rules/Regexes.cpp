// Regular expressions, in RE2's syntax. Most patterns in real graphs are plain
// text or one class of characters, and those are searched for directly. Most
// whole matches become a table.

#include "passes/lower/RuleTable.h"
#include "passes/lower/objects/SharedResource.h"
#include "passes/lower/rules/Automata.h"
#include "passes/lower/rules/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <re2/re2.h>

namespace firn {

using llvm::StringRef;

/// The text that `pattern` stands for, if it is ASCII and has no operator.
static std::optional<std::string> getPlainText(StringRef pattern) {
  std::string text;
  while (!pattern.empty()) {
    bool isEscaped = pattern.consume_front("\\");
    if (pattern.empty() || !llvm::isASCII(pattern[0]) ||
        (isEscaped ? llvm::isAlnum(pattern[0])
                   : StringRef("^$.|?*+()[]{}").contains(pattern[0])))
      return std::nullopt;
    text += pattern[0];
    pattern = pattern.drop_front();
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

namespace {
/// A string that is an attribute of the static form of an op, and otherwise an
/// input.
struct Operand {
  Operand(Node &node, StringRef name, unsigned number) {
    if (node.inputs().size() == 1) {
      known = node.attr<StringRef>(name).str();
      tensor = stringConstant(*known);
      return;
    }
    tensor = node.input(number, 0);
    if (auto strings = getConstantStrings(tensor, 1))
      known = strings->front();
  }

  Tensor tensor;
  std::optional<std::string> known;
};
} // namespace

/// The pattern, and the number of the object that keeps it compiled. Those
/// that are not known yet share one.
static Arguments passPattern(const Operand &pattern) {
  if (pattern.known)
    if (RE2 regex(*pattern.known, RE2::Quiet); !regex.ok())
      require(Scalar(false).as(dtype::boolean()),
              "the pattern is invalid: " + escapeMessage(regex.error()));
  return {pattern.tensor,
          Scalar(SharedResources::get()
                     .lookUp("pattern", pattern.known.value_or(""))
                     .number)};
}

static Tensor replace(Node &node) {
  Operand pattern(node, "pattern", 1), rewrite(node, "rewrite", 2);
  auto call = [&](StringRef function, const Arguments &more) {
    Arguments arguments = {rewrite.tensor,
                           Scalar(node.attr<bool>("replace_global", true))};
    arguments.append(more);
    return mapInRuntime(function, node.input(0), dtype::string(), arguments);
  };
  if (pattern.known) {
    StringRef single = *pattern.known;
    bool repeats = single.consume_back("+");
    if (std::optional<std::string> members = getMembers(single))
      return call("firn_rt_replace_class",
                  {stringConstant(*members), Scalar(repeats)});
    if (std::optional<std::string> text = getPlainText(*pattern.known))
      return call("firn_rt_replace_text", {stringConstant(*text)});
  }
  return call("firn_rt_replace_regex", passPattern(pattern));
}

static Tensor matchWhole(Node &node) {
  Operand pattern(node, "pattern", 1);
  if (pattern.known && RE2(*pattern.known, RE2::Quiet).ok())
    if (std::optional<Automaton> automaton = buildAutomaton(*pattern.known))
      return mapInRuntime("firn_rt_match_automaton", node.input(0),
                          dtype::boolean(),
                          {stringConstant(automaton->steps),
                           stringConstant(automaton->accepts)});
  return mapInRuntime("firn_rt_match_regex", node.input(0), dtype::boolean(),
                      passPattern(pattern));
}

void addRegexesRules(RuleTable &rules) {
  rules.add("RegexReplace", "string, string, string -> string", replace);
  rules.add("StaticRegexReplace", "string -> string", replace);
  rules.add("RegexFullMatch", "string, string -> bool", matchWhole);
  rules.add("StaticRegexFullMatch", "string -> bool", matchWhole);
}

} // namespace firn
