// Writes the nodes as tf.train.Saver would, whatever the old saver was like.

#include "compiler/import/strip/NewSaver.h"

#include <set>

using namespace llvm;

namespace firn::importer {

namespace {
struct SavedInput {
  const SavedPart &part;
  proto::DataType dtype;
  /// The tensor to save.
  std::string value;
};

class SaverWriter {
public:
  explicit SaverWriter(Nodes &nodes);

  proto::Variable addVariable(const Resource &variable);
  void addTable(const Resource &table);
  void finish(proto::Saver &saver);

private:
  Node &add(const Twine &name, StringRef op,
            ArrayRef<std::string> inputs = {}) {
    return writer.add(scope + "/" + name, op, inputs);
  }
  /// Returns the tensor that restores it.
  std::string addInput(const SavedInput &input);
  const Node &addSave();
  void list(Node &node, ArrayRef<const SavedInput *> listed);

  NodeWriter writer;
  std::string scope, filename;
  Node *restore = nullptr;
  std::vector<SavedInput> inputs;
  std::vector<std::string> restores;
};
} // namespace

SaverWriter::SaverWriter(Nodes &nodes)
    : writer(nodes), scope(writer.getFreeName("save")) {
  Node &text = add("filename", "Const");
  makeConst(text, proto::DT_STRING, {}).add_string_val("model");
  Node &path = add("Const", "PlaceholderWithDefault", text.name());
  editAttr(path, "dtype").set_type(proto::DT_STRING);
  editAttr(path, "shape").mutable_shape();
  filename = path.name();
}

std::string SaverWriter::addInput(const SavedInput &input) {
  if (!restore)
    restore = &add("RestoreV2", "RestoreV2", filename);
  inputs.push_back(input);
  return restore->name() + ":" + std::to_string(inputs.size() - 1);
}

proto::Variable SaverWriter::addVariable(const Resource &variable) {
  const std::string &name = variable.node->name();
  bool isRef = variable.node->op() != "VarHandleOp";
  StringRef dtypeAttribute = isRef ? "T" : "dtype";
  Node &read = add(name + "/read", isRef ? "Identity" : "ReadVariableOp", name);
  editAttr(read, dtypeAttribute).set_type(variable.dtype);
  std::string value =
      addInput({*variable.getSavedPart(), variable.dtype, read.name()});

  bool isStatic = variable.sizes && !is_contained(*variable.sizes, -1);
  if (variable.restore->isReshaped && isStatic) {
    Node &shape = add(name + "/shape", "Const");
    makeConst(shape, proto::DT_INT64, {std::ssize(*variable.sizes)})
        .mutable_int64_val()
        ->Add(variable.sizes->begin(), variable.sizes->end());
    Node &reshape = add(name + "/Reshape", "Reshape", {value, shape.name()});
    editAttr(reshape, "T").set_type(variable.dtype);
    editAttr(reshape, "Tshape").set_type(proto::DT_INT64);
    value = reshape.name();
  }
  Node &assign = add(name + "/Assign", isRef ? "Assign" : "AssignVariableOp",
                     {name, value});
  editAttr(assign, dtypeAttribute).set_type(variable.dtype);
  if (isRef)
    editAttr(assign, "validate_shape").set_b(isStatic);
  restores.push_back("^" + assign.name());

  proto::Variable def;
  def.set_variable_name(name + ":0");
  def.set_initializer_name(variable.initializer ? variable.initializer->name()
                                                : assign.name());
  def.set_snapshot_name(read.name() + ":0");
  def.set_is_resource(!isRef);
  return def;
}

void SaverWriter::addTable(const Resource &table) {
  const std::string &name = table.node->name();
  std::string version = StringRef(table.node->op()).ends_with("V2") ? "V2" : "";
  Node &read = add(name + "/export", "LookupTableExport" + version, name);
  Node &write = add(name + "/import", "LookupTableImport" + version, name);
  static constexpr struct {
    StringLiteral ofTable, ofExport, ofImport;
  } attributes[] = {{"key_dtype", "Tkeys", "Tin"},
                    {"value_dtype", "Tvalues", "Tout"}};
  for (auto [index, names] : enumerate(attributes)) {
    const proto::AttrValue *own = findAttr(*table.node, names.ofTable);
    proto::DataType dtype = own ? own->type() : proto::DT_INVALID;
    editAttr(read, names.ofExport).set_type(dtype);
    editAttr(write, names.ofImport).set_type(dtype);
    write.add_input(addInput({table.restore->parts[index], dtype,
                              read.name() + ":" + std::to_string(index)}));
  }
  restores.push_back("^" + write.name());
}

/// Gives SaveV2 or RestoreV2 its keys, slices and dtypes.
void SaverWriter::list(Node &node, ArrayRef<const SavedInput *> listed) {
  auto addList = [&](StringRef name) -> proto::Tensor & {
    Node &texts = writer.add(node.name() + "/" + name, "Const");
    node.add_input(texts.name());
    return makeConst(texts, proto::DT_STRING, {std::ssize(listed)});
  };
  proto::Tensor &keys = addList("tensor_names");
  proto::Tensor &slices = addList("shape_and_slices");
  for (const SavedInput *input : listed) {
    keys.add_string_val(input->part.key);
    slices.add_string_val(input->part.slice);
    editAttr(node, "dtypes").mutable_list()->add_type(input->dtype);
  }
}

/// Returns the node that saves.
const Node &SaverWriter::addSave() {
  auto listed = to_vector(make_pointer_range(inputs));
  list(*restore, listed);
  // Mirrored variables are restored from one tensor, which is saved once.
  std::set<std::pair<StringRef, StringRef>> seen;
  erase_if(listed, [&](const SavedInput *input) {
    return !seen.emplace(input->part.key, input->part.slice).second;
  });
  Node &save = add("SaveV2", "SaveV2", filename);
  list(save, listed);
  for (const SavedInput *input : listed)
    save.add_input(input->value);
  return save;
}

void SaverWriter::finish(proto::Saver &saver) {
  Node &saved = add("control_dependency", "Identity", filename);
  if (restore)
    saved.add_input("^" + addSave().name());
  editAttr(saved, "T").set_type(proto::DT_STRING);

  saver.set_filename_tensor_name(filename + ":0");
  saver.set_save_tensor_name(saved.name() + ":0");
  saver.set_restore_op_name(add("restore_all", "NoOp", restores).name());
  saver.set_sharded(false);
  saver.set_version(proto::Saver::V2);
}

std::vector<proto::Variable> addSaver(Nodes &nodes,
                                      ArrayRef<const Resource *> resources,
                                      proto::Saver &saver) {
  SaverWriter writer(nodes);
  std::vector<proto::Variable> variables;
  for (const Resource *resource : resources)
    if (resource->isVariable())
      variables.push_back(writer.addVariable(*resource));
    else
      writer.addTable(*resource);
  writer.finish(saver);
  return variables;
}

} // namespace firn::importer
