// Replaces outputs by renaming, so that a reader sees the old file or the new.

#include "compiler/driver/Outputs.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"

using namespace llvm;
using namespace firn;

static Error cannotWrite(StringRef path, std::error_code code) {
  return createStringError(code,
                           "cannot write '" + path + "': " + code.message());
}

bool firn::isStream(StringRef path) {
  sys::fs::file_status status;
  return path == "-" ||
         (!sys::fs::status(path, status) && sys::fs::is_other(status));
}

std::string firn::getTemporaryPath(StringRef path) {
  SmallString<128> suffix;
  sys::fs::createUniquePath(".%%%%%%%%.tmp", suffix, /*MakeAbsolute=*/false);
  return (path + suffix).str();
}

Outputs::~Outputs() {
  for (const File &file : files) {
    std::ignore = sys::fs::remove(file.temporary);
    sys::DontRemoveFileOnSignal(file.temporary);
  }
}

Expected<std::string> Outputs::reserve(StringRef path) {
  if (isStream(path))
    return path.str();
  if (sys::fs::is_directory(path))
    return cannotWrite(path, std::make_error_code(std::errc::is_a_directory));
  File file{getTemporaryPath(path), path.str()};
  std::error_code code;
  raw_fd_ostream created(file.temporary, code, sys::fs::CD_CreateNew);
  if (code)
    return cannotWrite(path, code);
  sys::RemoveFileOnSignal(file.temporary);
  return files.emplace_back(file).temporary;
}

Error Outputs::write(StringRef path,
                     function_ref<void(raw_ostream &)> contents) {
  Expected<std::string> place = reserve(path);
  if (!place)
    return place.takeError();
  std::error_code code;
  raw_fd_ostream stream(*place, code);
  if (!code) {
    contents(stream);
    stream.flush();
    code = stream.error();
    stream.clear_error();
  }
  return code ? cannotWrite(path, code) : Error::success();
}

Error Outputs::commit() {
  for (const File &file : files)
    if (std::error_code code = sys::fs::rename(file.temporary, file.path))
      return cannotWrite(file.path, code);
  return Error::success();
}
