// poll, select and epoll over the program's sockets and its real descriptors.
#include "client.c"

#include <sys/epoll.h>
#include <sys/select.h>

#pragma weak pthread_setcanceltype

// Makes a call as the C library would: through the journal, and so that the thread can be cancelled.
static long pass_on(struct call c, bool may_block) {
  if (is_restoring() && __fgo_on_syscall(&c)) return c.number;
  if (!may_block || !pthread_setcanceltype) return perform(&c);
  int type;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  long result = perform(&c);
  pthread_setcanceltype(type, NULL);
  return result;
}

// Returns those of poll's events that a socket has.
static unsigned readiness(int mark, unsigned wanted) {
  const unsigned in = POLLIN | POLLRDNORM, out = POLLOUT | POLLWRNORM;
  if (mark != CONNECTION && !is_datagram(mark))
    return !sockets[mark].serves ? (wanted & out) | POLLHUP : mark == client->door && !client->accepted ? wanted & in : 0;
  if ((mark != CONNECTION && mark != client->door) || !(wanted & (in | POLLRDHUP))) return wanted & out;
  lock_client();
  arrive();
  unsigned has = client->pending ? in : mark == CONNECTION ? in | POLLRDHUP : 0;
  unlock_client();
  return wanted & (has | out);
}

// What the program has asked its epoll instances about its sockets. The kernel has the rest.
static struct interest {
  int epoll, fd, mark;
  struct epoll_event event;
  bool fired;
  unsigned arrivals; // by then
} interests[256];
static unsigned interest_count;

static long control_epoll(int epoll, int operation, int fd, int mark, const struct epoll_event *event) {
  long result = 0;
  lock_client();
  struct interest *i = interests, *end = interests + interest_count;
  while (i < end && (i->epoll != epoll || i->fd != fd)) i++;
  if (operation != EPOLL_CTL_ADD && (i == end || i->mark != mark)) result = -ENOENT;
  else if (operation == EPOLL_CTL_DEL) i->mark = 0;
  else if (i == interests + COUNT(interests)) result = -ENOSPC;
  else *i = (struct interest){epoll, fd, mark, *event, false, 0}, interest_count += i == end;
  note_activity();
  unlock_client();
  return result;
}

struct wait {
  struct pollfd *fds; // for epoll, its one descriptor
  unsigned count;
  long timeout; // nanoseconds, or below 0 for none
  const uint64_t *mask;
  struct epoll_event *events; // null unless it is epoll's
  int capacity;
  bool on_sockets, on_client; // whether it is on any of the program's sockets, and on one that a client may use
};

static unsigned earlier_mark(unsigned first, int mark) {
  return may_be_door(mark) && (!first || (unsigned)mark < first) ? (unsigned)mark : first;
}

static int watched_mark(const struct wait *w, unsigned n) {
  if (!w->events) return mark_of(w->fds[n].fd);
  const struct interest *i = &interests[n];
  return i->mark && i->epoll == w->fds->fd && mark_of(i->fd) == i->mark ? i->mark : 0;
}

// Polls the real descriptors alone.
static long poll_real(const struct wait *w, long time) {
  struct timespec limit = {time / 1000000000, time % 1000000000};
  uint64_t mask = w->mask ? *w->mask & ~SIGNAL_BIT(SIGSYS) : 0;
  enum { HIDDEN_FD = 1 << 30 };
  for (unsigned n = 0; n < w->count; n++)
    if (mark_of(w->fds[n].fd)) w->fds[n].fd = ~(w->fds[n].fd | HIDDEN_FD);
  struct call c = {{(long)w->fds, w->count, (long)&limit, w->mask ? (long)&mask : 0, sizeof mask}, SYS_ppoll};
  long result = is_restoring() ? perform(&c) : pass_on(c, true);
  for (unsigned n = 0; n < w->count; n++)
    if (w->fds[n].fd < 0 && (~w->fds[n].fd & HIDDEN_FD)) w->fds[n].fd = ~w->fds[n].fd & ~HIDDEN_FD;
  return result;
}

static bool fires(struct interest *i, struct epoll_event *event) {
  if (i->fired && (i->event.events & EPOLLONESHOT)) return false;
  unsigned events = readiness(i->mark, i->event.events);
  lock_client();
  bool stale = i->fired && (i->event.events & EPOLLONESHOT || (i->event.events & EPOLLET && i->arrivals == client->arrivals));
  if (events && !stale) i->fired = true, i->arrivals = client->arrivals, *event = (struct epoll_event){events, i->event.data};
  unlock_client();
  return events && !stale;
}

