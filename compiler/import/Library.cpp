// Gives schemas to the ops that the importer itself turns into regions and
// calls.

#include "compiler/import/Library.h"

#include "compiler/import/Types.h"
#include "dialects/tf/DType.h"

#include "llvm/Support/StringSaver.h"

using namespace llvm;

namespace firn::importer {

static constexpr struct {
  StringLiteral op, alias;
  Role role;
  StringLiteral signature;
} structuralOps[] = {
    {"Switch", "RefSwitch", Role::Switch,
     "T, bool -> output_false:T, output_true:T"},
    {"_SwitchN", "", Role::SwitchN, "T, int32 -> num_outs*T"},
    {"Merge", "RefMerge", Role::Merge, "N*T -> output:T, value_index:int32"},
    {"Enter", "RefEnter", Role::Enter, "T -> T"},
    {"Exit", "RefExit", Role::Exit, "T -> T"},
    {"NextIteration", "RefNextIteration", Role::NextIteration, "T -> T"},
    {"LoopCond", "", Role::LoopCond, "bool -> bool"},
    {"ControlTrigger", "", Role::ControlTrigger, "->"},
    {"PartitionedCall", "StatefulPartitionedCall", Role::Call, "Tin -> Tout"},
    {"SymbolicGradient", "", Role::Gradient, "Tin -> Tout"},
    {"If", "StatelessIf", Role::If, "Tcond, Tin -> Tout"},
    {"Case", "StatelessCase", Role::Case, "int32, Tin -> Tout"},
    {"While", "StatelessWhile", Role::While, "T -> T"},
};

static bool isVariableOp(StringRef op) {
  return op.contains("Variable") || op == "VarHandleOp" ||
         op.starts_with("Assign") || op.starts_with("Apply") ||
         op.contains("Resource") || op.contains("MutexLock");
}

bool isStateful(StringRef op, const tf::Schema *schema) {
  auto isFamily = [&](StringRef prefix) { return op.starts_with(prefix); };
  return (schema && schema->continuesStream()) || isVariableOp(op) ||
         op.contains("PyFunc") ||
         any_of(std::array{"CheckNumerics", "IteratorGetNext", "LookupTable",
                           "Print", "Queue", "Random", "Rng", "Stack",
                           "Stateful", "TensorArray"},
                isFamily) ||
         is_contained(
             {"Assert", "Case", "If", "MakeIterator", "ReduceDataset", "While"},
             op);
}

template <typename Arguments>
static SmallVector<tf::Schema::Argument>
convertArguments(const Arguments &arguments, mlir::MLIRContext *context,
                 StringSaver saver) {
  SmallVector<tf::Schema::Argument> converted;
  for (const proto::Function::Argument &argument : arguments) {
    StringRef type = argument.type_attr().empty() ? argument.type_list_attr()
                                                  : argument.type_attr();
    if (type.empty()) {
      auto dtype = expectedToOptional(convertDType(context, argument.type()));
      type = dtype ? saver.save(tf::getDTypeName(*dtype))
                   : StringRef(proto::DataType_Name(argument.type()));
    }
    converted.push_back({argument.name(), argument.number_attr(), type});
  }
  return converted;
}

Library::Library(const proto::Library &def, tf::TFDialect &dialect)
    : dialect(dialect) {
  for (auto [op, alias, role, signature] : structuralOps)
    for (StringRef name : {op, alias})
      if (!name.empty())
        definitions.try_emplace(name, Definition{role, tf::Schema(signature)});

  for (const proto::Function &function : def.function()) {
    const proto::Function::Signature &signature = function.signature();
    // TensorFlow lets no function take an op's name.
    if (dialect.getSchema(signature.name()))
      continue;
    tf::Schema schema(
        convertArguments(signature.input_arg(), getContext(), text),
        convertArguments(signature.output_arg(), getContext(), text));
    definitions.try_emplace(signature.name(),
                            Definition{Role::Function, schema, &function});
  }
  for (const proto::Library::Gradient &gradient : def.gradient())
    gradients[gradient.function_name()] = gradient.gradient_func();
}

const tf::Schema *Library::getSchema(StringRef op) const {
  auto found = definitions.find(op);
  return found == definitions.end() ? dialect.getSchema(op)
                                    : &found->second.schema;
}

Role Library::getRole(StringRef op) const {
  auto found = definitions.find(op);
  return found == definitions.end() ? Role::Plain : found->second.role;
}

const proto::Function *Library::lookup(StringRef name) const {
  auto found = definitions.find(name);
  return found == definitions.end() ? nullptr : found->second.function;
}

} // namespace firn::importer
