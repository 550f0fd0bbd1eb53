// A program that embeds two models, and feeds one's output to the other. It
// prints each result on a line, for test_embedding.py to compare.

#include "encoder.h"
#include "lookup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                     \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                  \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

static void print(const float *values, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    printf("%.9g ", values[i]);
  printf("\n");
}

static void printRows(lookup *model, const float *table, const int32_t *indices,
                      int64_t batch) {
  const float *rows;
  int64_t shape[2];
  REQUIRE(lookup_main(model, table, indices, batch, &rows, shape) == FIRN_OK);
  REQUIRE(shape[0] == batch && shape[1] == 3);
  print(rows, shape[0] * shape[1]);
}

int main(void) {
  const float features[] = {1, 2, 3, 4, -1, 0.5f, 2, -3};
  const int32_t indices[] = {1, 0, 0, 1, 1}, outOfRange[] = {2};
  float table[2 * 3];
  const float *rows;
  int64_t shape[2];

  // Threads that one model's runtime made serve the other's instance.
  firn_options options;
  firn_thread_pool *pool;
  REQUIRE(encoder_pool_create(2, &pool) == FIRN_OK);
  memset(&options, 0, sizeof options);
  options.pool = pool;

  encoder *first;
  lookup *second;
  REQUIRE(encoder_create(NULL, &first) == FIRN_OK);
  REQUIRE(lookup_create(&options, &second) == FIRN_OK);
  REQUIRE(strcmp(encoder_describe()->name, "encoder") == 0);
  REQUIRE(lookup_describe()->entries[0].inputs[1].shape[0] == -1);

  REQUIRE(encoder_main(first, features, table) == FIRN_OK);
  print(table, 2 * 3);
  printRows(second, table, indices, 1);

  // A failure names its node, and leaves the instance usable.
  REQUIRE(lookup_main(second, table, outOfRange, 1, &rows, shape) ==
          FIRN_NODE_FAILED);
  REQUIRE(strstr(lookup_error(second), "pick") != NULL);
  REQUIRE(encoder_error(first)[0] == '\0');
  printRows(second, table, indices, 5);

  lookup_destroy(second);
  encoder_destroy(first);
  encoder_pool_destroy(pool);
  return 0;
}
