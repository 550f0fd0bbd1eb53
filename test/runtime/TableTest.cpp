// Tables against std::map, through images and shortages of memory.

#include "runtime/tables/Table.h"

#include "runtime/core/OwnedObjects.h"
#include "test/runtime/Fixtures.h"

#include <map>
#include <random>

namespace firn::rt {
namespace {

using Entries = std::map<std::string, std::string>;
using Image = std::vector<TableHeader>;

Text toText(const std::string &string) {
  return {string.data(), std::ssize(string)};
}

Image makeImage(const Table &table) {
  Image image(table.getImageBytes() / sizeof(TableHeader) + 1);
  table.writeImage(reinterpret_cast<char *>(image.data()));
  return image;
}

Image makeEmptyImage() {
  constexpr TableColumn Strings = {FIRN_STRING, sizeof(Text), 1};
  return makeImage(Table::makeEmpty({.key = Strings,
                                     .value = Strings,
                                     .kind = TableKind::Mutable,
                                     .isInitialized = true}));
}

void insert(firn_instance *instance, const Image &image, const std::string &key,
            const std::string &value) {
  Text texts[] = {toText(key), toText(value)};
  firn_rt_table_insert(instance, "node", image.data(), 1, texts, texts + 1);
}

void expectEntries(const TableView &table, const Entries &entries) {
  ASSERT_EQ(table.getSize(), std::ssize(entries));
  for (const auto &[key, value] : entries) {
    Text text = toText(key);
    int64_t record = table.find(&text);
    ASSERT_NE(record, TableView::Missing) << key;
    EXPECT_TRUE(areEqual(table.getText(table.getValue(record)), toText(value)));
  }
}

TEST(Table, FollowsAMapInBoundedMemory) {
  CountingAllocator allocator;
  Instance instance({.allocator = &allocator.interface});
  Image image = makeEmptyImage();
  Entries entries;
  std::mt19937 random(1); // NOLINT: the test is repeatable.
  for (int step = 0; step < 200000; ++step) {
    size_t number = random() % 1000;
    std::string key = std::string(number % 20, 'k') + std::to_string(number);
    if (Text text = toText(key); random() % 3 == 0) {
      entries.erase(key);
      firn_rt_table_remove(instance, "node", image.data(), 1, &text);
    } else {
      insert(instance, image, key, entries[key].assign(random() % 50, 'v'));
    }
  }
  expectEntries(viewTable(instance, image.data()), entries);
  EXPECT_LT(allocator.held, 256U << 10);
  EXPECT_LT(allocator.allocations, 200U);
}

TEST(Table, CopiesItsImageOnlyToWriteIt) {
  Instance first;
  Image empty = makeEmptyImage();
  insert(first, empty, "a", "one");
  const Image image = makeImage(*findObject<Table>(first, 0));

  Instance second;
  openTable(second, "node", image.data());
  EXPECT_EQ(findObject<Table>(second, 0)->block, nullptr);
  insert(second, empty, "b", "two");
  expectEntries(viewTable(second, empty.data()), {{"a", "one"}, {"b", "two"}});
  expectEntries(TableView::ofImage(image.data()), {{"a", "one"}});
}

TEST(Table, KeepsItsEntriesIfMemoryRunsOut) {
  CountingAllocator allocator;
  Instance instance({.allocator = &allocator.interface});
  Image image = makeEmptyImage();
  insert(instance, image, "a", "one");
  allocator.limit = allocator.held;
  std::string large(1000, 'x');
  Text text = toText(large);
  insert(instance, image, "a", large);
  firn_rt_table_import(instance, "node", image.data(), 1, &text, &text);
  EXPECT_EQ(firn_rt_failed(instance), FIRN_OUT_OF_MEMORY);
  expectEntries(viewTable(instance, image.data()), {{"a", "one"}});
}

} // namespace
} // namespace firn::rt
