// Puts the driver's shared memory behind each module's counters and guards.
#include "afl.c"
#include "module.h"
#include "probes.c"

#include <stdlib.h>
#include <sys/stat.h>

static NORETURN void give_up(const char *message) {
  SYS(write, 2, message, text_length(message));
  leave(1);
}

static void connect_driver(const char *descriptor) {
  long fd = scan_number(&descriptor, 10), size = SYS(lseek, fd, 0, SEEK_END);
  long at = SYS(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (failed(at)) give_up("fgo runtime: cannot map the driver's shared memory\n");
  SYS(close, fd);
  unsetenv(FGO_ENV_SHARED); // a program that this one starts is not under test

  struct fgo_control *control = (struct fgo_control *)at;
  control->runtime_version = FGO_VERSION;
  if (control->version != FGO_VERSION) give_up("fgo runtime: the driver is of another version\n");
  __fgo.control = control;
  __fgo.counters = (uint8_t *)(at + control->counters);
  __fgo.guards = (uint8_t *)(at + control->guards);
  __fgo.before = (uint8_t *)(at + control->before), __fgo.before_size = control->before_size;
  __fgo.hits = (uint32_t *)(at + control->hits);
  __fgo.ticks = (uint64_t *)(at + control->ticks);
  __fgo.log = (struct fgo_comparison *)(at + control->log);
  __fgo.input = (uint8_t *)(at + control->input);
  __fgo.lasting = map_fenced(sizeof *__fgo.lasting);
  if (!__fgo.lasting) give_up("fgo runtime: out of memory\n");
}

static void connect_once(void) {
  static bool tried;
  if (tried) return;
  tried = true;
  const char *descriptor = getenv(FGO_ENV_SHARED);
  if (descriptor)
    connect_driver(descriptor);
  else
    afl_connect();
}

// Finds the slots that the driver gave a module. The executable has no path.
static const struct fgo_placement *placement_of(const char *path) {
  struct fgo_control *control = __fgo.control;
  struct stat file;
  if (!path) return &control->modules[0];
  if (SYS(stat, path, &file)) return NULL;
  for (uint32_t i = 1; i < control->module_count && i < FGO_MAX_MODULES; i++)
    if (control->modules[i].device == file.st_dev && control->modules[i].inode == file.st_ino)
      return &control->modules[i];
  size_t n = 0;
  for (; path[n] && n < sizeof control->stranger - 1; n++) control->stranger[n] = path[n];
  control->stranger[n] = 0;
  note_event(FGO_EVENT_STRANGER);
  return NULL;
}

CALLED_FROM_ASM void __fgo_attach(struct module *m) {
  m->act = (void *)act_entry;
  m->compare = (void *)compare_entry;
  connect_once();
  size_t size = m->counters_end - m->counters;
  if (!__fgo.control) {
    afl_attach(m->counters, size);
    return;
  }
  const struct fgo_placement *place = placement_of(m->path);
  if (!place || attached_count == COUNT(attached)) return;
  if (place->size != size || (size_t)(m->guards_end - m->guards) != size)
    give_up("fgo runtime: the program or a library was rebuilt after fgo read it; start fgo again\n");
  if (!alias_pages(m->counters, __fgo.counters + place->base, size) ||
      !alias_pages(m->guards, __fgo.guards + place->base, size))
    give_up("fgo runtime: cannot map the coverage counters\n");
  attached[attached_count++] = (struct attached){m->guards, place->base, size};
}
NOTE("__fgo_attach - .");
