// A library to preload, which lets a process start only THREADS threads.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
  static _Atomic int started;
  __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
  return started++ < atoi(getenv("THREADS")) ? real(thread, attributes, body, argument) : EAGAIN;
}
