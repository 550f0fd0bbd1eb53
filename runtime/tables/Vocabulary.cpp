// Fills a static table from a text file, one entry for each line.

#include "runtime/tables/Table.h"
#include "runtime/text/Numbers.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

namespace firn::rt {
namespace {

using Format = firn_rt_vocabulary;

/// A key or a value, as a tensor would hold it.
union Element {
  Text text;
  int32_t int32;
  int64_t int64;
  float float32;
  double float64;
};

/// Takes what precedes the next `delimiter` off `rest`, and the delimiter too.
Text takeUntil(Text &rest, char delimiter) {
  const void *found =
      rest.size ? memchr(rest.data, delimiter, rest.size) : nullptr;
  Text piece =
      found ? between(rest.data, static_cast<const char *>(found)) : rest;
  rest = dropFront(rest, piece.size + (found != nullptr));
  return piece;
}

/// A line ends with LF or CRLF, and the last with either half of that or none.
Text takeLine(Text &rest) {
  Text line = takeUntil(rest, '\n');
  line.size -= line.size && endOf(line)[-1] == '\r';
  return line;
}
bool hasLine(Text rest) { return rest.size && !areEqual(rest, literal("\r")); }

class VocabularyReader {
public:
  VocabularyReader(firn_instance *instance, const char *node,
                   const Format &format, Text name)
      : instance(instance), node(node), format(format), name(name) {}

  bool fill(Table &table, Text contents);

private:
  bool read(Text line, int64_t column, firn_dtype dtype, Element &element);
  bool addLine(Table &table, Text line);
  [[gnu::cold, gnu::format(printf, 2, 3)]] bool refuse(const char *cause, ...);

  firn_instance *instance;
  const char *node;
  const Format &format;
  Text name;
  /// How many have been added.
  int64_t lines = 0;
};

bool VocabularyReader::refuse(const char *cause, ...) {
  char text[sizeof(Quoted) + 128];
  va_list arguments;
  va_start(arguments, cause);
  vsnprintf(text, sizeof text, cause, arguments);
  va_end(arguments);
  failInNode(instance, FIRN_NODE_FAILED, node, "%.*s, line %" PRId64 ": %s",
             int(name.size), name.data, lines + 1, text);
  return false;
}

bool VocabularyReader::read(Text line, int64_t column, firn_dtype dtype,
                            Element &element) {
  if (column == Format::LineNumber) {
    element.int64 = int64_t(uint64_t(lines) + format.offset);
    return true;
  }
  Text field = line, rest = line;
  for (int64_t number = 0; number <= column; ++number) {
    if (number > 0 && endOf(field) == endOf(line))
      return refuse("%s has %" PRId64 " column(s), but needs at least %" PRId64,
                    Quoted(line).text, number, column + 1);
    field = takeUntil(rest, char(format.delimiter));
  }

  auto parse = [&](auto &number, const char *type) {
    return parseNumber(field, number) ||
           refuse("%s is not a valid %s", Quoted(field).text, type);
  };
  switch (dtype) {
  case FIRN_INT32:
    if (!parse(element.int32, "int32"))
      return false;
    // TensorFlow adds the offset to this dtype alone.
    element.int32 = int32_t(uint64_t(element.int32) + format.offset);
    return true;
  case FIRN_INT64:
    return parse(element.int64, "int64");
  case FIRN_FLOAT32:
    return parse(element.float32, "float");
  case FIRN_FLOAT64:
    return parse(element.float64, "double");
  default:
    element.text = field;
    return true;
  }
}

bool VocabularyReader::addLine(Table &table, Text line) {
  if (!line.size)
    return refuse("the line is empty; remove it");
  Element key, value;
  if (!read(line, format.keyColumn, table.key.dtype, key) ||
      !read(line, format.valueColumn, table.value.dtype, value))
    return false;
  return addOnce(table, &key, &value) ||
         refuse("%s has the key of an earlier line, and a different value",
                Quoted(line).text);
}

bool VocabularyReader::fill(Table &table, Text contents) {
  int64_t count = 0;
  Text rest = contents;
  for (; hasLine(rest) && count != format.size; ++count)
    takeLine(rest);
  int64_t bytes = (contents.size - rest.size) *
                  (int{table.key.isText()} + int{table.value.isText()});
  if (!table.reserve(instance->allocator, count, bytes)) {
    failToReserve(instance, node);
    return false;
  }
  for (; lines < count; ++lines)
    if (!addLine(table, takeLine(contents)))
      return false;
  if (count < format.size)
    return refuse("the file has ended, but vocab_size is %" PRId64,
                  format.size);
  return count > 0 || refuse("there are no entries");
}

} // namespace
} // namespace firn::rt

using namespace firn::rt;

/// Does nothing to a table that has been filled.
void firn_rt_table_read_file(firn_instance *instance, const char *node,
                             const TableHeader *image,
                             const firn_rt_vocabulary *format, const Text *name,
                             const Text *contents) {
  Table *table = openTable(instance, node, image);
  if (!table || table->isInitialized)
    return;
  table->isInitialized =
      VocabularyReader(instance, node, *format, *name).fill(*table, *contents);
  if (!table->isInitialized && table->block)
    table->removeAll();
}
