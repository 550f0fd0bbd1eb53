// Loads the variables and kernels of a module.

#include "test/cuda/Module.h"

#include "test/cuda/Decoder.h"

#include <algorithm>
#include <cstring>

namespace firn::simulator {

/// The assembler may use all the registers that it is allowed. A warp gets them
/// in eights, from one quarter of a multiprocessor's.
static uint64_t countThreadsThatFit(uint64_t registers) {
  constexpr uint64_t quarter = 16 << 10;
  return quarter / ((registers + 7) / 8 * 8 * laneCount) * 4 * laneCount;
}

Module::~Module() {
  for (uint64_t address : allocations)
    memory.free(Memory::Device, address);
}

std::string Module::load(const char *text, int architecture) {
  Source source = parse(text);
  if (!source.error.empty())
    return source.error;
  if (source.architecture > architecture)
    return "the target is newer than the GPU";

  std::map<std::string_view, uint64_t> globals;
  for (const Variable &variable : source.variables) {
    if (variable.space != Space::Global)
      continue;
    uint64_t address = memory.allocate(Memory::Device, variable.bytes());
    allocations.push_back(globals[variable.name] = address);
    std::byte *data = memory.find(address).data;
    size_t itemBytes = variable.type.bytes();
    for (size_t index = 0; index < variable.count; ++index) {
      Operand item =
          index < variable.values.size() ? variable.values[index] : Operand();
      if (!item.name.empty())
        return "an address in the value of " + std::string(variable.name);
      std::memcpy(data + index * itemBytes, &item.number, itemBytes);
    }
  }

  for (const auto &[name, function] : source.functions) {
    if (!function.isKernel)
      continue;
    Kernel &kernel = kernels[std::string(name)] = {std::string(name)};
    if (function.maxThreads)
      kernel.maxThreads = function.maxThreads;
    if (function.maxRegisters)
      kernel.maxThreads = std::min(kernel.maxThreads,
                                   countThreadsThatFit(function.maxRegisters));
    std::string error = Decoder(source, kernel).decode(function, globals);
    if (kernel.parameterBytes > 4096)
      error = "its parameters take more than 4 KB";
    if (!error.empty())
      return "kernel " + kernel.name + ", " + error;
  }
  return "";
}

Kernel *Module::find(const std::string &name) {
  auto found = kernels.find(name);
  return found == kernels.end() ? nullptr : &found->second;
}

} // namespace firn::simulator
