// Tells files of other kinds by their magic numbers, and advises on each.

#include "compiler/model/ForeignFiles.h"

#include "compiler/model/Containers.pb.h"

using namespace llvm;

namespace firn {

static Error refuse(StringRef kind, StringRef advice) {
  return createStringError("this is " + kind + ", not a TensorFlow graph\n" +
                           advice);
}

Error refuseCheckpoint() {
  return refuse("a checkpoint",
                "a checkpoint holds only weights: give the SavedModel, .meta "
                "or .pb file that was saved with it");
}

static bool isOnnx(StringRef bytes) {
  proto::OnnxModel model;
  return model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
         model.ir_version() > 0 && model.has_graph();
}

Error refuseForeignFile(StringRef bytes) {
  constexpr StringLiteral exportKeras =
      "load it in Keras and write a SavedModel with model.export(FOLDER)";
  constexpr StringLiteral useOriginal =
      "give the SavedModel or GraphDef that it was converted from";
  constexpr StringLiteral tableMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";

  StringRef text = bytes.ltrim();
  if (text.empty())
    return createStringError("the file is empty\ncopy or download it again");
  if (text.starts_with("version https://git-lfs"))
    return refuse("a Git LFS pointer", "fetch the model with: git lfs pull");
  if (text.starts_with("<"))
    return refuse("an HTML or XML page",
                  "download the model again, from the link to the raw file");
  if (text.starts_with("{"))
    return refuse("JSON, such as a TensorFlow.js model", useOriginal);
  if (bytes.starts_with("\x89HDF"))
    return refuse("an HDF5 file, such as a Keras model", exportKeras);
  if (bytes.starts_with("PK\x03\x04"))
    return bytes.contains("model.weights.h5")
               ? refuse("a Keras model (a zip archive)", exportKeras)
               : refuse("a zip archive", "unpack it and give the model inside");
  if (bytes.starts_with("\x1F\x8B"))
    return refuse("a gzip archive", "unpack it and give the model inside");
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    return refuse("UTF-16 text", "save it as UTF-8");
  if (bytes.substr(4).starts_with("TFL3"))
    return refuse("a TensorFlow Lite model", useOriginal);
  if (bytes.ends_with(tableMagic) || text.starts_with("model_checkpoint_path"))
    return refuseCheckpoint();
  if (isOnnx(bytes))
    return refuse("an ONNX model", useOriginal);
  return Error::success();
}

} // namespace firn
