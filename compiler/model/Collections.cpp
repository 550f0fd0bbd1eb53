// Looks in each place where some version of TensorFlow has kept these things.

#include "compiler/model/Collections.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace firn {

const proto::Collection::Items *findCollection(const Model &model,
                                               StringRef name) {
  // As in any protobuf map, the last value of a key holds.
  for (const proto::Collection &collection :
       reverse(model.meta.collection_def()))
    if (collection.key() == name)
      return &collection.value();
  return nullptr;
}

std::vector<proto::Variable> getCollectedVariables(const Model &model,
                                                   StringRef name) {
  std::vector<proto::Variable> variables;
  if (const auto *items = findCollection(model, name))
    for (const std::string &bytes : items->bytes_list().value())
      if (proto::Variable variable; variable.ParseFromString(bytes))
        variables.push_back(std::move(variable));
  return variables;
}

std::vector<std::string> getCollectedNames(const Model &model, StringRef name) {
  std::vector<std::string> names;
  if (const auto *items = findCollection(model, name))
    append_range(names, items->node_list().value());
  for (const proto::Variable &variable : getCollectedVariables(model, name))
    names.push_back(variable.variable_name());
  return names;
}

std::string getInitOp(const Model &model) {
  for (const proto::Signature &signature : model.meta.signature_def())
    if (signature.key() == "__saved_model_init_op")
      for (const proto::Port &port : signature.value().outputs())
        if (port.key() == signature.key())
          return port.value().name();
  for (StringRef collection : {"saved_model_main_op", "legacy_init_op"})
    if (auto names = getCollectedNames(model, collection); !names.empty())
      return names.front();
  return "";
}

std::vector<proto::Asset> getAssets(const Model &model) {
  std::vector<proto::Asset> assets(model.meta.asset_file_def().begin(),
                                   model.meta.asset_file_def().end());
  const auto *items = findCollection(model, "saved_model_assets");
  if (assets.empty() && items)
    for (const google::protobuf::Any &item : items->any_list().value())
      if (proto::Asset asset; asset.ParseFromString(item.value()))
        assets.push_back(std::move(asset));
  return assets;
}

} // namespace firn
