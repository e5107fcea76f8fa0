// What the last input of every link holds: the end of the counter and guard
// sections, and the note that marks the file as linked by fgo-cc.
#include "layout.h"
#include "text.h"

#define END(section)                                     \
  __asm__(".pushsection " section ",\"aw\",@nobits\n"    \
          ".balign " TEXT(FGO_PAGE_SIZE) "\n"            \
          section "_end:\n.popsection")

END(FGO_COUNTER_SECTION);
END(FGO_GUARD_SECTION);

#pragma GCC visibility push(hidden)
extern uint8_t counters_begin[] __asm__(FGO_COUNTER_SECTION "_begin");
extern uint8_t counters_end[] __asm__(FGO_COUNTER_SECTION "_end");
extern uint8_t guards_begin[] __asm__(FGO_GUARD_SECTION "_begin");
extern uint8_t guards_end[] __asm__(FGO_GUARD_SECTION "_end");
#pragma GCC visibility pop

// What a library hands to the executable's runtime.
struct module {
  const char *path;
  uint8_t *counters, *counters_end, *guards, *guards_end;
  void *act, *compare; // filled in by the executable
};

// The note's descriptor. A library finds the executable's runtime through it,
// and so needs no symbol from outside and no libdl.
struct note {
  uint32_t version;
  int32_t attach; // from this field to void attach(struct module *), or 0
};

#define NOTE(attach)                                           \
  __asm__(".pushsection " FGO_NOTE_SECTION ",\"a\",@note\n"    \
          ".balign 4\n.long 4, 8, 1\n.asciz \"fgo\"\n"         \
          ".long " TEXT(FGO_VERSION) ", " attach "\n.popsection")

// Runs a function before the constructors of the module's own code. The
// sanitizers' constructors have priority 1.
#define RUN_FIRST(function) \
  __attribute__((used, section(".init_array.00002"))) static void (*function##_entry)(void) = function
