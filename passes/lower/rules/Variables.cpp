// Reading and assigning variables. A ref op gets here with the handle of its
// variable, so one rule serves both kinds.

#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/objects/Objects.h"
#include "passes/lower/objects/SharedResource.h"
#include "passes/lower/objects/Variable.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Gather.h"

namespace firn {

using Combiner = Scalar (*)(const Scalar &, const Scalar &);

static Tensor unresolvedRef(Node &node) {
  refuse("is a ref, which --resolve-refs must replace before lowering");
  return uninitialized({}, node.getOutputType());
}

static Tensor read(Node &node) {
  return Variable(node.input(0)).read(node.getOutputType());
}

static Tensors readSeveral(Node &node) {
  Tensors values;
  for (auto [number, handle] : llvm::enumerate(node.inputs()))
    if (number < node.getNumOutputs())
      values.push_back(Variable(handle).read(node.getOutputType(number)));
  return values;
}

static Tensor isInitialized(Node &node) {
  return fromScalar(Variable(node.input(0)).isInitialized());
}

/// An instance runs one call at a time, so there is nothing to lock.
static Variable getTarget(Node &node) {
  node.ignore({"use_locking"});
  return Variable(node.input(0));
}

static Tensors assign(Node &node, bool validatesByDefault) {
  Variable variable = getTarget(node);
  Tensor value = node.input(1);
  auto validate = [&] {
    checkSameShape(value.getShape(), variable.read().getShape(), "the value");
    return Tensors();
  };
  if (node.attr<bool>("validate_shape", validatesByDefault) &&
      variable.isResizable())
    branch(variable.isInitialized(), validate, [] { return Tensors(); });
  variable.assign(value);
  return giveRef(node);
}

static Tensor readNumbers(const Variable &variable, DType type) {
  if (isString(type) || isBool(type))
    refuse("needs a variable of numbers");
  return variable.read(type);
}

static Tensors accumulate(Node &node, Combiner combiner) {
  Variable variable = getTarget(node);
  Tensor step = node.input(1), old = readNumbers(variable, step.getType());
  checkSameShape(step.getShape(), old.getShape(), "the value");
  if (!TensorBuilder::get().failed())
    variable.assign(map(old.getShape(), [&](Indices at) {
      return combiner(old(at), step(at));
    }));
  return giveRef(node);
}

static Tensor countUpTo(Node &node) {
  Variable variable = getTarget(node);
  Tensor counter = expectIntegers(variable.read(node.getOutputType()), "it");
  checkSameShape(counter.getShape(), {}, "the variable");
  Scalar old = counter.at(0);
  int64_t limit = node.attr<int64_t>("limit");
  require(convert(old, dtype::int64()) < limit, "has reached its limit of {}",
          Index(limit));
  variable.assign(fromScalar(old + 1));
  return fromScalar(old);
}

static Tensors destroy(Node &node) {
  bool mustExist = !node.attr<bool>("ignore_lookup_error", true);
  if (Variable::isHandle(node.input(0))) {
    Variable variable(node.input(0));
    if (mustExist)
      variable.requireInitialized();
    variable.clear();
  } else if (SharedResource *resource = findSharedResource(node.input(0))) {
    callRuntime("firn_rt_destroy_object", {Scalar(resource->number)}, {});
  }
  return {};
}

static Tensor gather(Node &node) {
  node.ignore({"validate_indices"});
  Tensor table = Variable(node.input(0)).read(node.getOutputType());
  Tensor indices = node.input(1);
  int64_t batch = node.attr<int64_t>("batch_dims", 0);
  batch += batch < 0 ? indices.getRank() : 0;
  if (batch >= 0 && batch <= indices.getRank() && batch < table.getRank())
    return gatherAlong(table, indices, /*axis=*/batch, batch);
  refuse("cannot gather after " + llvm::Twine(batch) +
         " batch dimensions of a variable of shape " +
         describe(table.getShape()));
  return table;
}

/// Indices may repeat, so the updates are applied in order. Without `combiner`
/// they replace the rows.
static Tensors scatter(Node &node, Combiner combiner) {
  Variable variable = getTarget(node);
  Tensor indices = node.input(1), updates = node.input(2);
  Tensor old = combiner ? readNumbers(variable, updates.getType())
                        : variable.read(updates.getType());
  Index rows = old.getSize(0);
  if (TensorBuilder::get().failed())
    return {};
  Indices row = Indices(old.getShape()).drop_front();
  if (updates.getRank() > 0)
    checkSameShape(updates.getShape(), join({indices.getShape(), row}),
                   "the updates");
  CheckedIndices index(toVector(indices), rows);
  Shape extents = join({indices.getCount(), row});
  variable.assign(
      update(old, extents, /*ordered=*/0, [&](Indices at, Destination &out) {
        Shape place = replaceAt(at, 0, index(at[0]));
        Scalar x = updates.at(updates.getRank() ? linearize(at, extents) : 0);
        out.store(place, combiner ? combiner(out.current(place), x) : x);
      }));
  return giveRef(node);
}

/// Runs the rule of an op on tensors, with the variable's value for its handle.
static Tensors applyToValue(Node &node, llvm::StringRef op) {
  mlir::Operation *operation = node.getOperation();
  operation->setOperand(0, Variable(node.input(0)).read().getValue());
  node = Node(operation);
  const Rule &rule = RuleTable::get().getRules().at(op);
  if (isString(node.input(0).getType()) && !rule.takesStrings &&
      !rule.takesHandles)
    refuse("needs a variable of numbers");
  return TensorBuilder::get().failed() ? Tensors() : rule.lower(node);
}

/// The same, and assigns the result. The node's last input is the new elements.
static Tensors assignResultOf(Node &node, llvm::StringRef op) {
  Variable variable(node.input(0));
  variable.read(node.inputs().back().getType());
  Tensors results = applyToValue(node, op);
  node.ignore({"use_locking"});
  if (!TensorBuilder::get().failed())
    variable.assign(results[0]);
  return giveRef(node);
}

void addVariablesRules(RuleTable &rules) {
  auto add = [&](llvm::StringRef op, llvm::StringRef signature,
                 auto lower) -> Rule & {
    return rules.add(op, signature, lower).withHandles();
  };
  auto nothing = [](Node &) { return Tensors(); };

  for (const char *op : {"TemporaryVariable", "Variable", "VariableV2"})
    add(op, "-> dtype", unresolvedRef);
  for (const char *op : {"DebugGradientRefIdentity", "RefIdentity"})
    add(op, "T -> T", [](Node &node) { return node.input(0); });
  add("DestroyTemporaryVariable", "T -> T", [](Node &node) {
    node.ignore({"var_name"});
    return node.input(0);
  });
  add("VarHandleOp", "-> resource", makeVariableHandle)
      .limit("A variable keeps its rank, and the sizes that it declares unless "
             "an Assign has validate_shape=False.");
  add("DestroyResourceOp", "&resource ->", destroy);
  add("DisableCopyOnRead", "resource ->", nothing);
  add("VarIsInitializedOp", "resource -> bool", isInitialized);
  add("IsVariableInitialized", "?dtype -> bool", isInitialized);

  add("ReadVariableOp", "resource -> dtype", read);
  add("_ReadVariablesOp", "N*resource -> dtypes", readSeveral);
  add("VariableShape", "resource -> out_type=int32",
      [](Node &node) { return applyToValue(node, "Shape"); });
  add("ResourceGather", "resource, Tindices -> dtype", gather);
  add("ResourceGatherNd", "resource, Tindices -> dtype",
      [](Node &node) { return applyToValue(node, "GatherNd"); });

  add("Assign", "&T, T -> &T", [](Node &node) { return assign(node, true); });
  add("AssignVariableOp", "&resource, dtype ->",
      [](Node &node) { return assign(node, false); });
  auto plus = [](Node &node) { return accumulate(node, operator+); };
  auto minus = [](Node &node) { return accumulate(node, operator-); };
  add("AssignAdd", "&T, T -> &T", plus);
  add("AssignSub", "&T, T -> &T", minus);
  add("AssignAddVariableOp", "&resource, dtype ->", plus);
  add("AssignSubVariableOp", "&resource, dtype ->", minus);
  add("CountUpTo", "&T -> T", countUpTo);
  add("ResourceCountUpTo", "&resource -> T", countUpTo);

  // Each resource op is named after its ref op.
  auto addScatter = [&](llvm::StringRef op, Combiner combiner) {
    auto lower = [combiner](Node &node) { return scatter(node, combiner); };
    add(op, "&resource, Tindices, dtype ->", lower);
    add(op.drop_front(strlen("Resource")), "&T, Tindices, T -> &T", lower);
  };
  addScatter("ResourceScatterUpdate", nullptr);
  addScatter("ResourceScatterAdd", operator+);
  addScatter("ResourceScatterSub", operator-);
  addScatter("ResourceScatterMul", operator*);
  addScatter("ResourceScatterDiv", operator/);
  // An update of NaN changes nothing.
  addScatter("ResourceScatterMin", [](const Scalar &old, const Scalar &x) {
    return select(x < old, x, old);
  });
  addScatter("ResourceScatterMax", [](const Scalar &old, const Scalar &x) {
    return select(x > old, x, old);
  });

  auto addScatterNd = [&](llvm::StringRef op, llvm::StringRef onTensors) {
    auto lower = [=](Node &node) { return assignResultOf(node, onTensors); };
    add(op, "&resource, Tindices, T ->", lower);
    add(op.drop_front(strlen("Resource")), "&T, Tindices, T -> &T", lower);
  };
  addScatterNd("ResourceScatterNdUpdate", "TensorScatterUpdate");
  addScatterNd("ResourceScatterNdAdd", "TensorScatterAdd");
  addScatterNd("ResourceScatterNdSub", "TensorScatterSub");
  addScatterNd("ResourceScatterNdMin", "TensorScatterMin");
  addScatterNd("ResourceScatterNdMax", "TensorScatterMax");

  auto assignSlice = [](Node &node) {
    return assignResultOf(node, "TensorStridedSliceUpdate");
  };
  add("StridedSliceAssign", "&T, Index, Index, Index, T -> &T", assignSlice);
  add("ResourceStridedSliceAssign", "&resource, Index, Index, Index, T ->",
      assignSlice);

  add("MutexV2", "-> resource",
      [](Node &node) { return makeSharedHandle(node, "mutex"); });
  add("MutexLock", "resource -> variant", [](Node &) { return makeAbsent(); });
  add("ConsumeMutexLock", "variant ->", nothing);
}

} // namespace firn
