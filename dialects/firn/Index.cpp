// Canonical polynomials, their bounds, and the simplification of divisions.

#include "dialects/firn/Index.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace firn;
using llvm::ArrayRef;
using llvm::SmallVector;
using Term = Index::Term;

static constexpr Bounds unbounded;

//===----------------------------------------------------------------------===//
// Polynomials
//===----------------------------------------------------------------------===//

/// Coefficients wrap, as the generated code does.
static int64_t wrappingAdd(uint64_t a, uint64_t b) { return int64_t(a + b); }
static int64_t wrappingMul(uint64_t a, uint64_t b) { return int64_t(a * b); }

static bool isNewer(const Atom *a, const Atom *b) {
  return a->number > b->number;
}

/// A graded order, so that long division ends.
static bool precedes(const Term &a, const Term &b) {
  if (a.factors.size() != b.factors.size())
    return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, isNewer);
}

Index::Index(ArrayRef<Term> summands) {
  SmallVector<Term> sorted(summands);
  llvm::sort(sorted, precedes);
  for (Term &term : sorted) {
    if (!terms.empty() && terms.back().factors == term.factors)
      terms.back().coefficient =
          wrappingAdd(terms.back().coefficient, term.coefficient);
    else
      terms.push_back(std::move(term));
  }
  llvm::erase_if(terms, [](const Term &term) { return !term.coefficient; });
}

int64_t Index::getConstantTerm() const {
  bool present = !terms.empty() && terms.back().factors.empty();
  return present ? terms.back().coefficient : 0;
}

std::optional<int64_t> Index::getConstant() const {
  if (terms.empty() || terms.front().factors.empty())
    return getConstantTerm();
  return std::nullopt;
}

const Atom *Index::getAtom() const {
  bool isAtom = terms.size() == 1 && terms[0].coefficient == 1 &&
                terms[0].factors.size() == 1;
  return isAtom ? terms[0].factors[0] : nullptr;
}

namespace firn {
llvm::hash_code hash_value(const Index &index) {
  llvm::hash_code hash(0);
  for (const Term &term : index.terms)
    hash = llvm::hash_combine(hash, term.coefficient,
                              llvm::hash_combine_range(term.factors));
  return hash;
}
} // namespace firn

Index firn::operator+(const Index &lhs, const Index &rhs) {
  SmallVector<Term> terms(lhs.getTerms());
  llvm::append_range(terms, rhs.getTerms());
  return Index(terms);
}

Index firn::operator*(const Index &lhs, const Index &rhs) {
  SmallVector<Term> terms;
  for (const Term &a : lhs.getTerms())
    for (const Term &b : rhs.getTerms()) {
      Term &term = terms.emplace_back();
      term.coefficient = wrappingMul(a.coefficient, b.coefficient);
      std::ranges::merge(a.factors, b.factors, std::back_inserter(term.factors),
                         isNewer);
    }
  return Index(terms);
}

Index firn::operator-(const Index &index) { return index * -1; }
Index firn::operator-(const Index &lhs, const Index &rhs) { return lhs + -rhs; }

bool Index::anyAtom(llvm::function_ref<bool(const Atom &)> test) const {
  for (const Term &term : terms)
    for (const Atom *atom : term.factors)
      if (test(*atom) || (!atom->isLeaf() &&
                          (atom->lhs.anyAtom(test) || atom->rhs.anyAtom(test))))
        return true;
  return false;
}

void Index::forEachAtom(llvm::function_ref<void(const Atom &)> visit) const {
  anyAtom([&](const Atom &atom) {
    visit(atom);
    return false;
  });
}

bool Index::dependsOn(const Atom &atom) const {
  return anyAtom([&](const Atom &other) { return &other == &atom; });
}

std::optional<Index> Index::getStride(const Atom &atom) const {
  SmallVector<Term> stride;
  for (Term term : terms) {
    auto *found = llvm::find(term.factors, &atom);
    bool linear = found != term.factors.end();
    if (linear)
      term.factors.erase(found);
    if (Index(term).dependsOn(atom))
      return std::nullopt;
    if (linear)
      stride.push_back(term);
  }
  return Index(stride);
}

static Index substituteAtom(const Atom &atom,
                            const Index::Substitution &values) {
  if (auto found = values.find(&atom); found != values.end())
    return found->second;
  if (atom.isLeaf())
    return Index(atom);
  Index lhs = atom.lhs.substitute(values), rhs = atom.rhs.substitute(values);
  if (atom.kind == Atom::FloorDiv)
    return floorDiv(lhs, rhs);
  return atom.kind == Atom::Min ? min(lhs, rhs) : max(lhs, rhs);
}

Index Index::substitute(const Substitution &values) const {
  SmallVector<Term> sum;
  for (const Term &term : terms) {
    Index summand = term.coefficient;
    for (const Atom *atom : term.factors)
      summand *= substituteAtom(*atom, values);
    llvm::append_range(sum, summand.terms);
  }
  return Index(sum);
}

