/* Names parts of a program for `warpgauge profile`. There is nothing to link, and outside a profile these do nothing.
 *
 *   warpgauge_range_push("solve");  ...  warpgauge_range_pop();     and: warpgauge profile --range solve ... */
#ifndef WARPGAUGE_RANGE_H
#define WARPGAUGE_RANGE_H

/* NOLINTBEGIN(modernize-*): this is C too. */
#include <dlfcn.h>

static inline void* warpgauge_agent_function(const char* name) { return dlsym(dlopen(0, RTLD_LAZY), name); }

/* Ranges nest, and each thread has its own. */
static inline void warpgauge_range_push(const char* name) {
  void (*push)(const char*);
  *(void**)&push = warpgauge_agent_function("warpgauge_agent_push_range");
  if (push) push(name);
}

static inline void warpgauge_range_pop(void) {
  void (*pop)(void);
  *(void**)&pop = warpgauge_agent_function("warpgauge_agent_pop_range");
  if (pop) pop();
}
/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
namespace warpgauge {

/* A range for as long as it lives. */
struct ScopedRange {
  explicit ScopedRange(const char* name) { warpgauge_range_push(name); }
  ScopedRange(const ScopedRange&) = delete;
  ScopedRange& operator=(const ScopedRange&) = delete;
  ~ScopedRange() { warpgauge_range_pop(); }
};

}  // namespace warpgauge
#endif

#endif
