// The stack's return addresses. musl has no backtrace, and a program may be linked with it
// whatever headers this was compiled with. fgo-cc asks a static link for the C library's.
#include <stdbool.h>
#include <unwind.h>

int backtrace(void **frames, int most) __attribute__((weak));
#pragma weak _Unwind_Backtrace
#pragma weak _Unwind_GetIP

struct frame_list {
  void **frames;
  int count, most;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
  struct frame_list *list = data;
  if (list->count == list->most) return _URC_END_OF_STACK;
  list->frames[list->count++] = (void *)_Unwind_GetIP(context);
  return _URC_NO_REASON;
}

static bool has_unwinder(void) { return backtrace || (_Unwind_Backtrace && _Unwind_GetIP); }

static int list_frames(void **frames, int most) {
  if (backtrace) return backtrace(frames, most);
  struct frame_list list = {frames, 0, most};
  if (has_unwinder()) _Unwind_Backtrace(add_frame, &list);
  return list.count;
}
