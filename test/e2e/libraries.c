/* Calls two copies of a model that uses RE2, FarmHash and libpng. */

#include "one.h"
#include "two.h"

#include <assert.h>
#include <string.h>

int main(void) {
  firn_string text = {"aab", 3}, damaged = {"\x89PNG\r\n\x1a\n", 8};
  int64_t first = -1, second = -2;
  one *a;
  two *b;
  assert(one_create(NULL, &a) == FIRN_OK && two_create(NULL, &b) == FIRN_OK);
  assert(one_main(a, &damaged, &first) == FIRN_NODE_FAILED);
  assert(strstr(one_error(a), "cut short"));
  assert(one_main(a, &text, &first) == FIRN_OK);
  assert(two_main(b, &text, &second) == FIRN_OK);
  assert(first == second);
  one_destroy(a);
  two_destroy(b);
  return 0;
}