//===----------------------------------------------------------------------===//
// Bounds
//===----------------------------------------------------------------------===//

static bool isInfinite(int64_t bound) {
  return bound == unbounded.min || bound == unbounded.max;
}

static int64_t addBounds(int64_t a, int64_t b, int64_t infinity) {
  int64_t sum;
  if (isInfinite(a) || isInfinite(b) || llvm::AddOverflow(a, b, sum))
    return infinity;
  return sum;
}

static Bounds multiplyBounds(Bounds a, Bounds b) {
  auto multiply = [](int64_t x, int64_t y) -> int64_t {
    int64_t result;
    if (x == 0 || y == 0)
      return 0;
    if (isInfinite(x) || isInfinite(y) || llvm::MulOverflow(x, y, result))
      return (x < 0) == (y < 0) ? unbounded.max : unbounded.min;
    return result;
  };
  auto [low, high] =
      std::minmax({multiply(a.min, b.min), multiply(a.min, b.max),
                   multiply(a.max, b.min), multiply(a.max, b.max)});
  return {low, high};
}

Bounds Index::getBounds() const {
  if (std::optional<int64_t> constant = getConstant())
    return {*constant, *constant};
  Bounds sum{0, 0};
  for (const Term &term : terms) {
    Bounds bounds{term.coefficient, term.coefficient};
    for (const Atom *atom : term.factors)
      bounds = multiplyBounds(bounds, atom->bounds);
    sum = {addBounds(sum.min, bounds.min, unbounded.min),
           addBounds(sum.max, bounds.max, unbounded.max)};
  }
  return sum;
}

bool Index::isNonNegative() const {
  if (getBounds().min >= 0)
    return true;
  // Constant bounds cannot tell that `n - 1 - i` is not negative for `i < n`,
  // so move a loop to the end where the value is least.
  for (const Term &term : terms)
    for (const Atom *atom : term.factors) {
      if (atom->kind != Atom::Loop)
        continue;
      std::optional<Index> stride = getStride(*atom);
      if (stride && stride->getBounds().max <= 0)
        return substitute({{atom, atom->getExtent() - 1}}).isNonNegative();
    }
  return false;
}

//===----------------------------------------------------------------------===//
// Atoms
//===----------------------------------------------------------------------===//

Atom &AtomTable::add(Atom atom) {
  atom.number = atoms.size();
  atom.table = this;
  return atoms.emplace_back(std::move(atom));
}

const Atom &AtomTable::addSymbol(mlir::Value value, Bounds bounds) {
  return add({.kind = Atom::Symbol, .value = value, .bounds = bounds});
}

const Atom &AtomTable::addLoop(mlir::Value value, const Index &extent) {
  int64_t last = addBounds(extent.getBounds().max, -1, unbounded.max);
  return add({.kind = Atom::Loop,
              .value = value,
              .lhs = extent,
              .bounds = {0, std::max<int64_t>(last, 0)}});
}

static Bounds getCompoundBounds(Atom::Kind kind, Bounds a, Bounds b) {
  if (kind == Atom::Min)
    return {std::min(a.min, b.min), std::min(a.max, b.max)};
  if (kind == Atom::Max)
    return {std::max(a.min, b.min), std::max(a.max, b.max)};
  auto divide = [](int64_t bound, int64_t divisor) {
    return isInfinite(bound)
               ? bound
               : llvm::divideFloorSigned(bound, std::max<int64_t>(divisor, 1));
  };
  return {std::min(divide(a.min, b.min), divide(a.min, b.max)),
          std::max(divide(a.max, b.min), divide(a.max, b.max))};
}

const Atom &AtomTable::getCompound(Atom::Kind kind, const Index &lhs,
                                   const Index &rhs) {
  auto [begin, end] = compounds.equal_range(lhs);
  for (const auto &[key, atom] : llvm::make_range(begin, end))
    if (atom->kind == kind && atom->rhs == rhs)
      return *atom;
  Bounds bounds = getCompoundBounds(kind, lhs.getBounds(), rhs.getBounds());
  Atom &atom = add({.kind = kind, .lhs = lhs, .rhs = rhs, .bounds = bounds});
  compounds.emplace(lhs, &atom);
  return atom;
}

/// At least one operand is not constant.
static Index makeCompound(Atom::Kind kind, const Index &lhs, const Index &rhs) {
  const Index &variable = lhs.getConstant() ? rhs : lhs;
  AtomTable *table = variable.getTerms()[0].factors[0]->table;
  return Index(table->getCompound(kind, lhs, rhs));
}

static bool isAtMost(const Index &lhs, const Index &rhs) {
  return lhs.getBounds().max <= rhs.getBounds().min ||
         (!(lhs.getConstant() && rhs.getConstant()) &&
          (rhs - lhs).isNonNegative());
}