// Returns how many events there are now.
static long look(struct wait *w) {
  unsigned first = 0, count = w->events ? interest_count : w->count;
  for (unsigned n = 0; !client->door && n < count; n++) first = earlier_mark(first, watched_mark(w, n));
  knock(first);
  long ready = poll_real(w, 0);
  if (w->events && ready > 0) ready = SYS(epoll_wait, w->fds->fd, w->events, w->capacity, 0);
  for (unsigned n = 0; ready >= 0 && n < count; n++) {
    int mark = watched_mark(w, n);
    if (!mark) continue;
    w->on_sockets = true;
    w->on_client |= mark == CONNECTION || sockets[mark].serves;
    if (!w->events) ready += !!(w->fds[n].revents = readiness(mark, w->fds[n].events));
    else if (ready < w->capacity) ready += fires(&interests[n], w->events + ready);
  }
  return ready;
}

// A server that never blocks has finished once it has found nothing this often in a row, and
// sent nothing. A sleep in between counts for several tries.
enum { EMPTY_TRIES = 64, TRIES_PER_SLEEP = 8 };

static void note_empty_try(void) {
  unsigned quiet_rounds = client->tries / EMPTY_TRIES;
  if (++client->tries < EMPTY_TRIES) return;
  if (is_alone()) end_served_run();
  end_if_all_wait(&quiet_rounds);
}

// Waits as poll does, or ends the run. Other threads and processes are not signalled
// when a socket becomes ready, so each looks again after ever longer naps.
static long await_events(struct wait *w) {
  enum { FIRST_NAP = 50000, LONGEST_NAP = 2000000, SOON = 50000000 };
  unsigned quiet_rounds = 0, activity = 0;
  for (long nap = FIRST_NAP, left = w->timeout;; nap += nap < LONGEST_NAP ? nap / 2 : 0) {
    long ready = look(w);
    if (ready) return ready;
    if (left == 0) return w->on_client ? note_empty_try() : (void)0, 0;
    long time = nap + __builtin_ia32_rdtsc() % nap; // two that woke together would each find the other at work
    if (!is_alone()) {
      end_if_orphaned();
      if (activity != LOAD(client->activity)) activity = LOAD(client->activity), quiet_rounds = 0, nap = FIRST_NAP, SYS(sched_yield);
      if (w->on_client) end_if_all_wait(&quiet_rounds);
    } else if (w->on_client) {
      // A short time-out with the connection still open may be for work that was put off.
      if (left < 0 || (client->door && (left > SOON || !client->accepted || is_hung_up()))) end_served_run();
      client->tries += TRIES_PER_SLEEP;
      time = client->door ? left : (left = 0);
    } else if (w->on_sockets && left > 0) {
      time = left = 0; // nobody will answer
    }
    if (left >= 0) left -= time = time < left ? time : left;
    if ((ready = poll_real(w, time)) < 0) return ready;
  }
}

static long nanoseconds(const struct timespec *time, long unit) {
  return !time || time->tv_sec > INT32_MAX ? -1 : time->tv_sec * 1000000000 + time->tv_nsec * unit;
}

// Each of these returns false if the call has nothing to do with the program's sockets.

static bool await_poll(struct call *c, long timeout, const uint64_t *mask) {
  struct wait w = {(struct pollfd *)c->argument[0], c->argument[1], timeout, mask, NULL, 0, false, false};
  for (unsigned n = 0; n < w.count; n++)
    if (mark_of(w.fds[n].fd)) return c->number = await_events(&w), true;
  return false;
}

static bool await_epoll(struct call *c, long timeout, const uint64_t *mask) {
  struct pollfd epoll = {c->argument[0], POLLIN, 0};
  struct wait w = {&epoll, 1, timeout, mask, (struct epoll_event *)c->argument[1], c->argument[2], false, false};
  return w.events && w.capacity > 0 && (c->number = await_events(&w), true);
}

static bool await_select(struct call *c, long timeout, const uint64_t *mask) {
  static const short asked[] = {POLLIN, POLLOUT, POLLPRI}, counted[] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
  struct pollfd fds[FD_SETSIZE];
  uint64_t *sets[] = {(uint64_t *)c->argument[1], (uint64_t *)c->argument[2], (uint64_t *)c->argument[3]};
  long count = 0;
  for (int fd = 0; fd < (int)c->argument[0] && fd < FD_SETSIZE; fd++) {
    fds[count] = (struct pollfd){fd, 0, 0};
    for (int k = 0; k < 3; k++) fds[count].events |= sets[k] && (sets[k][fd / 64] >> fd % 64 & 1) ? asked[k] : 0;
    count += fds[count].events != 0;
  }
  struct call poll = {{(long)fds, count}, 0};
  if (!await_poll(&poll, timeout, mask)) return false;
  c->number = poll.number < 0 ? poll.number : 0;
  for (struct pollfd *p = fds; p < fds + count; p++)
    if (p->revents & POLLNVAL) c->number = -EBADF;
  for (struct pollfd *p = fds; c->number >= 0 && p < fds + count; p++) {
    for (int k = 0; k < 3; k++) {
      if (!(p->events & asked[k])) continue;
      if (p->revents & counted[k]) c->number++;
      else sets[k][p->fd / 64] &= ~(1ULL << p->fd % 64);
    }
  }
  return true;
}
