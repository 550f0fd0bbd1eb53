// Lists the files that were read, in the syntax that Make and Ninja share.

#include "compiler/driver/Depfile.h"

#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace firn;

static Expected<std::string> escape(StringRef path) {
  if (path.find_first_of("\n\r\t\\;") != StringRef::npos)
    return createStringError("a depfile cannot name '" + path +
                             "'\nuse a path without tabs, line breaks, "
                             "backslashes and semicolons");
  std::string escaped;
  for (char c : path) {
    if (StringRef(" #:$").contains(c))
      escaped += c == '$' ? '$' : '\\';
    escaped += c;
  }
  return escaped;
}

static Expected<std::string> makeRules(StringRef output,
                                       const std::set<std::string> &inputs) {
  std::string rule, emptyRules;
  if (Error error = escape(output).moveInto(rule))
    return error;
  rule += ':';
  for (StringRef input : inputs) {
    // The build system may work in another folder than the compiler.
    SmallString<128> absolute(input);
    if (std::error_code code = sys::fs::make_absolute(absolute))
      return createFileError(input, code);
    Expected<std::string> path = escape(absolute);
    if (!path)
      return path.takeError();
    rule += " \\\n  " + *path;
    // With this, a file that has gone makes the output stale, and is no error.
    emptyRules += *path + ":\n";
  }
  return rule + '\n' + emptyRules;
}

Error firn::noteInputs(const CompileOptions &options,
                       std::set<std::string> inputs, Outputs &outputs) {
  if (!options.config.empty())
    inputs.insert(options.config);
  for (StringRef input : inputs)
    for (StringRef path :
         {StringRef(options.output), StringRef(options.depfile)})
      if (!isStream(path) && sys::fs::equivalent(input, path))
        return createStringError("writing '" + path +
                                 "' would overwrite an input\ngive another "
                                 "path");
  if (options.depfile.empty())
    return Error::success();
  if (options.depfile == options.output)
    return createStringError("the depfile would overwrite the output\ngive "
                             "--depfile another path");
  Expected<std::string> rules = makeRules(options.output, inputs);
  if (!rules)
    return rules.takeError();
  return outputs.write(options.depfile,
                       [&](raw_ostream &out) { out << *rules; });
}
