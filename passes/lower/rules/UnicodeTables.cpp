// Asks ICU.

#include "passes/lower/rules/UnicodeTables.h"

#include "llvm/ADT/Sequence.h"

#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/uniset.h>
#include <unicode/usetiter.h>

#include <map>

using namespace firn;
using rt::Encoding;
using unicode::Table;

static icu::UnicodeSet getSet(UProperty property) {
  UErrorCode status = U_ZERO_ERROR;
  return *icu::UnicodeSet::fromUSet(u_getBinaryPropertySet(property, &status));
}

Table unicode::getCaseMappings(bool toUpper) {
  Table table = {0, 0, 0, 0};
  icu::UnicodeSet candidates = getSet(UCHAR_CASE_SENSITIVE);
  for (icu::UnicodeSetIterator each(candidates); each.next();) {
    icu::UnicodeString own(each.getCodepoint()), changed = own;
    if ((toUpper ? changed.toUpper(icu::Locale::getRoot())
                 : changed.toLower(icu::Locale::getRoot())) == own)
      continue;
    UChar32 row[4] = {each.getCodepoint()};
    UErrorCode status = U_ZERO_ERROR;
    changed.toUTF32(row + 1, 3, status);
    table.insert(table.end(), std::begin(row), std::end(row));
  }
  return table;
}

Table unicode::getCaseRanges() {
  icu::UnicodeSet ignorable = getSet(UCHAR_CASE_IGNORABLE);
  icu::UnicodeSet cased = getSet(UCHAR_CASED).removeAll(ignorable);
  std::map<int32_t, int32_t> starts = {{0, 0}};
  for (auto [set, kind] : {std::pair(&cased, 1), std::pair(&ignorable, 2)})
    for (int32_t range : llvm::seq(set->getRangeCount())) {
      starts[set->getRangeStart(range)] = kind;
      starts.try_emplace(set->getRangeEnd(range) + 1, 0);
    }
  Table table;
  for (auto [code, kind] : starts)
    table.insert(table.end(), {code, kind});
  return table;
}

Table unicode::getScripts() {
  UErrorCode status = U_ZERO_ERROR;
  const UCPMap *scripts = u_getIntPropertyMap(UCHAR_SCRIPT, &status);
  Table table;
  for (UChar32 code = 0; code <= UCHAR_MAX_VALUE;) {
    uint32_t script;
    UChar32 last = ucpmap_getRange(scripts, code, UCPMAP_RANGE_NORMAL, 0,
                                   nullptr, nullptr, &script);
    table.insert(table.end(), {code, int32_t(script)});
    code = last + 1;
  }
  return table;
}

static std::vector<int32_t> decodeEachByte(UConverter *converter) {
  std::vector<int32_t> characters;
  for (int value : llvm::seq(256)) {
    UErrorCode status = U_ZERO_ERROR;
    ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr,
                        nullptr, &status);
    ucnv_reset(converter);
    auto byte = char(value);
    const char *next = &byte;
    UChar32 code = ucnv_getNextUChar(converter, &next, next + 1, &status);
    characters.push_back(U_SUCCESS(status) ? code : -1);
  }
  return characters;
}

std::optional<unicode::Charset> unicode::findCharset(llvm::StringRef name) {
  // ICU would take these for the locale's encoding, or for a file of its data.
  if (name.empty() || name.find_first_of("/\\.") != llvm::StringRef::npos)
    return std::nullopt;
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(name.str().c_str(), &status));
  if (U_FAILURE(status))
    return std::nullopt;
  switch (ucnv_getType(converter.getAlias())) {
  case UCNV_UTF8:
    return Charset{Encoding::Utf8};
  case UCNV_UTF16_BigEndian:
    return Charset{Encoding::Utf16BigEndian};
  case UCNV_UTF16_LittleEndian:
    return Charset{Encoding::Utf16LittleEndian};
  case UCNV_UTF32_BigEndian:
    return Charset{Encoding::Utf32BigEndian};
  case UCNV_UTF32_LittleEndian:
    return Charset{Encoding::Utf32LittleEndian};
  case UCNV_US_ASCII:
  case UCNV_LATIN_1:
  case UCNV_SBCS:
    return Charset{Encoding::SingleByte, decodeEachByte(converter.getAlias())};
  default:
    return std::nullopt;
  }
}
