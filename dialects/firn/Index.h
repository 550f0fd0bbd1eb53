// The algebra of sizes and indices. Shape inference, fusion and the kernel
// generators all reason with it, so that none of them needs constant sizes.

#ifndef FIRN_DIALECTS_FIRN_INDEX_H
#define FIRN_DIALECTS_FIRN_INDEX_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"

#include <deque>
#include <limits>
#include <optional>
#include <unordered_map>

namespace firn {

struct Atom;
class AtomTable;

/// Inclusive bounds. The limits of the type stand for no bound.
struct Bounds {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();
};

/// An integer, as a polynomial in atoms. The form is canonical, so `==` means
/// "provably equal", and `!=` only that no proof was found.
class Index {
public:
  struct Term {
    int64_t coefficient;
    /// Newest first. The constant term has none.
    llvm::SmallVector<const Atom *, 2> factors;
    bool operator==(const Term &) const = default;
  };
  using Substitution = llvm::SmallDenseMap<const Atom *, Index, 8>;

  Index() = default;
  template <std::integral T> Index(T constant) {
    if (constant)
      terms.push_back({static_cast<int64_t>(constant), {}});
  }
  explicit Index(const Atom &atom) : terms{{1, {&atom}}} {}
  explicit Index(llvm::ArrayRef<Term> summands);

  llvm::ArrayRef<Term> getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  int64_t getConstantTerm() const;
  /// The atom that this is, or null.
  const Atom *getAtom() const;

  Bounds getBounds() const;
  /// Whether it is provably at least zero.
  bool isNonNegative() const;

  /// Whether any atom, however deep inside others, passes the test.
  bool anyAtom(llvm::function_ref<bool(const Atom &)> test) const;
  void forEachAtom(llvm::function_ref<void(const Atom &)> visit) const;
  bool dependsOn(const Atom &atom) const;
  /// The change for each step of `atom`; none if that is not the same for all.
  std::optional<Index> getStride(const Atom &atom) const;
  Index substitute(const Substitution &values) const;

  bool operator==(const Index &) const = default;
  friend llvm::hash_code hash_value(const Index &index);

private:
  /// By falling degree, with no zero coefficient.
  llvm::SmallVector<Term, 1> terms;
};

using Shape = llvm::SmallVector<Index, 4>;
using Indices = llvm::ArrayRef<Index>;

Index operator+(const Index &lhs, const Index &rhs);
Index operator-(const Index &lhs, const Index &rhs);
Index operator*(const Index &lhs, const Index &rhs);
Index operator-(const Index &index);
inline Index &operator+=(Index &a, const Index &b) { return a = a + b; }
inline Index &operator*=(Index &a, const Index &b) { return a = a * b; }

/// For a divisor below 1 these give an unspecified value, but never trap.
Index floorDiv(const Index &dividend, const Index &divisor);
Index ceilDiv(const Index &dividend, const Index &divisor);
Index floorMod(const Index &dividend, const Index &divisor);

Index min(const Index &lhs, const Index &rhs);
Index max(const Index &lhs, const Index &rhs);

Index product(Indices factors);
/// The row-major offset of `indices`, and its inverse.
Index linearize(Indices indices, Indices shape);
Shape delinearize(Index offset, Indices shape);

/// What a polynomial cannot express.
struct Atom {
  enum Kind : uint8_t { Symbol, Loop, FloorDiv, Min, Max };

  bool isLeaf() const { return kind == Symbol || kind == Loop; }
  /// A loop runs over [0, extent).
  const Index &getExtent() const { return lhs; }

  Kind kind;
  /// What a leaf stands for, if it stands in the IR.
  mlir::Value value;
  Index lhs, rhs;
  Bounds bounds;
  /// The order of creation, which keeps the output deterministic.
  unsigned number;
  AtomTable *table;
};

struct IndexHash {
  size_t operator()(const Index &index) const { return hash_value(index); }
};

/// Owns atoms. Indices of different tables do not mix.
class AtomTable {
public:
  AtomTable() = default;
  AtomTable(const AtomTable &) = delete;

  const Atom &addSymbol(mlir::Value value, Bounds bounds);
  const Atom &addLoop(mlir::Value value, const Index &extent);
  const Atom &getCompound(Atom::Kind kind, const Index &lhs, const Index &rhs);

private:
  Atom &add(Atom atom);

  std::deque<Atom> atoms;
  /// By left operand.
  std::unordered_multimap<Index, const Atom *, IndexHash> compounds;
};

} // namespace firn

#endif
