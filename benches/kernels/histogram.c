#include "twin.h"
SHARED unsigned own[256];
KERNEL(256) histogram(IN(unsigned) keys, OUT(unsigned) counts) {
  own[TX] = 0;
  __gpu_sync_threads();
  __scoped_atomic_fetch_add(&own[keys[BX * 256 + TX] & 255], 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  __gpu_sync_threads();
  ATOMIC { __scoped_atomic_fetch_add(&counts[TX], own[TX], __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE); }
}
