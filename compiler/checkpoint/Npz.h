// Writes NumPy's .npz format.

#ifndef FIRN_COMPILER_CHECKPOINT_NPZ_H
#define FIRN_COMPILER_CHECKPOINT_NPZ_H

#include "compiler/checkpoint/Checkpoint.h"

#include "llvm/Support/raw_ostream.h"

namespace firn {

/// Writes front to back, so the stream may be a pipe. Failures to write are
/// left in the stream.
class NpzWriter {
public:
  explicit NpzWriter(llvm::raw_ostream &out) : out(out), start(out.tell()) {}

  llvm::Error add(llvm::StringRef name, const SavedValue &value);
  void finish();

private:
  struct Member {
    std::string name;
    uint64_t offset, size = 0;
    uint32_t crc = 0;
  };
  void writeCommonFields(const Member &member);

  llvm::raw_ostream &out;
  uint64_t start;
  std::vector<Member> members;
};

} // namespace firn

#endif
