// What the compiler and the parser of tf.Example records tell each other.

#ifndef FIRN_RUNTIME_EXAMPLE_FEATURES_H
#define FIRN_RUNTIME_EXAMPLE_FEATURES_H

#include "runtime/tables/TableView.h"

namespace firn::rt {

/// A feature that a node asks for. A node's are the values of a table, whose
/// keys are their names and whose records are in their order.
struct FeatureSpec {
  /// The fields of the Feature message.
  enum Kind : int64_t { Bytes = 1, Floats = 2, Integers = 3 };
  enum Length : int64_t { Any, Fixed, Multiple };

  Kind kind;
  /// Whether there must be `stride` values, or a multiple of that.
  Length length;
  int64_t stride;
  /// Of a feature list: whether a record without it is an error.
  int64_t isRequired;
};

/// TensorFlow's parsers. They differ in which features take a Feature of no
/// kind for none at all, so that an earlier one of that name counts.
enum class RecordParser : int64_t {
  /// The dense ones do.
  Batch,
  /// All do.
  Single,
  /// None does.
  Sequence,
  /// The same, and it also checks the features that no one asks for.
  Protobuf,
};

/// One feature of one record. A node's lie feature by feature.
struct ValueList {
  static constexpr int64_t Missing = -1;
  int64_t getCount() const { return count < 0 ? 0 : count; }

  /// A BytesList, FloatList, Int64List or FeatureList in the record.
  Text message;
  /// Of its values or steps, or `Missing`.
  int64_t count;
};

/// Of the counts of a feature in all records.
struct FeatureSummary {
  int64_t total, longest;
};

} // namespace firn::rt

#endif
