// Runs blocks.cl on the host, with a thread for each of a block's, and one block after another.
#include <pthread.h>

enum { BLOCKS = 3, THREADS = 96 };
static const unsigned sizes[] = {8, 6, 2}, strides[] = {1, 8, 48};
static _Thread_local unsigned long thread;
static unsigned long block;
static pthread_barrier_t everyone;
static const unsigned *in;
static unsigned *out;

#define BUILT_IN __attribute__((overloadable))
BUILT_IN unsigned long get_local_id(unsigned axis) { return thread / strides[axis] % sizes[axis]; }
BUILT_IN unsigned long get_local_size(unsigned axis) { return sizes[axis]; }
BUILT_IN unsigned long get_group_id(unsigned axis) { return block; }
BUILT_IN unsigned long get_num_groups(unsigned axis) { return BLOCKS; }
BUILT_IN void barrier(unsigned flags) { pthread_barrier_wait(&everyone); }

void run(const unsigned *in, unsigned *out);

static void *start(void *number) {
  thread = (unsigned long)number;
  run(in, out);
  return 0;
}

void launch(const unsigned *inputs, unsigned *outputs) {
  pthread_t threads[THREADS];
  in = inputs, out = outputs;
  pthread_barrier_init(&everyone, 0, THREADS);
  for (block = 0; block < BLOCKS; block++) {
    for (unsigned long n = 0; n < THREADS; n++) pthread_create(&threads[n], 0, start, (void *)n);
    for (unsigned long n = 0; n < THREADS; n++) pthread_join(threads[n], 0);
  }
}
