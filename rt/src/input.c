// Serving the input file from shared memory during a restored run.
//
// The program opens the real file, whose contents are stale. Reads, seeks and
// sizes are simulated. Before anything else touches the file, it is written out.
#include "state.h"

static inline bool has_fd(uint64_t set, long fd) { return (unsigned)fd < MAX_FDS && (set >> (unsigned)fd & 1); }
static inline bool is_simulated(long fd) { return has_fd(__fgo.lasting->run.simulated, fd); }

// Such an address gets EFAULT from the kernel, and would crash a simulated call.
// Programs pass one after an allocation has failed.
static inline bool is_null(const void *address) { return (uintptr_t)address < 16 * PAGE; }

static size_t input_size(void) {
  struct fgo_control *control = __fgo.control;
  return control->input_size < control->max_input ? control->input_size : control->max_input;
}

static bool is_input(const struct stat *file) { return file->st_ino == __fgo.control->input_inode && file->st_dev == __fgo.control->input_device; }
static bool is_stale_input(const struct stat *file) { return !__fgo.lasting->run.input_on_disk && is_input(file); }

static bool opens_stale_input(long fd) {
  struct stat file;
  if (SYS(fstat, fd, &file) || !is_stale_input(&file)) return false;
  copy_bytes(&__fgo.lasting->input_status, &file, sizeof file);
  return true;
}

// Reports whether a path is the input's as the driver spelt it, and the file's
// status is known. That spares the kernel a look-up.
static bool names_known_input(const char *path) {
  return !is_null(path) && is_stale_input(&__fgo.lasting->input_status) && same_text((const char *)__fgo.control->input_path, path);
}

static void write_input_out(void) {
  struct lasting *l = __fgo.lasting;
  if (l->run.input_on_disk) return;
  l->run.input_on_disk = true;
  note_event(FGO_EVENT_WROTE);
  long file = SYS(open, __fgo.control->input_path, O_WRONLY);
  struct stat status;
  if (SYS(fstat, file, &status) || status.st_ino != __fgo.control->input_inode ||
      SYS(pwrite64, file, __fgo.input, input_size(), 0) != (long)input_size() || SYS(ftruncate, file, input_size()))
    note_event(FGO_EVENT_NO_INPUT);
  SYS(close, file);
  for (int fd = 0; fd < MAX_FDS; fd++)
    if (is_simulated(fd)) SYS(lseek, fd, l->positions[fd], SEEK_SET);
  l->run.simulated = 0;
}

static long read_input(void *to, size_t n, uint64_t position) {
  size_t size = input_size();
  if (position >= size) return 0;
  if (n > size - position) n = size - position;
  copy_bytes(to, __fgo.input + position, n);
  return n;
}

// Returns false for a seek that the kernel must judge: file systems differ in
// how far they let one go.
static bool seek_input(unsigned fd, int64_t offset, long whence, long *result) {
  uint64_t *position = &__fgo.lasting->positions[fd];
  if ((unsigned)whence > SEEK_END) return false;
  int64_t to = offset + (whence == SEEK_SET ? 0 : whence == SEEK_CUR ? *position : input_size());
  *result = to < 0 ? -EINVAL : to > UINT32_MAX ? SYS(lseek, fd, to, SEEK_SET) : to;
  if (*result >= 0) *position = to;
  return true;
}

static long correct_size(long result, struct stat *file) {
  if (result == 0 && is_stale_input(file)) {
    file->st_size = input_size();
    file->st_blocks = page_up(file->st_size) / 512;
  }
  return result;
}
