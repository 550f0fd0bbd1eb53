// Tells an optimiser's own variables from a model's, by TensorFlow's names.

#include "compiler/checkpoint/OptimizerSlots.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace firn {

/// Without the _1, _2 and so on by which TensorFlow makes a name unique.
static StringRef dropCounter(StringRef name) {
  auto [stem, counter] = name.rsplit('_');
  return !counter.empty() && all_of(counter, isDigit) ? stem : name;
}

/// The default names of the optimisers of tf.train, tf.contrib.opt and Keras.
static bool isOptimizerName(StringRef name) {
  static constexpr StringLiteral Names[] = {"Adadelta",
                                            "Adafactor",
                                            "Adagrad",
                                            "AdagradDA",
                                            "Adam",
                                            "AdaMax",
                                            "AdamW",
                                            "AddSign",
                                            "AddSignOptimizer",
                                            "AMSGrad",
                                            "Ftrl",
                                            "Lamb",
                                            "LARSOptimizer",
                                            "LazyAdam",
                                            "Lion",
                                            "Momentum",
                                            "MomentumW",
                                            "Nadam",
                                            "PowerSign",
                                            "PowerSignOptimizer",
                                            "ProximalAdagrad",
                                            "RMSProp",
                                            "SGD",
                                            "Shampoo",
                                            "adam_m",
                                            "adam_v"};
  return any_of(Names, [stem = dropCounter(name)](StringRef known) {
    return stem.equals_insensitive(known);
  });
}

/// An object's key is the path of attributes that leads to it.
static bool isObjectBasedSlot(ArrayRef<StringRef> path) {
  // The attributes of the optimisers of tf.train and of each version of Keras.
  static constexpr StringLiteral Attributes[] = {
      ".OPTIMIZER_SLOT", "beta1_power", "beta2_power", "_iterations"};
  return any_of(path, [&](StringRef step) {
    return is_contained(Attributes, step) ||
           dropCounter(step).ends_with_insensitive("optimizer") ||
           step.ends_with_insensitive("optimizers");
  });
}

/// Whether the key belongs to an object that is an optimiser under any name,
/// since it counts steps as those of Keras do.
static bool isInKerasOptimizer(StringRef key,
                               function_ref<bool(StringRef)> exists) {
  auto has = [&](StringRef object, StringRef attribute) {
    return exists((object + attribute + "/.ATTRIBUTES/VARIABLE_VALUE").str());
  };
  for (size_t slash = key.find('/'); slash != StringRef::npos;
       slash = key.find('/', slash + 1)) {
    StringRef object = key.take_front(slash + 1);
    if (has(object, "_iterations") ||
        (has(object, "iter") && has(object, "learning_rate")))
      return true;
  }
  return false;
}

bool isOptimizerSlot(StringRef key, function_ref<bool(StringRef)> exists) {
  SmallVector<StringRef> path;
  key.split(path, '/');
  if (is_contained(path, ".ATTRIBUTES"))
    return isObjectBasedSlot(path) || isInKerasOptimizer(key, exists);

  StringRef last = dropCounter(path.back());
  if (last == "beta1_power" || last == "beta2_power")
    return true;
  // tf.train puts its name after the variable's, and may put a scope in front.
  if (path.size() > 1 && isOptimizerName(last))
    for (StringRef variable = key.rsplit('/').first; !variable.empty();
         variable = variable.split('/').second)
      if (exists(variable))
        return true;
  // Keras has a scope: Adam/iter, training/Adam/dense/kernel/m, Adam/m/dense/b.
  return path.size() > 1 &&
         (isOptimizerName(path[0]) ||
          (dropCounter(path[0]) == "training" && isOptimizerName(path[1])));
}

} // namespace firn
