// The layout of an optional.

#include "passes/lower/objects/Optional.h"

#include "passes/lower/objects/Objects.h"

#include "llvm/ADT/SetOperations.h"

using namespace firn;

static Tensor fromBool(bool value) {
  return fromScalar(Scalar(value).as(dtype::boolean()));
}

Optional Optional::of(llvm::ArrayRef<Tensor> values) {
  std::string kind;
  llvm::raw_string_ostream out(kind);
  for (const Tensor &value : values) {
    out << value.getType() << ' ' << value.getRank() << ' ';
    // What the inner branches of two sides have saved must stay apart.
    if (Objects::get().find<Optional>(value))
      out << "side " << Objects::get().side;
    if (const List *list = Objects::get().find<List>(value))
      out << list->getType() << list->getRank().value_or(-1);
    out << ';';
  }
  return {{{kind, {fromBool(true), Tensors(values), {Objects::get().side}}}}};
}

Scalar Optional::hasValue() const {
  Scalar any = Scalar(false).as(dtype::boolean());
  for (const Content &content : llvm::make_second_range(contents))
    any = any | content.isPresent();
  return any;
}

bool Optional::widen(const Optional &other) {
  bool changed = false;
  for (const auto &[kind, like] : other.contents) {
    if (!contents.contains(kind)) {
      contents[kind] = {fromBool(false),
                        Tensors(like.values.size(), makeAbsent())};
      changed = true;
    }
    changed |= llvm::set_union(contents[kind].sides, like.sides);
    changed |= widenEach(contents[kind].values, like.values);
  }
  return changed;
}

void Optional::forEachPart(llvm::function_ref<void(Tensor &)> visit) {
  for (Content &content : llvm::make_second_range(contents)) {
    visit(content.isPresent);
    llvm::for_each(content.values, visit);
  }
}
