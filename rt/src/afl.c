// AFL's fork-server protocol, so that AFL's tools can run the program too.
#include "state.h"

#include <stdlib.h>
#include <sys/shm.h>
#include <sys/wait.h>

enum { AFL_REQUESTS = 198, AFL_ANSWERS = 199, AFL_MAX_MAP = 1 << 23 };
#define AFL_HELLO_WITH_SIZE 0xC0000001u
#define AFL_SHARED_INPUT 0x01000000u

static struct {
  uint8_t *map;
  size_t capacity, used; // of the map
  bool announced;        // the driver knows `used`, so it cannot grow
  bool looping;
  uint32_t *input; // its length, then its bytes
} afl;

static void *afl_segment(const char *variable, size_t *size) {
  const char *text = getenv(variable);
  struct shmid_ds segment;
  if (!text) return NULL;
  long id = scan_number(&text, 10), at = SYS(shmat, id, 0, 0);
  if (failed(at) || SYS(shmctl, id, IPC_STAT, &segment)) return NULL;
  *size = segment.shm_segsz;
  return (void *)at;
}

static void afl_connect(void) {
  afl.map = afl_segment("__AFL_SHM_ID", &afl.capacity);
  afl.capacity = (afl.capacity < AFL_MAX_MAP ? afl.capacity : AFL_MAX_MAP) & -PAGE;
  if (!afl.capacity) afl.map = NULL;
  if (afl.map) afl.map[0] = 1; // AFL takes an empty map for a program without probes
}

// Counters that do not fit, or that arrive after the hello, wrap around and
// share their slots with others.
static void afl_attach(uint8_t *counters, size_t size) {
  if (!afl.map) return;
  size_t limit = afl.announced ? afl.used : afl.capacity, at = afl.used % limit;
  for (size_t done = 0, n; done < size; done += n, at = 0) {
    n = size - done < limit - at ? size - done : limit - at;
    alias_pages(counters + done, afl.map + at, n);
  }
  afl.used = afl.used + size < limit ? afl.used + size : limit;
}

static bool afl_send(uint32_t word) { return SYS(write, AFL_ANSWERS, &word, sizeof word) == sizeof word; }
static bool afl_receive(uint32_t *word) { return SYS(read, AFL_REQUESTS, word, sizeof *word) == sizeof *word; }

// Returns in each child, or at once if nobody listens.
static void afl_serve(bool wants_shared_input) {
  size_t size;
  uint32_t word, *input = wants_shared_input ? afl_segment("__AFL_SHM_FUZZ_ID", &size) : NULL;
  if (!afl_send(AFL_HELLO_WITH_SIZE | (afl.used - 1) << 1 | (input ? AFL_SHARED_INPUT : 0))) return;
  if (input && !afl_receive(&word)) leave(1);
  afl.input = input;
  afl.announced = true;
  afl.looping = getenv("__AFL_PERSISTENT");
  take_sigchld();

  int child = 0, status = 0;
  for (;;) {
    uint32_t timed_out;
    if (!afl_receive(&timed_out)) break;
    bool stopped = child && WIFSTOPPED(status);
    if (stopped && timed_out) SYS(wait4, child, &status, 0, 0);
    if (stopped && !timed_out) {
      SYS(kill, child, SIGCONT);
    } else if ((child = fork_plainly()) == 0) {
      SYS(close, AFL_REQUESTS);
      SYS(close, AFL_ANSWERS);
      return_sigchld();
      afl.map[0] = 1;
      return;
    }
    if (child < 0 || !afl_send(child)) break;
    while (SYS(wait4, child, &status, afl.looping ? WUNTRACED : 0, 0) == -EINTR) continue;
    if (!afl_send(status)) break;
  }
  if (child > 0 && WIFSTOPPED(status)) SYS(kill, child, SIGKILL);
  leave(1);
}

// Ends a turn of a persistent loop and waits for the next input.
static void afl_next_input(void) {
  SYS(kill, SYS(getpid), SIGSTOP);
  afl.map[0] = 1;
}
