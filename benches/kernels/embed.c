#include "twin.h"
KERNEL(128) embed(IN(unsigned) tokens, IN(half8) table, OUT(half8) out) {
  out[BX * 128 + TX] = table[tokens[BX] * 128 + TX];
}
