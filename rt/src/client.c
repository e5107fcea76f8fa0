// The client that the runtime plays under --socket: its messages, its coming, and the end of a run.
//
// Each socket of the program is an unbound Unix socket, marked with F_SETSIG. The mark
// follows it through dup and fork, and goes when it is closed.
#include "attach.c"
#include "server.c"

#include <netinet/in.h>
#include <poll.h>
#include <sys/un.h>

enum { MAX_SOCKETS = 63, CONNECTION = 64 }; // marks count from 1

static struct virtual_socket {
  int family, type;
  bool serves, wants_destination;
  union { struct sockaddr_in v4; struct sockaddr_in6 v6; struct sockaddr_un local; } address;
  socklen_t address_size;
} sockets[CONNECTION + 1];
static int socket_count;

// What all processes of a run share.
static struct client {
  bool came, killed_root; // triage reads these two
  bool lock, accepted, closed, lines;
  bool pending, at_end, saw_end; // a message has arrived; there is none left; the server knows
  bool refused;                  // the last read found nothing
  int door;                      // the socket that the client has come to
  int root, acceptor, peer;      // two process ids, and the latter's descriptor of the client's end
  size_t at, end;                // the rest of the message
  unsigned arrivals, activity, tries, sleepers;
} *client;

static struct { const uint8_t *bytes; size_t size; int type, port; } given; // by the environment

static void lock_client(void) {
  while (__atomic_test_and_set(&client->lock, __ATOMIC_ACQUIRE)) SYS(sched_yield);
}
static void unlock_client(void) { __atomic_clear(&client->lock, __ATOMIC_RELEASE); }
static void note_activity(void) { client->tries = 0, __atomic_fetch_add(&client->activity, 1, __ATOMIC_RELAXED); }
static bool is_stream(int mark) { return sockets[mark].type == SOCK_STREAM; }
static bool is_datagram(int mark) { return sockets[mark].type == SOCK_DGRAM; }

// Returns a descriptor's mark, or 0 if it is none of these sockets.
static int mark_of(int fd) {
  long mark = SYS(fcntl, fd, F_GETSIG);
  return mark == CONNECTION || (mark > 0 && mark <= socket_count) ? mark : 0;
}

enum { HEAD = sizeof FGO_MESSAGE_HEAD - 1 };

static bool is_head(size_t at) { return given.size - at >= HEAD && same_bytes(given.bytes + at, FGO_MESSAGE_HEAD, HEAD); }

// Reports whether the input has no heads, and a first line of text.
static bool is_plain_text(void) {
  for (size_t at = 0; at < given.size; at++)
    if (is_head(at)) return false;
  for (const uint8_t *c = given.bytes; c < given.bytes + given.size && *c != '\n'; c++)
    if ((*c < ' ' || *c > '~') && *c != '\t' && *c != '\r') return false;
  return true;
}

// Has the next message arrive, if the last is used up. The caller holds the lock.
static void arrive(void) {
  struct client *c = client;
  while (!c->pending && !c->at_end) {
    c->at_end = c->end >= given.size;
    c->at = c->end += !c->at_end && is_head(c->end) ? HEAD : 0;
    while (c->end < given.size && !is_head(c->end))
      if (given.bytes[c->end++] == '\n' && c->lines) break;
    c->pending = !c->at_end && (c->end > c->at || is_datagram(c->door));
    c->refused = false;
    c->arrivals++;
    note_activity();
  }
}

// Returns the state of a task, such as R, or 0 if it is gone.
static char state_of(const char *stat) {
  char text[96], state = 0;
  text[0] = 0;
  read_text(stat, text, sizeof text);
  for (const char *at = text; at[0] && at[1] && at[2]; at++)
    if (*at == ')') state = at[2];
  return state;
}

static char *append(char *at, const char *text, unsigned number) {
  while (*text) *at++ = *text++;
  for (unsigned unit = 1000000000; unit; unit /= 10)
    if (number >= unit) *at++ = '0' + number / unit % 10;
  *at = 0;
  return at;
}

// Reports whether a thread other than this one is at work in a process, or in any below it.
static bool is_busy(int process, int self) {
  char path[64], children[512], entries[1024] __attribute__((aligned(8)));
  char *tasks = append(append(path, "/proc/", process), "/task", 0);
  long folder = SYS(open, path, O_RDONLY | O_CLOEXEC);
  bool busy = false;
  for (long n; !busy && (n = SYS(getdents64, folder, entries, sizeof entries)) > 0;) {
    for (const char *entry = entries; !busy && entry < entries + n; entry += *(const uint16_t *)(entry + 16)) {
      const char *name = entry + 19, *child = children;
      int thread = scan_number(&name, 10);
      if (!thread) continue;
      char *task = append(tasks, "/", thread), state = (append(task, "/stat", 0), thread == self ? 0 : state_of(path));
      busy = state == 'R' || state == 'D';
      children[0] = 0;
      append(task, "/children", 0);
      read_text(path, children, sizeof children);
      for (int pid; !busy && (pid = scan_number(&child, 10)) && *child++ == ' ';) busy = is_busy(pid, self);
    }
  }
  SYS(close, folder);
  return busy;
}

