// The first input of a link: starts the counter and guard sections on a page.
#include "layout.h"
#include "text.h"

#define BEGIN(section)                                                       \
  __asm__(".pushsection " section ",\"aw\",@nobits\n"                        \
          ".balign " TEXT(FGO_PAGE_SIZE) "\n"                                \
          ".globl " section "_begin\n.hidden " section "_begin\n"            \
          section "_begin: .zero " TEXT(FGO_RESERVED_SLOTS) "\n.popsection")

BEGIN(FGO_COUNTER_SECTION);
BEGIN(FGO_GUARD_SECTION);
