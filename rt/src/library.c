// The runtime of a shared library: hands its counters and guards to the
// executable's runtime, if there is one. Otherwise no guard is ever armed.
#include "module.h"

#include <link.h>

NOTE("0");

__attribute__((used, visibility("hidden"))) struct module __fgo_module;

_Static_assert(offsetof(struct module, act) == 40 && offsetof(struct module, compare) == 48, "used below");
__asm__(".text\n"
        ".globl " FGO_ACT_SYMBOL ", " FGO_COMPARE_SYMBOL "\n"
        ".hidden " FGO_ACT_SYMBOL ", " FGO_COMPARE_SYMBOL "\n"
        FGO_ACT_SYMBOL ": jmp *__fgo_module+40(%rip)\n"
        FGO_COMPARE_SYMBOL ": jmp *__fgo_module+48(%rip)\n");

typedef void attach_function(struct module *);

static attach_function *search_notes(const char *at, const char *end, size_t align) {
  while (at + sizeof(ElfW(Nhdr)) <= end) {
    const ElfW(Nhdr) *head = (const void *)at;
    const char *name = at + sizeof *head;
    size_t descriptor = (sizeof *head + head->n_namesz + align - 1) & -align;
    const struct note *note = (const void *)(at + descriptor);
    if (head->n_namesz == 4 && name[0] == 'f' && name[1] == 'g' && name[2] == 'o' &&
        note->version == FGO_VERSION && note->attach)
      return (attach_function *)((uintptr_t)&note->attach + note->attach);
    at += (descriptor + head->n_descsz + align - 1) & -align;
  }
  return NULL;
}

static int visit(struct dl_phdr_info *file, size_t size, void *found) {
  (void)size;
  attach_function **attach = found;
  for (int i = 0; i < file->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
    const char *at = (const char *)(file->dlpi_addr + segment->p_vaddr), *end = at + segment->p_memsz;
    if (segment->p_type == PT_NOTE && !*attach) *attach = search_notes(at, end, segment->p_align == 8 ? 8 : 4);
    if (segment->p_type == PT_LOAD && at <= (char *)counters_begin && (char *)counters_begin < end)
      __fgo_module.path = file->dlpi_name;
  }
  return !*attach || __fgo_module.path; // the executable comes first
}

static void join_program(void) {
  attach_function *attach = NULL;
  dl_iterate_phdr(visit, &attach);
  if (!attach || !__fgo_module.path) return;
  __fgo_module.counters = counters_begin;
  __fgo_module.counters_end = counters_end;
  __fgo_module.guards = guards_begin;
  __fgo_module.guards_end = guards_end;
  attach(&__fgo_module);
}
RUN_FIRST(join_program);
