// Edits nodes in place, so that the fields which firn does not know survive.

#include "compiler/import/strip/NodeWriter.h"

using namespace llvm;

namespace firn::importer {

proto::AttrValue &editAttr(Attrs &attrs, StringRef name) {
  for (proto::Attr &attr : reverse(attrs))
    if (attr.key() == name)
      return *attr.mutable_value();
  proto::Attr &attr = *attrs.Add();
  attr.set_key(name.str());
  return *attr.mutable_value();
}

void setShape(proto::Shape &shape, const std::optional<Sizes> &sizes) {
  shape.Clear();
  shape.set_unknown_rank(!sizes);
  for (int64_t size : sizes.value_or(Sizes()))
    shape.add_dim()->set_size(size);
}

void replaceOp(Node &node, StringRef op) {
  node.set_op(op.str());
  node.clear_attr();
}

proto::Tensor &makeConst(Node &node, proto::DataType dtype, Sizes sizes) {
  replaceOp(node, "Const");
  for (std::string &input : *node.mutable_input())
    if (!StringRef(input).starts_with("^"))
      input = "^" + input.substr(0, input.find(':'));
  editAttr(node, "dtype").set_type(dtype);
  proto::Tensor &tensor = *editAttr(node, "value").mutable_tensor();
  tensor.set_dtype(dtype);
  setShape(*tensor.mutable_tensor_shape(), std::move(sizes));
  return tensor;
}

void makeConst(Node &node, const SavedValue &value) {
  proto::Tensor &tensor =
      makeConst(node, static_cast<proto::DataType>(value.dtype),
                Sizes(value.shape.begin(), value.shape.end()));
  for (StringRef text : value.strings)
    tensor.add_string_val(text.str());
  if (value.dtype != proto::DT_STRING)
    tensor.mutable_tensor_content()->assign(value.bytes.begin(),
                                            value.bytes.end());
}

NodeWriter::NodeWriter(Nodes &nodes) : nodes(nodes) {
  for (const Node &node : nodes)
    claim(node.name());
}

void NodeWriter::claim(StringRef name) {
  while (taken.insert(name).second && name.contains('/'))
    name = name.rsplit('/').first;
}

std::string NodeWriter::getFreeName(const Twine &name) const {
  std::string free = name.str();
  for (unsigned number = 1; taken.contains(free); ++number)
    free = (name + "_" + Twine(number)).str();
  return free;
}

Node &NodeWriter::add(const Twine &name, StringRef op,
                      ArrayRef<std::string> inputs) {
  Node &node = *nodes.Add();
  node.set_name(getFreeName(name));
  claim(node.name());
  node.set_op(op.str());
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
  return node;
}

} // namespace firn::importer
