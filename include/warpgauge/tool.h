/* A tool of your own for `warpgauge profile -t FILE`: one file of C or C++ that defines warpgauge_user_tool.
 * It runs in warpgauge, not in the profiled program, and is called by one thread.
 *
 * Later versions only add kinds, and fields at the end of these structs, so a tool that is built now keeps working. */
#ifndef WARPGAUGE_TOOL_H
#define WARPGAUGE_TOOL_H

/* NOLINTBEGIN(modernize-*): this is C too. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WARPGAUGE_TOOL_VERSION 1

typedef enum {
  WARPGAUGE_CALL = 1,   /* name: the API function */
  WARPGAUGE_ALLOCATION, /* name: "device", "managed", "pinned", "variable" or "tensor"; address, bytes */
  WARPGAUGE_RELEASE,    /* the same */
  WARPGAUGE_COPY,       /* name: "host to device", "fill"...; bytes */
  WARPGAUGE_LAUNCH,     /* name: the kernel; count: its threads */
  WARPGAUGE_BUFFER_USE, /* One for each buffer that the last launch accessed: address, bytes; the three sector sums */
  WARPGAUGE_LINE_USE,   /* One for each of its instructions on global memory: file, line; count: accesses; bytes asked
                           for; the three sector sums, in which a sector counts once a request */
  WARPGAUGE_OPERATOR,   /* name; comes when it has ended */
  WARPGAUGE_RANGE       /* the same */
} warpgauge_kind;

/* No text is null. They last for the whole run, but for `file`. */
typedef struct {
  warpgauge_kind kind;
  int32_t process;
  int32_t device; /* -1 is the host */
  int32_t is_tensor;
  const char* name;
  const char* operation; /* The framework's operator that it happened in */
  const char* range;
  const char* file;
  int64_t line;
  uint64_t step;            /* Launches and copies so far */
  int64_t start_ns, end_ns; /* -1 where there is no clock */
  uint64_t address, bytes, count;
  uint64_t touched_bytes, read_bytes, written_bytes; /* In whole sectors of 32 bytes */
} warpgauge_event;

/* A key ends in its unit, such as _bytes, _ns or _share. Texts are copied. */
typedef struct {
  void* self;
  void (*figure)(void* self, const char* key, double value);
  void (*cell)(void* self, const char* table, const char* row, const char* column, double value);
} warpgauge_report;

enum { WARPGAUGE_NEEDS_BUFFER_USES = 1, WARPGAUGE_NEEDS_LINE_USES = 2, WARPGAUGE_NEEDS_CLOCK = 4 };

typedef struct {
  uint32_t version; /* WARPGAUGE_TOOL_VERSION */
  uint32_t needs;
  const char* name;
  void (*on_event)(const warpgauge_event* event);
  void (*finish)(const warpgauge_report* report);
} warpgauge_tool;

extern __attribute__((visibility("default"))) const warpgauge_tool warpgauge_user_tool;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
