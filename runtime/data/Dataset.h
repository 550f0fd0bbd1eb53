// Datasets, which never change, and the cursors that read them.
//
// Compiled code makes a dataset in three steps at a site, which is an object
// that the instance owns: it starts a record, puts the input datasets and the
// tensors into it, and calls the function of the dataset's kind. It gets a
// handle, which is valid until the site makes its next dataset.

#ifndef FIRN_RUNTIME_DATA_DATASET_H
#define FIRN_RUNTIME_DATA_DATASET_H

#include "runtime/data/Elements.h"

#include <inttypes.h>

namespace firn::rt::data {

class Cursor;

/// Cardinalities that are no counts, as TensorFlow numbers them.
inline constexpr int64_t Infinite = -1, Unknown = -2;

/// The cardinality of `passes` passes, which is negative for ever.
inline int64_t countRepeated(int64_t cardinality, int64_t passes) {
  if (!passes || !cardinality)
    return 0;
  if (passes < 0 || cardinality < 0)
    return passes < 0 ? Infinite : cardinality;
  int64_t count = multiply(cardinality, passes);
  return count < 0 ? Unknown : count;
}

/// The place of a cursor among those of its iterator.
struct Scope {
  Scope enter(int64_t child) const {
    Scope inner = *this;
    inner.path = (path ^ (path >> 29)) * 0x9e3779b97f4a7c15 + child + 1;
    inner.outerPath = isNested ? outerPath : inner.path;
    return inner;
  }

  /// How many seeds the shuffle at each path has drawn.
  CounterTable *draws;
  /// Hashes of the way from the root, and of its part that is not nested.
  uint64_t path, outerPath;
  Fusions fusions;
  /// Whether a function, such as that of `flat_map`, has given the dataset.
  bool isNested;
};

/// As it stands, it has the elements of its input.
class Dataset : public Object {
public:
  /// `held` starts with the input datasets.
  Dataset(firn_instance *instance, const char *node, Spec spec,
          const Ref<Record> &held, int64_t inputCount);

  /// Null if the call has failed.
  virtual Ref<Cursor> open(const Scope &scope);
  /// A cursor for `count` passes, if this is a shuffle that fuses with a
  /// repeat.
  virtual Ref<Cursor> openRepeated(const Scope &scope, int64_t count);
  /// Whether a batch can fuse with it.
  virtual bool isMap() const { return false; }

  Dataset &getInput(int64_t number = 0) const {
    return *static_cast<Dataset *>(held->get()[number].data);
  }
  Ref<Cursor> openInput(const Scope &scope, int64_t number = 0) const;
  /// Those after the inputs.
  Element getTensors() const { return held->get() + inputCount; }

  /// Fails the call with "<node>: <format>".
  [[gnu::cold, gnu::format(printf, 2, 3)]] void refuse(const char *format,
                                                       ...) const;

  const char *const node;
  const Spec spec;
  const Ref<Record> held;
  const int64_t inputCount;
  int64_t cardinality = Unknown;
  Fusions fusions;
  /// How deep datasets nest in it.
  int64_t depth = 0;
};

class Cursor : public Object {
public:
  explicit Cursor(Dataset &dataset)
      : Object(dataset.instance), dataset(&dataset) {}

  /// The next element, which is valid until this is called again. Null at the
  /// end, and from then on. Also null if the call fails, which costs the
  /// elements that were under way.
  virtual Element next() { return nullptr; }
  /// Drops the next element, if possible without computing it. False where
  /// `next` would be null.
  virtual bool skip() { return next(); }

protected:
  const Ref<Dataset> dataset;
};

/// A cursor that reads one input.
class Stage : public Cursor {
public:
  Stage(Dataset &dataset, const Scope &scope)
      : Cursor(dataset), input(dataset.openInput(scope)) {}

protected:
  /// Frees the input, with its files and buffers, at its end.
  Element pull() {
    Element element = input ? input->next() : nullptr;
    if (!element && !hasFailed())
      input = {};
    return element;
  }
  /// The same for a caller that goes on after a failure, whose buffers it
  /// frees.
  Element pullAndCleanUp();
  /// The same for `skip`.
  bool pass() {
    bool isThere = input && input->skip();
    if (!isThere && !hasFailed())
      input = {};
    return isThere;
  }

  Ref<Cursor> input;
};

/// A dataset whose cursors are a `Reader`, made from the dataset, the scope and
/// the `Reader::Settings`.
template <typename Reader> class DatasetOf : public Dataset {
public:
  template <typename... Arguments>
  explicit DatasetOf(const Reader::Settings &settings, Arguments &...arguments)
      : Dataset(arguments...), settings(settings) {}

  Ref<Cursor> open(const Scope &scope) override {
    return make<Reader>(instance, *this, scope, settings);
  }

protected:
  Reader::Settings settings;
};

struct Site {
  /// For the instance.
  void clear(const firn_allocator &);
  /// Returns the handle.
  int64_t install(Dataset &made);

  /// Both are counted.
  Record *held;
  Dataset *dataset;
  Spec spec;
  int64_t inputCount;
  uint32_t number, generation;
};

Site *getSite(firn_instance *instance, const char *node, int64_t number);
/// Null if the call has failed.
Dataset *findDataset(firn_instance *instance, const char *node, int64_t handle);

/// The last step at a site.
class Maker {
public:
  Maker(firn_instance *instance, const char *node, int64_t number,
        int64_t *handle)
      : instance(instance), node(node), site(*getSite(instance, node, number)),
        handle(handle) {}

  Element getTensors() const { return site.held->get() + site.inputCount; }
  int64_t getInputCount() const { return site.inputCount; }
  int64_t getCardinality(int64_t input = 0) const {
    return static_cast<Dataset *>(site.held->get()[input].data)->cardinality;
  }
  /// Differs for each dataset that the instance makes.
  uint64_t getSerial() const {
    return uint64_t{site.generation} << 32 | site.number;
  }

  /// Null if the call has failed.
  template <typename Kind, typename... Arguments>
  Dataset *finishAs(int64_t cardinality, Arguments &&...arguments) {
    return install(make<Kind>(instance, arguments..., instance, node, site.spec,
                              site.held, site.inputCount),
                   cardinality);
  }
  template <typename Reader>
  Dataset *finish(int64_t cardinality, const Reader::Settings &settings = {}) {
    return finishAs<DatasetOf<Reader>>(cardinality, settings);
  }

private:
  Dataset *install(const Ref<Dataset> &dataset, int64_t cardinality);

  firn_instance *instance;
  const char *node;
  Site &site;
  int64_t *handle;
};

} // namespace firn::rt::data

#endif
