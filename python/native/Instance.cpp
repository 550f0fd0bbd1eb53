// Opens a model's shared library, describes it, and makes instances of it.

#include "python/native/Instance.h"

#include "python/native/Module.h"
#include "runtime/core/DType.h"

#include <dlfcn.h>
#include <string>
#include <unistd.h>

namespace firn::python {

static constexpr const char *LibraryTag = "firn.library",
                            *InstanceTag = "firn.instance";

template <typename T>
static PyObject *wrap(std::unique_ptr<T> value, const char *tag) {
  return PyCapsule_New(value.release(), tag, [](PyObject *capsule) {
    delete static_cast<T *>(
        PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
  });
}

static Library *unwrapLibrary(PyObject *capsule) {
  return static_cast<Library *>(PyCapsule_GetPointer(capsule, LibraryTag));
}

Instance *Instance::unwrap(PyObject *capsule) {
  return static_cast<Instance *>(PyCapsule_GetPointer(capsule, InstanceTag));
}

Library::~Library() { dlclose(handle); }

Instance::~Instance() {
  // A forked child has neither the instance's threads nor its GPU.
  if (creator == getpid())
    library.model->destroy(handle);
}

/// The loader answers a name that it knows with the library that had it, and
/// the names of descriptors come round again. So the spelling must be new.
static void *openAnew(std::string path) {
  while (void *known = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD)) {
    dlclose(known);
    path.insert(0, "/.");
  }
  return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

template <typename T> static const T *describe(void *handle, const char *name) {
  void *function = dlsym(handle, name);
  return function ? reinterpret_cast<const T *(*)()>(function)() : nullptr;
}

PyObject *openLibrary(PyObject *, PyObject *arguments) {
  const char *path, *symbol;
  if (!PyArg_ParseTuple(arguments, "ss", &path, &symbol))
    return nullptr;
  void *handle = openAnew(path);
  if (!handle)
    return PyErr_Format(PyExc_OSError, "%s", dlerror());
  auto library = std::make_unique<Library>(
      handle, describe<firn_model_info>(handle, symbol));
  if (!library->model || library->model->version != FIRN_ABI_VERSION)
    return PyErr_Format(PyExc_OSError,
                        "it is not of version %d of firn's interface; compile "
                        "it again, or upgrade this package",
                        FIRN_ABI_VERSION);
  return wrap(std::move(library), LibraryTag);
}

static Object describeTensors(int64_t count, const firn_tensor_info *tensors) {
  return makeTuple(count, [&](int64_t i) {
    const firn_tensor_info &tensor = tensors[i];
    return Py_BuildValue("NsN", makeText(tensor.name).release(),
                         rt::DTypes[tensor.dtype].name,
                         makeSizes(tensor.rank, tensor.shape).release());
  });
}

PyObject *describeEntries(PyObject *, PyObject *capsule) {
  Library *library = unwrapLibrary(capsule);
  if (!library)
    return nullptr;
  auto describeEntry = [&](int64_t i) {
    const firn_entry_info &entry = library->model->entries[i];
    return Py_BuildValue(
        "NNN", makeText(entry.name).release(),
        describeTensors(entry.input_count, entry.inputs).release(),
        describeTensors(entry.output_count, entry.outputs).release());
  };
  return makeTuple(library->model->entry_count, describeEntry).release();
}

/// The arguments are a library, and the name of a function of it that describes
/// something. Null if that has raised an exception.
template <typename T>
static const T *describePart(PyObject *arguments, Library *&library) {
  PyObject *capsule;
  const char *symbol;
  if (!PyArg_ParseTuple(arguments, "Os", &capsule, &symbol))
    return nullptr;
  library = unwrapLibrary(capsule);
  if (!library)
    return nullptr;
  const T *description = describe<T>(library->handle, symbol);
  if (!description)
    PyErr_Format(PyExc_OSError, "it lacks %s", symbol);
  return description;
}

PyObject *openState(PyObject *, PyObject *arguments) {
  Library *library;
  const auto *state = describePart<firn_state_info>(arguments, library);
  if (!state)
    return nullptr;
  library->state = state;
  return Py_BuildValue(
      "NO", describeTensors(state->variable_count, state->variables).release(),
      state->save ? Py_True : Py_False);
}

PyObject *describeUnsaved(PyObject *, PyObject *arguments) {
  Library *library;
  const char *name = describePart<char>(arguments, library);
  return name ? makeText(name).release() : nullptr;
}

PyObject *createInstance(PyObject *, PyObject *arguments) {
  PyObject *capsule;
  int threads;
  unsigned long long seed;
  if (!PyArg_ParseTuple(arguments, "OiK", &capsule, &threads, &seed))
    return nullptr;
  Library *library = unwrapLibrary(capsule);
  if (!library)
    return nullptr;
  firn_options options = {.threads = threads, .seed = seed};
  firn_instance *handle;
  firn_status status;
  {
    WithoutGil released;
    status = library->model->create(&options, &handle);
  }
  if (status != FIRN_OK)
    return raiseStatus(status, status == FIRN_OUT_OF_MEMORY
                                   ? "out of memory for an instance"
                                   : library->model->error(nullptr));
  return wrap(
      std::make_unique<Instance>(share(capsule), *library, handle, getpid()),
      InstanceTag);
}

PyObject *wasCalled(PyObject *, PyObject *capsule) {
  Instance *instance = Instance::unwrap(capsule);
  return instance ? PyBool_FromLong(instance->wasCalled) : nullptr;
}

static PyObject *useCheckpoint(PyObject *arguments,
                               decltype(&firn_state_info::save) action) {
  PyObject *capsule;
  const char *path;
  if (!PyArg_ParseTuple(arguments, "Oy", &capsule, &path))
    return nullptr;
  Instance *instance = Instance::unwrap(capsule);
  if (!instance)
    return nullptr;
  const firn_state_info *state = instance->library.state;
  if (!state)
    return raiseStatus(FIRN_CHECKPOINT_FAILED,
                       "the model has no state that a checkpoint holds\n"
                       "to restore other weights, compile it as swappable");
  if (!(state->*action))
    return raiseStatus(FIRN_CHECKPOINT_FAILED,
                       "the model cannot save, since no entry changes what a "
                       "checkpoint holds");
  if (!instance->run([&] { return (state->*action)(instance->handle, path); }))
    return nullptr;
  return Py_NewRef(Py_None);
}

PyObject *saveInstance(PyObject *, PyObject *arguments) {
  return useCheckpoint(arguments, &firn_state_info::save);
}

PyObject *restoreInstance(PyObject *, PyObject *arguments) {
  return useCheckpoint(arguments, &firn_state_info::restore);
}

} // namespace firn::python
