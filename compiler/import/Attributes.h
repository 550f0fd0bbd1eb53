// Converts a node's attributes.

#ifndef FIRN_COMPILER_IMPORT_ATTRIBUTES_H
#define FIRN_COMPILER_IMPORT_ATTRIBUTES_H

#include "compiler/import/Graph.h"

namespace firn::importer {

/// All but the hints, whose names start with an underscore. Each call copies
/// the node's tensors.
llvm::Expected<mlir::DictionaryAttr> convertAttributes(const Graph &graph,
                                                       const Node &node);

/// Only those that the schema of the node's op mentions. Empty if the op is
/// not supported or they are malformed.
mlir::DictionaryAttr convertSchemaAttributes(const Graph &graph,
                                             const Node &node);

/// The dtypes of a node's outputs, if its op and attributes settle them.
std::optional<llvm::SmallVector<mlir::Type>> getOutputDTypes(const Graph &graph,
                                                             const Node &node);

/// The attributes in which a supported op, such as MapDataset, names functions.
llvm::SmallVector<llvm::StringRef, 1> getFunctionAttrNames(const Graph &graph,
                                                           const Node &node);

} // namespace firn::importer

#endif
