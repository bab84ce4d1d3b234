// Go has no build constraint for the C library, so the tag "musl" chooses the static library, and this checks it.

#define _GNU_SOURCE
#include <pthread.h>

#if defined(DSC_MUSL) && defined(__GLIBC__)
#error "the tag musl is set, but this C compiler builds for glibc: drop the tag, or set CC to a compiler for musl"
#elif !defined(DSC_MUSL) && !defined(__GLIBC__)
#error "this C compiler does not build for glibc: on Alpine, or for a static program, build with -tags musl"
#endif

#ifdef DSC_MUSL
// The core runs on the stacks of Go's threads. musl's default of 128 KB is too small for a deeply nested file, so this
// asks for glibc's usual size before Go starts any thread. Only the pages that are touched take memory.
__attribute__((constructor)) static void enlarge_thread_stacks(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20);
  pthread_setattr_default_np(&attributes);
}
#endif
