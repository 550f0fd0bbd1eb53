// Feature crosses: for each row, every way to take one value from each column.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/RowSplits.h"
#include "passes/lower/rules/Text.h"

namespace firn {

using Columns = std::vector<RaggedTensor>;

//===----------------------------------------------------------------------===//
// Columns, each a ragged matrix
//===----------------------------------------------------------------------===//

static RaggedTensor readSparse(Node &node, unsigned indices, unsigned values,
                               unsigned shape) {
  SparseTensor x = SparseTensor::read(node, indices, values, shape);
  if (x.getRank() != 2)
    refuse("can only cross matrices, not the shape " + describe(x.shape));
  return {{RowSplits::fromRowIds(toVector(x.getColumns(0)),
                                 checkShape(x.shape[0]).front())},
          x.values};
}

static RaggedTensor readDense(Node &node, unsigned input) {
  Tensor x = node.input(input, 2);
  return {{RowSplits::uniform(x.getSize(0), x.getSize(1))}, toVector(x)};
}

static size_t countTypes(Node &node, llvm::StringRef attribute) {
  auto list = mlir::dyn_cast_if_present<mlir::ArrayAttr>(
      node.attr<mlir::Attribute>(attribute, nullptr));
  return list ? list.size() : 0;
}

/// The sparse columns, and then the dense ones.
static Columns readColumns(Node &node) {
  unsigned sparse = node.attr<int64_t>("N");
  Columns columns;
  if (countTypes(node, "sparse_types") != sparse) {
    refuse("needs as many sparse_types as N says");
    return columns;
  }
  for (unsigned i : llvm::seq(sparse))
    columns.push_back(readSparse(node, i, sparse + i, 2 * sparse + i));
  for (unsigned i : llvm::seq(countTypes(node, "dense_types")))
    columns.push_back(readDense(node, 3 * sparse + i));
  return columns;
}

/// `input_order` has a letter for each column: ragged, sparse or dense.
static Columns readOrderedColumns(Node &node) {
  llvm::StringRef order = node.attr<llvm::StringRef>("input_order");
  unsigned ragged = order.count('R'), sparse = order.count('S');
  Columns columns;
  if (ragged != countTypes(node, "ragged_values_types") ||
      ragged != countTypes(node, "ragged_splits_types") ||
      sparse != countTypes(node, "sparse_values_types") ||
      sparse != node.attr<int64_t>("Nsparse") ||
      order.count('D') != countTypes(node, "dense_types") ||
      order.find_first_not_of("RSD") != order.npos) {
    refuse("input_order '" + order + "' does not fit the inputs");
    return columns;
  }
  for (auto [position, letter] : llvm::enumerate(order)) {
    unsigned i = order.take_front(position).count(letter);
    unsigned first = 2 * ragged + i;
    if (letter == 'R')
      columns.push_back({{RowSplits::check(node.input(ragged + i, 1),
                                           node.input(i, 1).getCount())},
                         node.input(i, 1)});
    else if (letter == 'S')
      columns.push_back(
          readSparse(node, first, first + sparse, first + 2 * sparse));
    else
      columns.push_back(readDense(node, first + 3 * sparse));
  }
  return columns;
}

//===----------------------------------------------------------------------===//
// Crossing
//===----------------------------------------------------------------------===//

/// Replaces each column's values by `prepare` of them, and gives `combine` the
/// values of each cross. The last column varies fastest.
static RaggedTensor
cross(Columns columns, llvm::function_ref<Tensor(const Tensor &)> prepare,
      llvm::function_ref<Tensor(llvm::ArrayRef<Tensor>)> combine) {
  if (columns.empty()) {
    refuse("needs at least one column");
    return {{RowSplits::uniform(0, 0)},
            uninitialized(Index(0), dtype::int64())};
  }
  Index rows = columns[0].levels[0].getRows();
  for (RaggedTensor &column : columns) {
    checkEqual(rows, column.levels[0].getRows(),
               "the columns have {} and {} rows");
    if (DType type = column.values.getType();
        !isString(type) && type != dtype::int64())
      refuse("can only cross int64 and strings");
    column.values = prepare(column.values);
  }
  // In floating point, since a product may overflow.
  Tensor lengths = map(rows, [&](Indices row) {
    Scalar count = Scalar(1).as(dtype::float64());
    for (const RaggedTensor &column : columns)
      count = count * column.levels[0].getLength(row[0]);
    return count;
  });
  require(reduceSum(lengths, 0, DropDims).at(0) <= double(maxElements),
          "the result is too large: the limit is 2^36 elements");
  RowSplits crosses = RowSplits::fromLengths(rows, lengths);

  Tensor rowIds = crosses.getRowIds();
  Tensors parts;
  for (size_t number : llvm::seq(columns.size()))
    parts.push_back(map(rowIds.getShape(), [&](Indices at) {
      Index row = toIndex(rowIds(at)), later = 1;
      for (const RaggedTensor &other : llvm::drop_begin(columns, number + 1))
        later *= other.levels[0].getLength(row);
      const RowSplits &own = columns[number].levels[0];
      Index choice = floorMod(floorDiv(at[0] - crosses.getStart(row), later),
                              own.getLength(row));
      return loadOr(columns[number].values, own.getStart(row) + choice, 0);
    }));
  return {{crosses}, combine(parts)};
}

static RaggedTensor crossStrings(const Columns &columns,
                                 const Tensor &separator) {
  return cross(
      columns,
      [](const Tensor &x) {
        return isString(x.getType()) ? x : formatIntegers(x);
      },
      [&](llvm::ArrayRef<Tensor> parts) {
        auto toColumn = [](const Tensor &x) {
          return reshape(x, {x.getCount(), 1});
        };
        return joinRows(concat(llvm::map_to_vector(parts, toColumn), 1),
                        separator);
      });
}

/// FingerprintCat64 of TensorFlow, on uint64.
static Scalar combineHashes(const Scalar &first, const Scalar &second) {
  constexpr uint64_t multiplier = 0xc6a4a7935bd1e995;
  auto mix = [](const Scalar &x) { return x ^ (x >> 47); };
  Scalar hash = first ^ multiplier ^ (mix(second * multiplier) * multiplier);
  return mix(mix(hash * multiplier) * multiplier);
}

/// Combines the hashes in order, after `seed` if there is one. With no buckets,
/// the result only has to be a positive int64.
static Tensor toBuckets(llvm::ArrayRef<Tensor> parts,
                        std::optional<int64_t> seed, const Scalar &buckets) {
  DType wide = dtype::unsignedInteger(64);
  return map(parts[0].getShape(), [&](Indices at) {
    Scalar hash = seed ? Scalar(*seed).as(wide) : parts[0](at);
    for (const Tensor &part : parts.drop_front(!seed))
      hash = combineHashes(hash, part(at));
    Scalar divisor = select(buckets > 0, buckets, llvm::maxIntN(64));
    return convert(hash % convert(divisor, wide), dtype::int64());
  });
}

/// An integer is its own hash.
static Tensor hashValues(const Tensor &x) {
  return isString(x.getType()) ? fingerprint(x)
                               : convert(x, dtype::unsignedInteger(64));
}

static RaggedTensor crossByAttributes(Node &node, const Columns &columns) {
  Scalar buckets = Scalar(node.attr<int64_t>("num_buckets")).as(dtype::int64());
  int64_t seed = node.attr<int64_t>("hash_key");
  if (!node.attr<bool>("hashed_output"))
    return crossStrings(columns, stringConstant("_X_"));
  return cross(columns, hashValues, [&](llvm::ArrayRef<Tensor> parts) {
    return toBuckets(parts, seed, buckets);
  });
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static Tensors sparseCross(Node &node) {
  node.ignore({"internal_type"});
  return crossByAttributes(node, readColumns(node)).toSparse().getParts();
}

static Tensors sparseCrossV2(Node &node) {
  Tensor separator = node.input(node.inputs().size() - 1, 0);
  return crossStrings(readColumns(node), separator).toSparse().getParts();
}

static Tensors sparseCrossHashed(Node &node) {
  unsigned first = node.inputs().size() - 3, number = 0;
  Scalar buckets = node.input(first, 0).at(0);
  Scalar isStrong = node.input(first + 1, 0).at(0);
  Tensor salt = node.input(first + 2, 1);
  checkSameShape(salt.getShape(), Index(2), "the salt");
  auto hash = [&](const Tensor &x) {
    bool isDense = number++ >= node.attr<int64_t>("N");
    if (!isString(x.getType()) && isDense) {
      require(!isStrong, "cannot take a strong hash of dense integers");
      return hashValues(x);
    }
    return mapInRuntime(isString(x.getType()) ? "firn_rt_cross_hash_strings"
                                              : "firn_rt_cross_hash_integers",
                        x, dtype::unsignedInteger(64),
                        {convert(isStrong, dtype::int64()), salt});
  };
  return cross(readColumns(node), hash,
               [&](llvm::ArrayRef<Tensor> parts) {
                 return toBuckets(parts, std::nullopt, buckets);
               })
      .toSparse()
      .getParts();
}

static Tensors raggedCross(Node &node) {
  RaggedTensor result = crossByAttributes(node, readOrderedColumns(node));
  return {result.values, result.levels[0].get(node.getOutputType(1))};
}

void addCrossesRules(RuleTable &rules) {
  rules
      .add("SparseCross",
           "N*int64, sparse_types, N*int64, dense_types -> "
           "output_indices:int64, output_values:out_type, output_shape:int64",
           sparseCross)
      .withStrings();
  rules.add("SparseCrossV2",
            "N*int64, sparse_types, N*int64, dense_types, string -> "
            "output_indices:int64, output_values:string, output_shape:int64",
            sparseCrossV2);
  rules
      .add("SparseCrossHashed",
           "N*int64, sparse_types, N*int64, dense_types, int64, bool, int64 -> "
           "output_indices:int64, output_values:int64, output_shape:int64",
           sparseCrossHashed)
      .withStrings();
  rules
      .add("RaggedCross",
           "ragged_values_types, ragged_splits_types, Nsparse*int64, "
           "sparse_values_types, Nsparse*int64, dense_types -> "
           "output_values:out_values_type, "
           "output_row_splits:out_row_splits_type",
           raggedCross)
      .withStrings();
}

} // namespace firn
