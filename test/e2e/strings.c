/* Calls the model that test_strings.py builds. */

#include "names.h"

#include <assert.h>
#include <string.h>

static bool holds(firn_string string, const char *bytes, int64_t size) {
  return string.size == size && memcmp(string.data, bytes, size) == 0;
}

int main(void) {
  names *model;
  char bytes[] = "a\0\xff";
  firn_string x[] = {{bytes, 4}, {NULL, 0}};
  const firn_string *first, *all;
  int64_t shape[1];
  assert(names_create(NULL, &model) == FIRN_OK);

  assert(names_main(model, x, 2, &first, &all, shape) == FIRN_OK);
  memset(bytes, '?', sizeof bytes);
  assert(holds(*first, "a\0\xff", 4));
  assert(shape[0] == 3);
  assert(holds(all[0], "a\0\xff", 4));
  assert(holds(all[1], "", 0));
  assert(holds(all[2], "end", 3));

  x[1].size = 1;
  assert(names_main(model, x, 2, &first, &all, shape) == FIRN_INVALID_ARGUMENT);
  assert(strstr(names_error(model), "string 1 of input 'x"));
  assert(!first && !all);
  x[0].size = -1;
  assert(names_main(model, x, 1, &first, &all, shape) == FIRN_INVALID_ARGUMENT);
  assert(strstr(names_error(model), "negative size"));

  x[0].size = 2;
  assert(names_main(model, x, 1, &first, NULL, NULL) == FIRN_OK);
  assert(holds(*first, "??", 2));
  names_destroy(model);
  return 0;
}
