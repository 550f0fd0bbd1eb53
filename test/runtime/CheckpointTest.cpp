// The parts of the checkpoint formats that TensorFlow's own files do not reach.

#include "runtime/checkpoint/Commit.h"
#include "runtime/checkpoint/Messages.h"
#include "runtime/checkpoint/Reader.h"
#include "runtime/checkpoint/StateFile.h"
#include "runtime/wire/Crc32c.h"
#include "runtime/wire/Protobuf.h"
#include "test/runtime/Fixtures.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

using namespace firn::rt;
using namespace firn::rt::checkpoint;
using namespace std::string_literals;

static std::string toText(firn_string bytes) {
  return {bytes.data, bytes.data + bytes.size};
}
static firn_string view(const std::string &text) {
  return {text.data(), std::ssize(text)};
}

TEST(Crc32c, AgreesWithTheStandardAtEveryLengthAndCut) {
  EXPECT_EQ(crc32c("123456789", 9), 0xe3069283);
  EXPECT_EQ(crc32cPortable("123456789", 9), 0xe3069283);
  std::string bytes(40000, 0);
  std::ranges::generate(bytes, std::minstd_rand());
  for (size_t size : {0, 1, 7, 8, 12287, 12288, 12289, 39999}) {
    const char *data = bytes.data() + 1;
    uint32_t wanted = crc32cPortable(data, size);
    EXPECT_EQ(crc32c(data, size), wanted);
    EXPECT_EQ(crc32c(data + size / 3, size - size / 3, crc32c(data, size / 3)),
              wanted);
  }
}

TEST(MessageReader, SkipsGroupsAndNoticesDamage) {
  auto list = [](const std::string &bytes) {
    std::string numbers;
    MessageReader message(view(bytes));
    for (Field field; message.next(field);)
      numbers += std::to_string(field.number);
    return numbers + (message.isDamaged() ? "!" : "");
  };
  EXPECT_EQ(list("\x08\x01\x13\x18\x01\x14\x22\x01x"), "14");
  for (const std::string &rest : {"\x12\x05x"s, "\x10\x80"s, "\x13"s, "\x14"s,
                                  "\x15xx"s, "\x16"s, "\0\0"s})
    EXPECT_EQ(list("\x08\x01" + rest), "1!");
}

TEST(SliceKey, IsInOrderedCode) {
  Job job(Heap);
  int64_t starts[] = {0, 64, int64_t{1} << 62}, sizes[] = {WholeAxis, 63, 8192};
  EXPECT_EQ(toText(makeSliceKey(job, view("a\0\xff"s), 3, {starts, sizes})),
            "\0a\0\xff\xff\0\0\1\1\3\x80\x7f\xc0\x40\xbf"
            "\xff\xc0\x40\0\0\0\0\0\0\0\xe0\x20\0"s);
}

/// Appends a block with its trailer, and returns its handle.
static std::string addBlock(Bytes &file, const std::string &block, char kind) {
  std::string handle = {char(file.size()), char(block.size())};
  std::string checked = block + kind;
  file.append(view(checked));
  file.appendFixed(maskCrc(crc32c(checked.data(), checked.size())));
  return handle;
}

/// The value of the only row in a table with this compressed block.
static std::string readCompressed(const std::string &block) {
  Job job(Heap);
  Bytes file(job);
  std::string data = addBlock(file, block, 1);
  std::string index =
      addBlock(file, "\0\1\2k"s + data + "\0\0\0\0\1\0\0\0"s, 0);
  file.append(view("\0\0"s + index + std::string(36, 0)));
  file.appendFixed<uint64_t>(0xdb4775248b80fb57);
  List<Row> rows(job);
  return readTable(job, "file", file, rows) ? toText(rows[0].value) : "damaged";
}

TEST(StateFile, ATimeIsNotQuoted) {
  Job job(Heap);
  for (std::string field :
       {"last_preserved_timestamp", "all_model_checkpoint_timestamps"}) {
    EXPECT_TRUE(StateFile(job).parse(view(field + ": 1.5e9")));
    EXPECT_FALSE(StateFile(job).parse(view(field + R"(: "1\nx: 2")")));
  }
}

TEST(SortedTable, ReadsEachCommandOfSnappy) {
  std::string start = "\x1a\x14\0\1\x0ekab"s, end = "\xf0\7\0\0\0\0\1\0\0\0"s;
  EXPECT_EQ(readCompressed(start + "\x05\2\x0e\3\0\x0b\4\0\0\0"s + end),
            "abababaabaaaba");
  EXPECT_EQ(readCompressed(start + "\x05\7\x0e\3\0\x0b\4\0\0\0"s + end),
            "damaged");
  EXPECT_EQ(readCompressed(start + end), "damaged");
  EXPECT_EQ(readCompressed(start + "\xfe\1\0"s + end), "damaged");
}

TEST(SortedTable, RefusesKeysThatDwarfTheirFile) {
  // Each row adds a byte to the key before.
  Job job(Heap);
  Bytes block(job), file(job), handles(job);
  for (int shared = 0; shared < 2000; ++shared) {
    block.appendVarint(shared);
    block.append(view("\1\0k"s));
  }
  block.append(view("\0\0\0\0\1\0\0\0"s));
  addBlock(file, toText(block), 0);
  // The offset of the list of blocks, and its size.
  handles.appendVarint(file.size());
  handles.appendVarint(15);
  std::string size = {char(block.size() | 0x80), char(block.size() >> 7)};
  addBlock(file, "\0\1\3l\0"s + size + "\0\0\0\0\1\0\0\0"s, 0);
  file.append(view("\0\0"s + toText(handles) + std::string(35, 0)));
  file.appendFixed<uint64_t>(0xdb4775248b80fb57);
  List<Row> rows(job);
  EXPECT_FALSE(readTable(job, "file", file, rows));
  EXPECT_GT(rows.size(), 500);
}

