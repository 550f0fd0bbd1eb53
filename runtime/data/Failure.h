// Lets a cursor read on after a failure, and report it afterwards.

#ifndef FIRN_RUNTIME_DATA_FAILURE_H
#define FIRN_RUNTIME_DATA_FAILURE_H

#include "runtime/data/Memory.h"

namespace firn::rt::data {

class Failure {
public:
  /// Takes the call's failure off the instance, and keeps the first of those.
  void take(firn_instance *instance) {
    if (!status && instance->status) {
      status = instance->status;
      strcpy(message, instance->message);
    }
    instance->status = FIRN_OK;
  }
  /// Fails the call, if a failure has been taken.
  void report(firn_instance *instance) const {
    if (status)
      fail(instance, status, "%s", message);
  }

private:
  firn_status status = FIRN_OK;
  char message[sizeof firn_instance::message];
};

} // namespace firn::rt::data

#endif
