// The conditions under which parts of a graph run.

#ifndef FIRN_COMPILER_IMPORT_GUARDS_H
#define FIRN_COMPILER_IMPORT_GUARDS_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"

#include <deque>

namespace firn::importer {

struct Guard;
struct Vertex;

/// How deep branches, loops and calls may nest, all counted together. Whatever
/// walks regions or calls may therefore recurse.
inline constexpr unsigned maxNesting = 256;

/// One output of a vertex.
struct Port {
  /// Not a real output: whether a Merge had a live input.
  static constexpr unsigned liveness = ~0U;

  Vertex *vertex = nullptr;
  unsigned index = 0;

  bool operator==(const Port &) const = default;
};

/// A tensor that selects a branch.
struct Predicate {
  Port port;
  /// The number of branches of an index, or 0 for a bool, whose branch 1 is
  /// the true one.
  unsigned cases = 0;

  bool operator==(const Predicate &) const = default;
};

/// A predicate, as tested under one guard.
struct Fork {
  Guard *parent;
  Predicate predicate;
  llvm::SmallVector<Guard *, 2> branches;
};

/// A conjunction of branches taken: the path from the root of a tree. Every
/// tensor has one, and is dead unless it holds. Null is the one that never
/// does.
struct Guard {
  Guard *parent = nullptr;
  /// Null for the root, and for the header of a loop.
  Fork *fork = nullptr;
  unsigned branch = 0;
  unsigned depth = 0;
  /// The branch of the innermost loop's condition that this lies in, if any.
  /// That branch comes first below the header.
  Guard *phase = nullptr;
};

/// Owns guards, and makes equal paths the same object.
class GuardTree {
public:
  Guard *getRoot() { return &guards.front(); }

  /// Adds a loop. The parent of the result is the header, which holds in every
  /// iteration; branch 1 is the body and branch 0 the way out.
  Fork *addLoop(Guard *outside, Port condition);

  /// `guard`, and also that the predicate selects `branch`.
  Guard *narrow(Guard *guard, Predicate predicate, unsigned branch);
  /// Holds where both do.
  Guard *conjoin(Guard *a, Guard *b);

  /// The longest path that both start with. Neither may be null.
  static Guard *getCommonAncestor(Guard *a, Guard *b);
  /// Whether one of `parts` holds wherever their ancestor `whole` does.
  static bool cover(llvm::ArrayRef<Guard *> parts, Guard *whole);
  /// The guards from below `ancestor` down to `guard`.
  static llvm::SmallVector<Guard *> getPath(Guard *ancestor, Guard *guard);

private:
  Fork *getFork(Guard *parent, Predicate predicate);

  std::deque<Guard> guards{1};
  std::deque<Fork> forks;
  llvm::DenseMap<std::tuple<Guard *, Vertex *, unsigned, unsigned>, Fork *>
      forksByKey;
};

} // namespace firn::importer

#endif
