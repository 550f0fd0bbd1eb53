// The file named `checkpoint`: a CheckpointState in protobuf's text format,
// whose fields are all strings and numbers.

#include "runtime/checkpoint/StateFile.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

namespace firn::rt::checkpoint {
namespace {

constexpr const char *LatestField = "model_checkpoint_path";
constexpr const char *PathsField = "all_model_checkpoint_paths";
constexpr const char *TimesField = "all_model_checkpoint_timestamps";
constexpr const char *PreservedField = "last_preserved_timestamp";

bool isOneOf(char c, const char *set) { return c && strchr(set, c); }

class Scanner {
public:
  explicit Scanner(firn_string text)
      : next(text.data), end(text.data + text.size) {
    if (text.size >= 3 && !memcmp(next, "\xef\xbb\xbf", 3))
      next += 3;
  }

  bool atEnd() {
    for (bool inComment = false; next != end; ++next) {
      inComment = *next == '#' || (inComment && *next != '\n');
      if (!inComment && !isOneOf(*next, " \t\r\n"))
        return false;
    }
    return true;
  }

  bool consume(const char *choices) {
    return !atEnd() && isOneOf(*next, choices) && ++next;
  }

  /// A name or a number; empty if there is none.
  firn_string word() {
    atEnd();
    const char *start = next;
    while (next != end && (getDigit(*next) < 36 || isOneOf(*next, "_.+-")))
      ++next;
    return {start, next - start};
  }

  /// A word or, if it `mayBeQuoted`, quoted strings side by side.
  bool value(Bytes &text, bool mayBeQuoted) {
    if (!mayBeQuoted || !consume("\"'")) {
      text.append(word());
      return text.size();
    }
    do {
      for (char quote = next[-1];;) {
        if (next == end || *next == '\n')
          return false;
        char c = *next++;
        if (c == quote)
          break;
        text.push(c == '\\' && next != end ? unescape() : c);
      }
    } while (consume("\"'"));
    return true;
  }

private:
  static int getDigit(char c) {
    if (c >= '0' && c <= '9')
      return c - '0';
    c |= 0x20;
    return c >= 'a' && c <= 'z' ? c - 'a' + 10 : 36;
  }

  char number(int base, int digits) {
    int value = 0;
    for (; digits && next != end && getDigit(*next) < base; --digits)
      value = value * base + getDigit(*next++);
    return static_cast<char>(value);
  }

  char unescape() {
    static constexpr char Letters[] = "abfnrtv", Controls[] = "\a\b\f\n\r\t\v";
    if (getDigit(*next) < 8)
      return number(8, 3);
    char c = *next++;
    if (c == 'x')
      return number(16, 2);
    return isOneOf(c, Letters) ? Controls[strchr(Letters, c) - Letters] : c;
  }

  const char *next, *end;
};

} // namespace

bool StateFile::add(firn_string field, firn_string value) {
  auto is = [&](const char *name) { return !compare(field, toText(name)); };
  if (is(LatestField))
    latest = value;
  else if (is(PathsField))
    paths.push(value);
  else if (is(TimesField))
    times.push(value);
  else if (is(PreservedField))
    lastPreservedTime = value;
  else
    return false;
  return true;
}

bool StateFile::parse(firn_string text) {
  for (Scanner in(text); !in.atEnd(); in.consume(",;")) {
    firn_string field = in.word();
    if (!in.consume(":"))
      return false;
    // A time is written back as it is, so it must be one word.
    bool isTime = !compare(field, toText(TimesField)) ||
                  !compare(field, toText(PreservedField));
    bool isList = in.consume("[");
    if (isList && in.consume("]"))
      continue;
    do {
      Bytes value(job);
      if (!in.value(value, !isTime) || !add(field, value))
        return false;
    } while (isList && in.consume(","));
    if (isList && !in.consume("]"))
      return false;
  }
  return true;
}

static void printNumber(Bytes &text, const char *field, firn_string value) {
  text.append(toText(field));
  text.append(toText(": "));
  text.append(value);
  text.push('\n');
}

static void printString(Bytes &text, const char *field, firn_string value) {
  text.append(toText(field));
  text.append(toText(": \""));
  for (int64_t i = 0; i < value.size; ++i) {
    auto c = static_cast<unsigned char>(value.data[i]);
    bool isPlain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    char piece[5];
    text.append(piece,
                snprintf(piece, sizeof piece, isPlain ? "%c" : "\\%03o", c));
  }
  text.append(toText("\"\n"));
}

/// TensorFlow lists a checkpoint by its name or by its absolute path.
static bool isPathOf(firn_string path, firn_string name) {
  int64_t folder = path.size - name.size;
  return folder >= 0 && !compare({path.data + folder, name.size}, name) &&
         (!folder || (*path.data == '/' && path.data[folder - 1] == '/'));
}

Bytes StateFile::printWith(const char *name) const {
  firn_string added = toText(name);
  Bytes text(job);
  printString(text, LatestField, added);
  for (firn_string path : paths)
    if (!isPathOf(path, added))
      printString(text, PathsField, path);
  printString(text, PathsField, added);

  // A CheckpointManager pairs each path with a time; a Saver writes none.
  if (times.size() && times.size() == paths.size()) {
    for (int64_t i = 0; i < times.size(); ++i)
      if (!isPathOf(paths[i], added))
        printNumber(text, TimesField, times[i]);
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char digits[48];
    snprintf(digits, sizeof digits, "%" PRId64 ".%06ld",
             static_cast<int64_t>(now.tv_sec), now.tv_nsec / 1000);
    printNumber(text, TimesField, toText(digits));
  }
  if (lastPreservedTime.size)
    printNumber(text, PreservedField, lastPreservedTime);
  return text;
}

} // namespace firn::rt::checkpoint
