/* many_calls RECORD COUNT: calls the model that test_feature_columns.py builds,
 * with batches of every size and some records that are cut short. */

#include "scorer.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum { MaxBatch = 8, WarmUp = 1000 };

static void *allocate(void *allocations, size_t bytes) {
  ++*(long *)allocations;
  return aligned_alloc(64, (bytes + 63) / 64 * 64);
}

static void release(void *allocations, void *block, size_t bytes) {
  free(block);
}

int main(int argc, char **argv) {
  char bytes[1024];
  FILE *file = fopen(argv[1], "rb");
  int64_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);

  long allocations = 0, whenWarm = 0;
  firn_allocator allocator = {&allocations, allocate, release};
  firn_options options = {.allocator = &allocator};
  scorer *model;
  assert(scorer_create(&options, &model) == FIRN_OK);
  for (long call = 0, calls = atol(argv[2]); call < calls; ++call) {
    firn_string records[MaxBatch];
    int64_t batch = 1 + call % MaxBatch, shape[2];
    const float *scores;
    bool isCut = call % 7 == 0;
    for (int i = 0; i < batch; ++i)
      records[i] = (firn_string){bytes, size - (isCut && i == batch - 1)};
    firn_status status = scorer_main(model, records, batch, &scores, shape);
    assert(status == (isCut ? FIRN_NODE_FAILED : FIRN_OK));
    assert(isCut || shape[0] == batch);
    if (call == WarmUp)
      whenWarm = allocations;
  }
  assert(allocations == whenWarm);
  scorer_destroy(model);
  return 0;
}