namespace {
/// A checkpoint of a 4x6 matrix in four partitions, and of two strings.
class Checkpoint : public testing::Test {
protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "firnXXXXXX";
    folder = mkdtemp(pattern.data());
    prefix = folder + "/m";
    Job job(allocator.interface);
    List<Item> items(job);
    int64_t shape[] = {4, 6}, sizes[] = {2, 3};
    int64_t starts[4][2] = {{0, 0}, {0, 3}, {2, 0}, {2, 3}};
    int32_t parts[4][6];
    for (int part = 0; part < 4; ++part) {
      for (int i = 0; i < 6; ++i)
        parts[part][i] =
            int32_t(6 * (starts[part][0] + i / 3) + starts[part][1] + i % 3);
      items.push({toText("matrix"),
                  findSavedType(FIRN_INT32),
                  2,
                  shape,
                  {starts[part], sizes},
                  parts[part]});
    }
    firn_string words[] = {toText("one"), toText("three")};
    items.push({toText("words"),
                findSavedType(FIRN_STRING),
                1,
                sizes,
                {nullptr, sizes},
                words});
    ASSERT_TRUE(commit(job, prefix.c_str(), items)) << job.getMessage();
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  CountingAllocator allocator;
  std::string folder, prefix;
};
} // namespace

TEST_F(Checkpoint, AnyBoxIsReadAcrossPartitions) {
  Job job(allocator.interface);
  Reader reader(job);
  ASSERT_TRUE(reader.open(folder.c_str()));
  for (int choice = 0; choice < 4 * 4 * 6 * 6; ++choice) {
    int64_t starts[] = {choice % 4, choice / 4 % 6};
    int64_t sizes[] = {choice / 24 % 4 + 1, choice / 96 + 1};
    if (starts[0] + sizes[0] > 4 || starts[1] + sizes[1] > 6)
      continue;
    const auto *elements = static_cast<const int32_t *>(
        reader.read(*reader.find(toText("matrix")), {starts, sizes}));
    for (int64_t i = 0; i < sizes[0] * sizes[1]; ++i)
      ASSERT_EQ(elements[i],
                6 * (starts[0] + i / sizes[1]) + starts[1] + i % sizes[1]);
  }
}

TEST_F(Checkpoint, PartitionsThatOverlapAndLeaveAGapAreRefused) {
  Job job(allocator.interface);
  List<Item> items(job);
  int64_t shape[] = {4}, sizes[] = {2}, starts[] = {0, 1};
  int32_t part[] = {7, 7};
  for (const int64_t &start : starts)
    items.push({toText("v"),
                findSavedType(FIRN_INT32),
                1,
                shape,
                {&start, sizes},
                part});
  ASSERT_TRUE(commit(job, prefix.c_str(), items));
  Reader reader(job);
  ASSERT_TRUE(reader.open(prefix.c_str()));
  EXPECT_FALSE(reader.read(*reader.find(toText("v")), {nullptr, shape}));
  EXPECT_TRUE(std::string(job.getMessage()).ends_with("overlap"));
}

TEST_F(Checkpoint, BoolsAreZeroOrOne) {
  Job job(allocator.interface);
  List<Item> items(job);
  int64_t shape[] = {2};
  items.push({toText("v"),
              findSavedType(FIRN_BOOL),
              1,
              shape,
              {nullptr, shape},
              "\1\2"});
  ASSERT_TRUE(commit(job, prefix.c_str(), items));
  Reader reader(job);
  ASSERT_TRUE(reader.open(prefix.c_str()));
  EXPECT_FALSE(reader.read(*reader.find(toText("v")), {nullptr, shape}));
}

/// The table is written anew, so that its checksums do not hide the change.
TEST_F(Checkpoint, AnyChangedByteOfAnEntryGivesTheValuesOrAnError) {
  Job outer(allocator.interface);
  std::string path = prefix + ".index";
  firn_string mapped;
  ASSERT_FALSE(outer.map(path.c_str(), mapped));
  std::string original = toText(mapped);
  List<Row> rows(outer);
  ASSERT_TRUE(readTable(outer, "index", view(original), rows));
  int refused = 0;
  for (const Row &row : rows)
    for (int64_t at = 0; at < 8 * row.value.size; ++at) {
      Job job(allocator.interface);
      Bytes file(job);
      char &byte = original[row.value.data - original.data() + at / 8];
      byte = char(byte ^ 1 << at % 8);
      writeTable(job, rows, file);
      byte = char(byte ^ 1 << at % 8);
      std::filesystem::remove(path);
      std::ofstream(path) << toText(file);

      Reader reader(job);
      reader.open(prefix.c_str());
      for (const Entry &entry : reader.getIndex().entries)
        if (!job.hasFailed())
          EXPECT_NE(reader.read(entry, {nullptr, entry.shape}) != nullptr,
                    job.hasFailed());
      refused += job.hasFailed();
    }
  EXPECT_GT(refused, 1000);
}
