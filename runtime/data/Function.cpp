// Passes elements to compiled functions.

#include "runtime/data/Function.h"

#include "runtime/text/Arena.h"

namespace firn::rt::data {

static int64_t countWords(Spec spec) {
  int64_t count = spec.count;
  for (int64_t i = 0; i < spec.count; ++i)
    for (int64_t axis = 0; axis < spec[i].rank; ++axis)
      count += spec[i].shape[axis] < 0;
  return count;
}

static void writeWords(Spec spec, Element element, int64_t *words) {
  for (int64_t i = 0; i < spec.count; ++i) {
    *words++ = reinterpret_cast<intptr_t>(element[i].data);
    for (int64_t axis = 0; axis < spec[i].rank; ++axis)
      if (spec[i].shape[axis] < 0)
        *words++ = element[i].shape[axis];
  }
}

Function::Function(firn_instance *instance, const Callback &callback,
                   const Record *held, uint64_t place)
    : parameters(Spec::read(callback.specs)),
      code(__builtin_bit_cast(decltype(code), callback.address)), place(place),
      words(instance) {
  Spec captured = parameters.readNext();
  results = make<Record>(instance, instance, captured.readNext());
  int64_t passed = 1 + countWords(parameters);
  if (words.extend(passed + countWords(captured)) && captured.count)
    writeWords(captured, held->get() + held->spec.count - captured.count,
               &words[passed]);
}

Element Function::operator()(Element arguments) {
  firn_instance *instance = words.instance;
  words[0] = reinterpret_cast<intptr_t>(results.get());
  writeWords(parameters, arguments, words.begin() + 1);
  ByteArena mark = markBytes(instance);
  swapBytes(instance->streamPlace, place);
  code(instance, words.begin());
  swapBytes(instance->streamPlace, place);
  releaseBytes(instance, mark);
  return firn_rt_failed(instance) ? nullptr : results->get();
}

Ref<Cursor> Function::open(Element arguments, Scope scope) {
  Element made = (*this)(arguments);
  scope.isNested = true;
  return made ? static_cast<Dataset *>(made->data)->open(scope) : Ref<Cursor>();
}

} // namespace firn::rt::data
