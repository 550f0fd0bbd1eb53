// Builds private functions, and the calls of them.

#include "passes/lower/control/Specializations.h"

using namespace mlir;
using namespace firn;

/// Beyond this many copies of a function, constants are passed as arguments.
/// Otherwise a tree of calls with different constants would be expanded.
static constexpr unsigned maxCopiesForConstants = 8;

static TensorBuilder &builder() { return TensorBuilder::get(); }

/// Numbers that `keeps` does not accept are passed.
static Signature getSignature(ArrayRef<Tensor> tensors,
                              function_ref<bool(const Index &, bool)> keeps) {
  Signature signature;
  Groups<Index> groups;
  for (const Tensor &x : tensors) {
    Form &form = signature.forms.emplace_back();
    form.type = x.getType();
    bool isSpread = isScalarLike(x);
    if (isSpread)
      form.spread = x.getShape();
    for (const std::optional<Index> &number : getNumbers(x, isSpread))
      if (number && keeps(*number, isSpread))
        form.numbers.push_back({number});
      else
        form.numbers.push_back({{}, isSpread ? 0 : groups.get(*number)});
  }
  return signature;
}

static std::string getKey(func::FuncOp callee, const Signature &signature,
                          ArrayRef<int64_t> resources) {
  std::string key = callee.getName().str();
  llvm::raw_string_ostream out(key);
  for (int64_t number : resources)
    out << ";#" << number;
  for (const Form &form : signature.forms) {
    out << ';' << form.type << (form.spread ? describe(*form.spread) : "");
    for (const Form::Number &number : form.numbers)
      if (number.known)
        out << ',' << *number.known->getConstant();
      else
        out << '?' << number.group;
  }
  return key;
}

static Index::Substitution matchSizes(ArrayRef<Tensor> parameters,
                                      ArrayRef<Tensor> arguments) {
  Index::Substitution sizes;
  for (auto [parameter, argument] : llvm::zip(parameters, arguments))
    for (auto [size, actual] :
         llvm::zip(parameter.getShape(), argument.getShape()))
      if (const Atom *atom = size.getAtom())
        sizes[atom] = actual;
  return sizes;
}

Specializations::Specialization
Specializations::build(func::FuncOp callee, const Signature &signature,
                       Body body) {
  SmallVector<Type> types = signature.getTypes();
  Specialization result;
  result.function = func::FuncOp::create(callee.getLoc(), callee.getName(),
                                         builder().getFunctionType(types, {}));
  result.function.setPrivate();
  symbols.insert(result.function);
  functions.push_back(result.function);

  Block &block = *result.function.addEntryBlock();
  SmallVector<Value> returned;
  result.returns = builder().enter(block, [&] {
    result.parameters = signature.receive(block.getArguments());
    Tensors results = body(result.parameters);
    if (builder().failed())
      return;
    Index::Substitution sizes =
        matchSizes(result.parameters, result.parameters);
    result.results = getSignature(results, [&](const Index &number, bool) {
      return !number.anyAtom([&](const Atom &atom) {
        return atom.isLeaf() && !sizes.contains(&atom);
      });
    });
    returned = result.results.send(results);
  });
  builder().enter(block, [&] { func::ReturnOp::create(builder(), returned); });
  result.function.setType(
      builder().getFunctionType(types, ValueRange(returned).getTypes()));
  return result;
}

Tensors Specializations::call(func::FuncOp callee, ArrayRef<Tensor> arguments,
                              ArrayRef<int64_t> resources, Body body) {
  auto getParameters = [&](bool keepsElements) {
    return getSignature(arguments, [&](const Index &number, bool isElement) {
      return number.getConstant() && (keepsElements || !isElement);
    });
  };
  Signature signature = getParameters(true);
  if (!known.contains(getKey(callee, signature, resources)) &&
      counts[callee]++ >= maxCopiesForConstants)
    signature = getParameters(false);
  std::string key = getKey(callee, signature, resources);
  Location location = builder().getLoc();
  if (!known.contains(key))
    known.emplace(key, build(callee, signature, body));
  if (builder().failed())
    return {};

  const Specialization &target = known.at(key);
  builder().setLoc(location);
  auto op = func::CallOp::create(builder(), target.function,
                                 signature.send(arguments));
  if (!target.returns)
    builder().failAfter(op);
  Index::Substitution sizes = matchSizes(target.parameters, arguments);
  Signature results = target.results;
  for (Form &form : results.forms)
    for (Form::Number &number : form.numbers)
      if (number.known)
        number.known = number.known->substitute(sizes);
  return results.receive(op.getResults());
}
