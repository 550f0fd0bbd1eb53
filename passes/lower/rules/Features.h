// Parses batches of tf.Example and SequenceExample records.

#ifndef FIRN_PASSES_LOWER_RULES_FEATURES_H
#define FIRN_PASSES_LOWER_RULES_FEATURES_H

#include "passes/lower/Node.h"
#include "runtime/example/Features.h"

namespace firn {

struct DenseFeature {
  std::string key;
  DType type;
  /// Of one record, or of one step of a list. A first size of -1 is as large
  /// as the longest record needs.
  Integers shape;
  /// Not of a list. It is empty if the feature is required, and the padding if
  /// the length varies.
  Tensor fallback = {};
  /// Of a list: whether a record without it has no steps, or is an error.
  bool mayBeMissing = false;
};

/// A sparse or a ragged one.
struct VariableFeature {
  std::string key;
  DType type;
  /// Of a ragged one.
  DType splitType = {};
};

struct Features {
  std::vector<VariableFeature> sparse;
  std::vector<DenseFeature> dense;
  std::vector<VariableFeature> ragged;
  rt::RecordParser parser = rt::RecordParser::Batch;
};

/// From the attributes of a node that has the keys among them, and its inputs
/// from `firstDefault` on.
Features describeNamedFeatures(Node &node, unsigned firstDefault);

/// `records` is a vector, or a scalar for results without a batch dimension.
/// Strings in the results point into the records.
///
/// Returns, for all features of a kind in turn, the sparse indices, values and
/// shapes, the dense values, and the ragged values and splits.
Tensors parseFeatures(const Tensor &records, const Features &features);

/// The same for the feature lists of SequenceExamples. After the dense values
/// come their lengths, and the ragged splits are the outer and the inner ones.
Tensors parseFeatureLists(const Tensor &records, const Features &features);

} // namespace firn

#endif
