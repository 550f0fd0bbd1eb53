// Made-up floats lie in (0, 1], where roots, logarithms and quotients are
// finite.

#include "compiler/driver/SampleInputs.h"

#include "compiler/import/Failure.h"
#include "runtime/core/DType.h"

#include "llvm/ADT/APFloat.h"

#include <random>

using namespace llvm;
using namespace firn;
using importer::fail;

static bool isSameTensor(StringRef first, StringRef second) {
  first.consume_back(":0");
  second.consume_back(":0");
  return first == second;
}

Error SampleInputs::checkFeeds(const firn_model_info &model,
                               const SampleOptions &options) {
  SetVector<StringRef> names;
  for (const firn_entry_info &entry :
       ArrayRef(model.entries, model.entry_count))
    for (const auto &input : ArrayRef(entry.inputs, entry.input_count))
      names.insert(input.name);
  for (const auto &[name, file] : options.feeds)
    if (none_of(names, [&](StringRef own) { return isSameTensor(own, name); }))
      return fail("--feed names '{0}', which is no input\nthe inputs are: {1}",
                  name, join(names, ", "));
  return Error::success();
}

Error SampleInputs::read(const firn_tensor_info &info,
                         const std::string &file) {
  if (Error error = Array::read(file).moveInto(arrays.emplace_back()))
    return importer::about(Twine("input '") + info.name + "'",
                           std::move(error));
  tensors.push_back(arrays.back().tensor);
  sources.push_back(file);
  return arrays.back().checkIsFor(info);
}

static size_t countBytes(firn_dtype dtype, const firn_tensor &tensor) {
  return rt::countBytes(dtype, tensor.rank, tensor.shape);
}

/// `next` gives the bits of each number of `width` bytes.
static void fill(firn_dtype dtype, const firn_tensor &tensor, size_t width,
                 function_ref<uint64_t()> next) {
  for (size_t at = 0, end = countBytes(dtype, tensor); at < end; at += width) {
    uint64_t bits = next();
    memcpy(static_cast<char *>(tensor.data) + at, &bits, width);
  }
}

Error SampleInputs::makeUp(firn_tensor_info info,
                           const SampleOptions &options) {
  SmallVector<int64_t> shape(ArrayRef(info.shape, info.rank));
  if (!shape.empty() && shape.front() < 0)
    shape.front() = options.batch.value_or(-1);
  info.shape = shape.data();
  if (info.dtype == FIRN_STRING)
    return fail("input '{0}' holds strings, which cannot be made up\n"
                "give them with --feed {0}=FILE.npy",
                info.name);
  if (rt::isDynamic(info))
    return fail("input '{0}' has sizes that are not known\ngive them, as in "
                "--input {0}={1}, or give an array with --feed {0}=FILE.npy",
                info.name,
                join(map_range(shape,
                               [](int64_t size) {
                                 return std::to_string(size < 0 ? 1 : size);
                               }),
                     ","));
  firn_tensor &tensor = tensors.emplace_back(firn_tensor{.rank = info.rank});
  copy(shape, tensor.shape);
  tensor.data = buffers.emplace_back(allocateFor(info)).get();
  if (!tensor.data)
    return fail("there is no memory for input '{0}'", info.name);

  std::mt19937_64 random(options.seed + tensors.size());
  const fltSemantics *semantics = getFloatSemantics(info.dtype);
  if (!semantics) {
    integers.emplace_back(tensors.size() - 1, info.dtype);
    sources.emplace_back("random zeros and ones");
    fill(info.dtype, tensor, rt::DTypes[info.dtype].bytes,
         [&] { return random() & 1; });
    return Error::success();
  }
  sources.emplace_back("random in (0, 1]");
  fill(info.dtype, tensor, APFloat::getSizeInBits(*semantics) / 8, [&] {
    APFloat value(double((random() >> 40) + 1) * 0x1p-24);
    bool isRounded = false;
    value.convert(*semantics, RoundingMode::TowardPositive, &isRounded);
    return value.bitcastToAPInt().getZExtValue();
  });
  return Error::success();
}

Expected<SampleInputs> SampleInputs::get(const firn_entry_info &entry,
                                         const SampleOptions &options) {
  SampleInputs inputs;
  for (const firn_tensor_info &info :
       ArrayRef(entry.inputs, entry.input_count)) {
    auto feed = find_if(reverse(options.feeds), [&](const auto &own) {
      return isSameTensor(info.name, own.first);
    });
    if (Error error = feed == options.feeds.rend()
                          ? inputs.makeUp(info, options)
                          : inputs.read(info, feed->second))
      return error;
  }
  return inputs;
}

bool SampleInputs::tryOtherIntegers() {
  if (integers.empty() || ++attempts > 2)
    return false;
  uint64_t value = attempts == 1;
  for (auto [number, dtype] : integers) {
    sources[number] = value ? "ones" : "zeros";
    fill(dtype, tensors[number], rt::DTypes[dtype].bytes,
         [&] { return value; });
  }
  return true;
}
