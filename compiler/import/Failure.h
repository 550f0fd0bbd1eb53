// How the importer words its errors.

#ifndef FIRN_COMPILER_IMPORT_FAILURE_H
#define FIRN_COMPILER_IMPORT_FAILURE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace firn::importer {

/// The first line states the cause; each further line becomes a note.
template <typename... Ts>
llvm::Error fail(const char *format, const Ts &...values) {
  return llvm::createStringError(llvm::formatv(format, values...).str());
}

/// Puts "subject: " in front of `cause`.
inline llvm::Error about(const llvm::Twine &subject, llvm::Error cause) {
  return llvm::createStringError(subject + ": " + toString(std::move(cause)));
}

} // namespace firn::importer

#endif
