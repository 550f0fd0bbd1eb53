/* draining PATH PASSES [fail]: reads a file again and again through the model
 * that test_data_memory.py builds, and prints the elements of one pass and the
 * most memory that it held. It may then let each allocation fail in turn. */

#include "reader.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  long held, most, untilFailure;
} Ledger;

static void *allocate(void *context, size_t bytes) {
  Ledger *ledger = context;
  if (--ledger->untilFailure == 0)
    return NULL;
  ledger->held += bytes;
  ledger->most = ledger->held > ledger->most ? ledger->held : ledger->most;
  return aligned_alloc(64, (bytes + 63) / 64 * 64);
}

static void release(void *context, void *block, size_t bytes) {
  ((Ledger *)context)->held -= bytes;
  free(block);
}

/* Returns the status that ended the pass. */
static firn_status drain(reader *model, firn_string path, int64_t *total) {
  firn_status status = reader_start(model, &path);
  *total = 0;
  for (int64_t count; status == FIRN_OK; *total += status ? 0 : count)
    status = reader_next(model, &count);
  return status;
}

int main(int argc, char **argv) {
  firn_string path = {argv[1], strlen(argv[1])};
  Ledger ledger = {0};
  firn_allocator allocator = {&ledger, allocate, release};
  firn_options options = {.threads = 1, .allocator = &allocator};
  reader *model;
  int64_t total, count;
  assert(reader_create(&options, &model) == FIRN_OK);
  for (long pass = atol(argv[2]); pass--;) {
    assert(drain(model, path, &total) == FIRN_END_OF_DATA);
    assert(reader_next(model, &count) == FIRN_END_OF_DATA);
    assert(strstr(reader_error(model), "end of sequence"));
  }
  reader_destroy(model);
  assert(ledger.held == 0);
  printf("%ld %ld\n", (long)total, ledger.most);

  for (long failing = 1; argc > 3 && ledger.untilFailure <= 0; ++failing) {
    assert(reader_create(&options, &model) == FIRN_OK);
    ledger.untilFailure = failing;
    firn_status status = drain(model, path, &count);
    assert(status == FIRN_OUT_OF_MEMORY ||
           (status == FIRN_END_OF_DATA && count == total));
    if (ledger.untilFailure <= 0)
      assert(drain(model, path, &count) == FIRN_END_OF_DATA && count == total);
    reader_destroy(model);
    assert(ledger.held == 0);
  }
  return 0;
}
