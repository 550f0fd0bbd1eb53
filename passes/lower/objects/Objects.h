// Values that are no tensors: lists, optionals and resources. They exist only
// during lowering, and leave nothing behind but the tensors that they are made
// of. A rule sees one as a handle: a stand-in tensor that is never computed.

#ifndef FIRN_PASSES_LOWER_OBJECTS_OBJECTS_H
#define FIRN_PASSES_LOWER_OBJECTS_OBJECTS_H

#include "passes/lower/objects/Dataset.h"
#include "passes/lower/objects/List.h"
#include "passes/lower/objects/NestedList.h"
#include "passes/lower/objects/Optional.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace firn {

/// What never changes about a TensorArray or a stack.
struct Resource {
  /// Writes to a gradient add up.
  bool isGradient = false;
  bool grows = false, clearsOnRead = false, hasOneShape = false;
  /// The handles of its gradients, by source.
  std::map<llvm::StringRef, Tensor> gradients = {};
};

struct SharedResource;

/// A value that nothing reads, which therefore fits any other.
struct Absent {};

using Object =
    std::variant<List, NestedList, Optional, Resource, SharedResource *,
                 Dataset, FedIterator, Boxes, Absent>;

/// While one lives, handles refer to its objects. An object never changes: an
/// op on a list makes another, and an op on a resource replaces its state.
class Objects {
public:
  Objects();
  Objects(const Objects &) = delete;
  ~Objects();

  static Objects &get();

  Tensor add(Object object, DType type);

  /// Null for a tensor.
  const Object *findAny(const Tensor &handle) const;
  template <typename Kind> const Kind *find(const Tensor &handle) const {
    return std::get_if<Kind>(findAny(handle));
  }

  /// What each resource holds at this point of the program, by its handle.
  using States = llvm::MapVector<mlir::Value, Tensor>;
  States states;
  /// The names under which the graph asks for the gradients of arrays.
  llvm::ArrayRef<llvm::StringRef> gradientSources;
  /// The vectors that are known to hold no element twice.
  llvm::DenseSet<mlir::Value> distinct;
  /// Which region of the innermost `tf.if` or `tf.case` is being lowered.
  int64_t side = -1;

private:
  Objects *outer;
  std::unordered_map<const void *, Object> objects;
};

bool isHandleType(DType type);
Tensor makeHandle(Object object);
Tensor makeAbsent();

/// These refuse any other kind of value.
List getList(const Tensor &handle);
Optional getOptional(const Tensor &handle);

/// The tensors that a value consists of. A tensor is its own only part.
Tensors getParts(const Tensor &x);
/// The value like `x` that has other parts. Takes them off the front.
Tensor withParts(const Tensor &x, llvm::ArrayRef<Tensor> &parts);

/// `x`, in a layout that can hold `other` as well; `x` itself if its own can.
/// Refuses values of different ranks. `other` need not be visible here.
Tensor widen(const Tensor &x, const Tensor &other);
/// Returns whether any has changed.
bool widenEach(llvm::MutableArrayRef<Tensor> values,
               llvm::ArrayRef<Tensor> others);

/// ZerosLike and Add of handles.
Tensor makeZeroObject(const Tensor &handle);
Tensor addObjects(const Tensor &a, const Tensor &b);

} // namespace firn

#endif