static bool is_alone(void) {
  siginfo_t info;
  return is_restoring() ||
         (SYS(getpid) == client->root && SYS(waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == -ECHILD && !has_threads());
}

// A server that has gone into the background is beyond the driver's reach.
static void end_if_orphaned(void) {
  char path[32];
  if (SYS(getpid) == client->root) return;
  append(append(path, "/proc/", client->root), "/stat", 0);
  if (SYS(kill, client->root, 0) == -ESRCH || state_of(path) == 'Z') leave(0);
}

static bool is_hung_up(void) {
  struct pollfd peer = {client->peer, 0, 0};
  if (client->accepted && !client->closed && client->acceptor == SYS(getpid) && SYS(poll, &peer, 1, 0) > 0)
    client->closed = peer.revents & POLLHUP;
  return client->closed;
}

static NORETURN void end_served_run(void) {
  if (!client->door) give_up("fgo runtime: the server waits for clients, but not at the port that was named\n");
  if (is_restoring()) end_restored_run(0);
  if (__fgo.control) note_event(FGO_EVENT_SERVED);
  if (SYS(getpid) != client->root) client->killed_root = true, SYS(kill, client->root, SIGKILL);
  leave(0);
}

// Ends the run if its other threads and processes have nothing to do either. While
// the client is still there, they must stay so for some rounds, and one that sleeps is at work.
static void end_if_all_wait(unsigned *quiet_rounds) {
  enum { PATIENCE = 8 };
  unsigned activity = LOAD(client->activity);
  int self = SYS(gettid);
  bool over = is_hung_up() || (is_datagram(client->door) ? client->at_end : client->saw_end);
  if (!client->door || (!over && LOAD(client->sleepers))) return;
  if (is_busy(client->root, self) || is_busy(client->root, self)) return; // one may wake another that was looked at before
  if (activity == LOAD(client->activity) && (over || ++*quiet_rounds >= PATIENCE)) end_served_run();
}

// Returns at the start of every run.
static void serve_clients(uint32_t features) {
  start_server(features | FGO_FEATURE_SHARED_INPUT);
  zero_bytes(client, sizeof *client);
  client->root = __fgo.lasting->child;
  given.bytes = __fgo.input;
  given.size = input_size();
}

static uint32_t fault_features;

static bool may_be_door(int mark) {
  const struct virtual_socket *s = &sockets[mark];
  return s->serves && (!given.type || given.type == s->type) &&
         (!given.port || (s->family != AF_UNIX && __builtin_bswap16(s->address.v4.sin_port) == given.port));
}

// Comes before any wait on a socket. The client comes to the first that serves, or to the one that was named.
static void knock(int mark) {
  if (client->door || !may_be_door(mark)) return;
  end_if_orphaned();
  if (__fgo.control && !__fgo.lasting->server) {
    if (!is_alone()) { // a fork would lose the others, so the driver starts anew, and earlier
      __fgo.control->features = FGO_FEATURE_THREADS;
      __fgo.control->taken = __fgo.control->request;
      for (answer(0);; end_if_orphaned()) SYS(poll, 0, 0, 100);
    }
    serve_clients(fault_features);
  }
  if (!is_restoring() && SYS(getpid) == client->root) SYS(prctl, PR_SET_CHILD_SUBREAPER, 1);
  lock_client();
  if (!client->door) client->lines = is_stream(mark) && is_plain_text(), client->door = mark;
  client->came = true;
  unlock_client();
}

// Reads what the environment asks for. Without the driver, the input is in a file.
static void prepare_client(const char *path, const char *port) {
  static struct fgo_crash_text text;
  const char *state = __fgo.control ? NULL : fgo_crash_file(&text, FGO_CLIENT_SUFFIX);
  long fd = state ? SYS(open, state, O_RDWR | O_CREAT, 0600) : -1;
  SYS(ftruncate, fd, sizeof *client);
  client = (void *)SYS(mmap, 0, sizeof *client, PROT_READ | PROT_WRITE, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
  SYS(close, fd);
  if (failed((long)client)) give_up("fgo runtime: out of memory\n");
  client->root = SYS(getpid);
  if (port && (*port == 't' || *port == 'u')) given.type = *port == 't' ? SOCK_STREAM : SOCK_DGRAM;
  while (port && *port && (*port < '0' || *port > '9')) port++;
  given.port = port ? scan_number(&port, 10) : 0;
  if (__fgo.control) return;
  fd = SYS(open, path, O_RDONLY);
  given.size = SYS(lseek, fd, 0, SEEK_END);
  if (given.size && failed((long)(given.bytes = (void *)SYS(mmap, 0, given.size, PROT_READ, MAP_PRIVATE, fd, 0))))
    give_up("fgo runtime: cannot read the file that " FGO_ENV_SOCKET " names\n");
  SYS(close, fd);
}
