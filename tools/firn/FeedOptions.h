// The options that give the inputs on which a model is timed or verified.

#ifndef FIRN_TOOLS_FIRN_FEEDOPTIONS_H
#define FIRN_TOOLS_FIRN_FEEDOPTIONS_H

#include "compiler/driver/SampleInputs.h"
#include "tools/firn/EvaluationOptions.h"

namespace firn {

class FeedOptions {
public:
  FeedOptions(llvm::cl::sub sub, llvm::cl::cat cat)
      : feeds("feed", sub, cat, llvm::cl::value_desc("input=file.npy"),
              llvm::cl::desc("Give an input's values (default: made up)")),
        seed("seed", sub, cat, llvm::cl::value_desc("n"), llvm::cl::init(1),
             llvm::cl::desc("For made-up inputs and random ops (default: 1)")) {
  }

  SampleOptions get() const { return {{feeds.begin(), feeds.end()}, seed}; }

private:
  PairList feeds;
  llvm::cl::opt<unsigned> seed;
};

} // namespace firn

#endif
