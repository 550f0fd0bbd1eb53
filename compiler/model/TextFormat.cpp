// Runs protobuf's text parser and words its complaints.

#include "compiler/model/TextFormat.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

using namespace llvm;
namespace pb = google::protobuf;

namespace firn {

/// The limit of protobuf's binary parser.
static constexpr int maxNesting = 100;

bool looksLikeText(StringRef bytes) {
  // A binary graph has a control character in front of its first op.
  return none_of(bytes.take_front(1024),
                 [](unsigned char c) { return c < ' ' && !isSpace(c); });
}

namespace {
/// Keeps the first error, since later ones follow from it.
struct FirstError : pb::io::ErrorCollector {
  void AddError(int line, int column, const std::string &cause) override {
    if (message.empty())
      message = formatv("line {0}, column {1}: {2}", line + 1, column + 1,
                        StringRef(cause).rtrim('.'));
  }

  /// Unknown fields are skipped, but skipping a misspelt `float_val` would
  /// turn a constant into zeros. The parser names such a field only in words:
  /// Message type "TYPE" has no field named "FIELD".
  void AddWarning(int line, int column, const std::string &cause) override {
    SmallVector<StringRef> parts;
    StringRef(cause).split(parts, '"');
    if (parts.size() != 5)
      return;
    const pb::Descriptor *type =
        pb::DescriptorPool::generated_pool()->FindMessageTypeByName(
            parts[1].str());
    StringRef name = parts[3];
    for (int i = 0; type && i < type->field_count(); ++i) {
      StringRef known = type->field(i)->name();
      bool isAnagram = std::ranges::is_permutation(known, name);
      if (isAnagram || known.edit_distance_insensitive(name) <= 1)
        AddError(
            line, column,
            formatv("unknown field '{0}'\ndid you mean '{1}'?", name, known));
    }
  }

  std::string message;
};

/// Text spells out the messages that a collection holds, under their types.
struct TypeFinder : pb::TextFormat::Finder {
  const pb::Descriptor *FindAnyType(const pb::Message &, const std::string &,
                                    const std::string &name) const override {
    return name == "tensorflow.AssetFileDef" ? proto::Asset::descriptor()
                                             : proto::Opaque::descriptor();
  }
};
} // namespace

Expected<ModelFile> parseText(StringRef text) {
  FirstError error;
  TypeFinder types;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetFinder(&types);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(maxNesting);
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  proto::TextFile file;
  if (!parser.Parse(&stream, &file) || !error.message.empty())
    return createStringError("malformed text graph: " + error.message);

  proto::SavedModel saved;
  if (!file.meta_graphs().empty()) {
    saved.mutable_meta_graphs()->Swap(file.mutable_meta_graphs());
    return ModelFile{ModelKind::SavedModel, std::move(saved)};
  }
  proto::MetaGraph &meta = *saved.add_meta_graphs();
  proto::GraphDef &graph = *meta.mutable_graph_def();
  if (!file.has_graph_def()) {
    graph.mutable_node()->Swap(file.mutable_node());
    graph.mutable_library()->Swap(file.mutable_library());
    graph.mutable_versions()->Swap(file.mutable_versions());
    return ModelFile{ModelKind::GraphDef, std::move(saved)};
  }
  graph.Swap(file.mutable_graph_def());
  meta.mutable_meta_info_def()->Swap(file.mutable_meta_info_def());
  meta.mutable_saver_def()->Swap(file.mutable_saver_def());
  meta.mutable_collection_def()->Swap(file.mutable_collection_def());
  meta.mutable_signature_def()->Swap(file.mutable_signature_def());
  meta.mutable_asset_file_def()->Swap(file.mutable_asset_file_def());
  return ModelFile{ModelKind::MetaGraph, std::move(saved)};
}

} // namespace firn
