// The options that describe an evaluation loop.

#ifndef FIRN_TOOLS_FIRN_EVALUATIONOPTIONS_H
#define FIRN_TOOLS_FIRN_EVALUATIONOPTIONS_H

#include "compiler/import/Entry.h"

#include "llvm/Support/CommandLine.h"

namespace firn {

/// Parses NAME=VALUE. The name ends at the first `=`.
struct PairParser
    : llvm::cl::basic_parser<std::pair<std::string, std::string>> {
  using basic_parser::basic_parser;
  bool parse(llvm::cl::Option &option, llvm::StringRef flag,
             llvm::StringRef text, parser_data_type &pair);
};
using PairList = llvm::cl::list<PairParser::parser_data_type, bool, PairParser>;

class EvaluationOptions {
public:
  /// Each option changes the evaluation that `getTarget` returns at the time.
  EvaluationOptions(llvm::cl::SubCommand &command,
                    const std::function<Evaluation &()> &getTarget);

private:
  struct CountParser : llvm::cl::basic_parser<int64_t> {
    using basic_parser::basic_parser;
    bool parse(llvm::cl::Option &option, llvm::StringRef flag,
               llvm::StringRef text, int64_t &count);
  };

  PairList metrics;
  llvm::cl::list<std::string> setup;
  llvm::cl::list<int64_t, bool, CountParser> steps, iterationsPerLoop,
      batchSize, seed;
};

} // namespace firn

#endif
