// Drops the elements of a dataset that have come before.

#include "runtime/core/DType.h"
#include "runtime/data/Dataset.h"
#include "runtime/tables/Table.h"

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
/// The elements are scalars, and the keys of a table that has no values.
class Distinct : public Stage {
public:
  using Settings = firn_dtype;
  Distinct(Dataset &dataset, const Scope &scope, firn_dtype dtype)
      : Stage(dataset, scope),
        seen(Table::makeEmpty({.key = {dtype, DTypes[dtype].bytes, 1}})) {}
  ~Distinct() override { seen.clear(instance->allocator); }

  Element next() override {
    while (Element element = pull()) {
      if (!seen.reserveFor(instance->allocator, 1, element->data, nullptr)) {
        failToReserve(instance, dataset->node);
        break;
      }
      if (int64_t count = seen.recordCount;
          seen.findOrAdd(element->data) == count)
        return element;
    }
    return nullptr;
  }

private:
  Table seen;
};
} // namespace

extern "C" void firn_rt_data_unique(firn_instance *instance, const char *node,
                                    int64_t site, int64_t dtype,
                                    int64_t *handle) {
  Maker(instance, node, site, handle)
      .finish<Distinct>(Unknown, firn_dtype(dtype));
}
