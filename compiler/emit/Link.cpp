// Makes a library or an executable from a model's object code, with LLVM's
// archiver and LLD.

#include "compiler/emit/Link.h"

#include "compiler/emit/RuntimeImage.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileUtilities.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace firn {
namespace {

/// A file of the C library.
struct SystemFile {
  StringLiteral name;
  /// Whether only executables need it.
  bool forDevelopment;
};

/// In link order. The shared libraries go by their run-time names, which every
/// system has.
constexpr SystemFile SystemFiles[] = {{"Scrt1.o", true},
                                      {"crti.o", true},
                                      {"libc.so.6", false},
                                      {"libm.so.6", false},
                                      {"libpthread.so.0", false},
                                      {"libc_nonshared.a", true},
                                      {"crtn.o", true}};

} // namespace

static Expected<std::string> find(const SystemFile &file,
                                  const Triple &triple) {
  std::string multiarch =
      (Triple::getArchName(triple.getArch()) + "-linux-gnu").str();
  std::string folders[] = {"/usr/lib/" + multiarch, "/lib/" + multiarch,
                           "/usr/lib64", "/lib64", "/usr/lib"};
  for (const std::string &folder : folders)
    if (std::string path = folder + "/" + file.name.str();
        sys::fs::exists(path))
      return path;
  if (!file.forDevelopment)
    return createStringError("cannot find the GNU C library's " + file.name);
  return createStringError(
      "an executable needs the C library's development files, and " +
      file.name +
      " is missing; install libc6-dev or glibc-devel, or use --emit shared");
}

/// LLD reads only files. They go beside the output, where there is known to be
/// room for a model.
static Expected<std::string> spill(StringRef bytes, StringRef outputPath,
                                   FileRemover &remover) {
  int descriptor;
  SmallString<128> path;
  if (std::error_code code =
          sys::fs::createUniqueFile(outputPath + "-%%%%%%.o", descriptor, path))
    return createFileError(outputPath, code);
  remover.setFile(path);
  raw_fd_ostream os(descriptor, /*shouldClose=*/true);
  os << bytes;
  os.close();
  if (std::error_code code = os.error()) {
    os.clear_error();
    return createFileError(path, code);
  }
  return path.str().str();
}

static Error runLLD(ArrayRef<std::string> arguments) {
  // LLD keeps its state in globals.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  std::string messages;
  raw_string_ostream os(messages);
  auto argv = map_to_vector(
      arguments, [](const std::string &argument) { return argument.c_str(); });
  if (lld::lldMain(argv, os, os, {{lld::Gnu, &lld::elf::link}}).retCode)
    return createStringError("linking failed: " + StringRef(messages).rtrim());
  return Error::success();
}

Error link(LinkKind kind, MemoryBufferRef object, const Triple &triple,
           StringRef outputPath) {
  // An absolute path cannot be taken for an option.
  SmallString<128> output(outputPath);
  if (std::error_code code = sys::fs::make_absolute(output))
    return createFileError(outputPath, code);

  if (kind == LinkKind::Static) {
    NewArchiveMember member(MemoryBufferRef(object.getBuffer(), "model.o"));
    return writeArchive(output, member, SymtabWritingMode::NormalSymtab,
                        object::Archive::K_GNU, /*Deterministic=*/true,
                        /*Thin=*/false);
  }

  Expected<RuntimeImage> image = findRuntimeImage(triple);
  if (!image)
    return image.takeError();
  std::vector<std::string> arguments = {
      "ld.lld",         "--output=" + output.str().str(),
      "--eh-frame-hdr", "--hash-style=gnu",
      "--gc-sections",  "--as-needed",
      "--no-undefined", "-znow"};
  SmallVector<StringRef, 2> objects = {object.getBuffer()};
  if (kind == LinkKind::Executable) {
    objects.push_back(image->mainObject);
    append_values(arguments, "--pie", "--dynamic-linker",
                  triple.isAArch64() ? "/lib/ld-linux-aarch64.so.1"
                                     : "/lib64/ld-linux-x86-64.so.2");
  } else {
    append_values(arguments, "--shared", "-Bsymbolic");
  }

  FileRemover removers[2];
  for (auto [bytes, remover] : zip(objects, removers))
    if (Error error =
            spill(bytes, output, remover).moveInto(arguments.emplace_back()))
      return error;
  for (const SystemFile &file : SystemFiles)
    if (kind == LinkKind::Executable || !file.forDevelopment)
      if (Error error = find(file, triple).moveInto(arguments.emplace_back()))
        return error;
  return runLLD(arguments);
}

} // namespace firn