static Index makeExtreme(Atom::Kind kind, const Index &a, const Index &b) {
  if (isAtMost(a, b))
    return kind == Atom::Min ? a : b;
  if (isAtMost(b, a))
    return kind == Atom::Min ? b : a;
  bool swap = a.getConstant().has_value();
  return makeCompound(kind, swap ? b : a, swap ? a : b);
}

Index firn::min(const Index &lhs, const Index &rhs) {
  return makeExtreme(Atom::Min, lhs, rhs);
}

Index firn::max(const Index &lhs, const Index &rhs) {
  return makeExtreme(Atom::Max, lhs, rhs);
}

//===----------------------------------------------------------------------===//
// Division
//===----------------------------------------------------------------------===//

namespace {
struct Division {
  Index quotient, remainder;
};
} // namespace

static std::optional<Term> divideExactly(const Term &term, const Term &by) {
  if (by.coefficient <= 0 || term.coefficient % by.coefficient ||
      !std::ranges::includes(term.factors, by.factors, isNewer))
    return std::nullopt;
  Term quotient{term.coefficient / by.coefficient, {}};
  std::ranges::set_difference(term.factors, by.factors,
                              std::back_inserter(quotient.factors), isNewer);
  return quotient;
}

/// Long division. By a constant, the remainder's constant term is in range.
static Division divide(const Index &dividend, const Index &divisor) {
  Division result{0, dividend};
  auto take = [&](const Index &part) {
    result = {result.quotient + part, result.remainder - part * divisor};
  };
  for (size_t next = 0; next < result.remainder.getTerms().size();) {
    if (std::optional<Term> part = divideExactly(
            result.remainder.getTerms()[next], divisor.getTerms()[0]))
      take(Index(*part));
    else
      ++next;
  }
  if (std::optional<int64_t> constant = divisor.getConstant())
    take(
        llvm::divideFloorSigned(result.remainder.getConstantTerm(), *constant));
  return result;
}

static bool isBelow(const Index &index, const Index &limit) {
  return index == 0 ||
         (index.isNonNegative() && (limit - 1 - index).isNonNegative());
}

/// Divides a polynomial of which no term is a multiple of the divisor.
static Index divideRemainder(const Index &rest, int64_t divisor) {
  Bounds bounds =
      getCompoundBounds(Atom::FloorDiv, rest.getBounds(), {divisor, divisor});
  if (bounds.min == bounds.max)
    return bounds.min;

  // (g * a + b) / (g * c) is a / c where b < g.
  for (const Term &term : rest.getTerms()) {
    int64_t factor = std::gcd(term.coefficient % divisor, divisor);
    if (factor == 1)
      continue;
    Division inner = divide(rest, factor);
    if (isBelow(inner.remainder, factor))
      return floorDiv(inner.quotient, divisor / factor);
  }

  // (a / b + c) / d is (a + c * b) / (b * d).
  Index offset = rest.getConstantTerm();
  const Atom *atom = (rest - offset).getAtom();
  if (atom && atom->kind == Atom::FloorDiv && atom->rhs.getConstant() &&
      llvm::isInt<31>(*atom->rhs.getConstant()) && llvm::isInt<31>(divisor))
    return floorDiv(atom->lhs + offset * atom->rhs, atom->rhs * divisor);
  return makeCompound(Atom::FloorDiv, rest, divisor);
}

Index firn::floorDiv(const Index &dividend, const Index &divisor) {
  if (divisor.getBounds().max <= 1)
    return dividend;
  auto [quotient, remainder] = divide(dividend, divisor);
  if (isBelow(remainder, divisor))
    return quotient;
  if (std::optional<int64_t> constant = divisor.getConstant())
    return quotient + divideRemainder(remainder, *constant);
  return makeCompound(Atom::FloorDiv, dividend, divisor);
}

Index firn::ceilDiv(const Index &dividend, const Index &divisor) {
  return floorDiv(dividend + divisor - 1, divisor);
}

Index firn::floorMod(const Index &dividend, const Index &divisor) {
  return dividend - divisor * floorDiv(dividend, divisor);
}

//===----------------------------------------------------------------------===//
// Row-major layout
//===----------------------------------------------------------------------===//

Index firn::product(Indices factors) {
  Index result = 1;
  for (const Index &factor : factors)
    result *= factor;
  return result;
}

Index firn::linearize(Indices indices, Indices shape) {
  if (indices.size() == 1)
    return indices[0];
  Index offset = 0;
  for (auto [index, size] : llvm::zip_equal(indices, shape))
    offset = offset * size + index;
  return offset;
}

Shape firn::delinearize(Index offset, Indices shape) {
  Shape indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    // The offset is in range, so the outermost index needs no remainder.
    if (product(shape.take_front(axis)) == 1) {
      indices[axis] = shape[axis] == 1 ? Index(0) : offset;
      break;
    }
    Index outer = floorDiv(offset, shape[axis]);
    indices[axis] = offset - outer * shape[axis];
    offset = outer;
  }
  return indices;
}
