// Builds a private function for each use of a dataset's function.

#include "passes/lower/data/Callbacks.h"

#include "dialects/firn/StateOps.h"
#include "dialects/tf/Closures.h"
#include "dialects/tf/DType.h"
#include "passes/lower/Strings.h"
#include "passes/lower/control/BlockLowering.h"
#include "passes/lower/objects/SharedResource.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace firn;

static TensorBuilder &builder() { return TensorBuilder::get(); }

NodeFunction::NodeFunction(Node &node, StringRef attribute)
    : site(node.getOperation()) {
  node.ignore(attribute);
  for (const tf::Closure &closure : tf::getClosures(site)) {
    if (closure.attribute != attribute)
      continue;
    callee = BlockLowering::get().lookUp(closure.callee);
    for (OpOperand *use : closure.captured)
      captured.push_back(node.input(use->getOperandNumber()));
  }
  if (!callee)
    refuse("the attribute '" + attribute + "' must name a function");
}

static std::string describeDTypes(TypeRange types) {
  auto getName = [](Type type) {
    return tf::getDTypeName(getElementTypeOrSelf(type));
  };
  return "(" + llvm::join(llvm::map_to_vector(types, getName), ", ") + ")";
}

Tensors NodeFunction::call(ArrayRef<Tensor> arguments,
                           ArrayRef<Tensor> captures) const {
  if (builder().failed())
    return {};
  SmallVector<Value> values;
  for (const Tensor &x : llvm::concat<const Tensor>(arguments, captures))
    values.push_back(x.getValue());
  func::FuncOp function = callee;
  std::string given = describeDTypes(ValueRange(values).getTypes());
  std::string taken = describeDTypes(function.getArgumentTypes());
  if (given == taken)
    return BlockLowering::get().inlineCall(function, values, site);
  refuse("passes " + given + " to its function, which takes " + taken);
  return {};
}

//===----------------------------------------------------------------------===//
// Captures
//===----------------------------------------------------------------------===//

/// A dataset is held whole, which keeps it alive.
static Tensors getLeaves(const Tensor &x) {
  return Objects::get().find<Dataset>(x) ? Tensors{x} : getParts(x);
}

static bool isConstant(const Tensor &x) {
  Operation *source = skipReshapes(x.getValue()).getDefiningOp();
  return x.getCount().getConstant() &&
         (isa_and_present<ConstantOp>(source) || getConstantStrings(x, 0));
}

static Tensor copyConstant(const Tensor &x) {
  if (auto op = skipReshapes(x.getValue()).getDefiningOp<ConstantOp>())
    return reshape(Tensor(ConstantOp::create(builder(), op.getValue())),
                   x.getShape());
  SmallVector<std::string> strings =
      *getConstantStrings(x, *x.getCount().getConstant());
  return stringConstant(DenseStringElementsAttr::get(
      SizedType(x.getShape(), x.getType()).type,
      SmallVector<StringRef>(strings.begin(), strings.end())));
}

Captures::Captures(ArrayRef<Tensor> values) : values(values) {
  for (const Tensor &value : values) {
    if (Objects::get().find<Resource>(value))
      refuse("the function of a dataset cannot capture a TensorArray or a "
             "stack");
    llvm::copy_if(getLeaves(value), std::back_inserter(held),
                  std::not_fn(isConstant));
  }
}

Tensors Captures::rebuild(ArrayRef<Tensor> received) const {
  Tensors inside;
  for (const Tensor &value : values) {
    Tensors leaves = getLeaves(value);
    for (Tensor &leaf : leaves)
      leaf = isConstant(leaf) ? copyConstant(leaf) : received.consume_front();
    ArrayRef<Tensor> rest = leaves;
    inside.push_back(Objects::get().find<Dataset>(value)
                         ? leaves[0]
                         : withParts(value, rest));
  }
  return inside;
}

//===----------------------------------------------------------------------===//
// Callbacks
//===----------------------------------------------------------------------===//

/// The first parameter is the address of the record for the results.
static Signature getSignature(const ElementType &columns) {
  Form word{.type = dtype::int64(), .spread = Shape(), .numbers = {{}}};
  Signature signature{{word}};
  unsigned group = 0;
  for (const Component &column : columns) {
    Form form{.type = getColumnType(column)};
    for (int64_t size : column.shape)
      form.numbers.push_back(size < 0 ? Form::Number{{}, group++}
                                      : Form::Number{Index(size)});
    signature.forms.push_back(column.kind == Component::Nested ? word : form);
  }
  return signature;
}

Callback Captures::buildCallback(const ElementType &parameters,
                                 Body body) const {
  ElementType kept = getElementType(held), all = parameters, results;
  llvm::append_range(all, kept);
  // Sizes that a dataset has multiplied must be fit for a tensor.
  for (const Component &column : all)
    checkShape(llvm::map_to_vector(
        column.shape, [](int64_t size) { return Index(size < 0 ? 1 : size); }));
  if (builder().failed())
    return {0, uninitialized({}, dtype::int64()), {}};

  Signature signature = getSignature(all);
  auto fill = [&](ValueRange words) {
    Tensors columns = signature.receive(words), given;
    for (auto [component, column] : llvm::zip(all, llvm::drop_begin(columns)))
      given.push_back(fromColumn(component, column));
    Tensors values =
        body(ArrayRef(given).take_front(parameters.size()),
             rebuild(ArrayRef(given).drop_front(parameters.size())));
    results = getElementType(values);
    if (!builder().failed())
      putValues(columns[0](), values);
  };
  auto [function, returns] =
      BlockLowering::get().addCallback(signature.getTypes(), fill);
  auto address = CallbackOp::create(builder(), function.getSymName());
  if (!returns && builder().isInRegion())
    require(false, "its function fails whatever the inputs are");
  else if (!returns)
    builder().failAfter(address);
  return {Scalar(address.getResult(), dtype::int64()),
          makeSpecs({parameters, kept, results}), results};
}

static ElementType addBody(Recipe &recipe, const ElementType &parameters,
                           const Captures &captures, Captures::Body body) {
  Callback callback = captures.buildCallback(parameters, body);
  recipe.held.append(captures.getHeld());
  callback.addTo(recipe);
  return callback.results;
}

ElementType firn::addCallback(Recipe &recipe, const NodeFunction &function,
                              const ElementType &parameters) {
  return addBody(recipe, parameters, Captures(function.captured),
                 [&](ArrayRef<Tensor> arguments, ArrayRef<Tensor> captured) {
                   return function.call(arguments, captured);
                 });
}

Tensor firn::mapDataset(const Tensor &input, ArrayRef<Tensor> captured,
                        Captures::Body body) {
  Recipe recipe{"map", {}, {input}};
  recipe.type =
      addBody(recipe, getDataset(input).type, Captures(captured), body);
  recipe.arguments.push_back(asBool(true));
  return makeDataset(recipe);
}

ElementType firn::getInnerType(const ElementType &results) {
  if (results.size() == 1 && results[0].kind == Component::Nested)
    return results[0].elements;
  refuse("its function must return one dataset");
  return {};
}

void firn::checkScalarResult(const ElementType &results, DType type) {
  if (results != ElementType{{Component::Plain, type, {}, {}}})
    refuse("its function must return one scalar of " + tf::getDTypeName(type));
}
