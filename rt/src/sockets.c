// Under --socket, the C library's socket functions are rewritten to jump here. That holds in
// every thread and child, and lies behind a sanitizer's own checks of those functions.
#include "faults.c"
#include "waits.c"

#include <sys/uio.h>

// Returns a mark that no open socket has, or else the last of one that does not serve, or 0. The caller holds the lock.
static int spare_mark(void) {
  if (socket_count < MAX_SOCKETS) return ++socket_count;
  bool open[CONNECTION + 1];
  zero_bytes(open, sizeof open);
  for (int fd = 0; fd < FD_SETSIZE; fd++) open[mark_of(fd)] = true;
  int shared = 0;
  for (int mark = 1; mark <= MAX_SOCKETS; mark++) {
    if (mark == client->door) continue;
    if (!sockets[mark].serves) shared = mark;
    if (open[mark]) continue;
    for (unsigned i = 0; i < interest_count; i++)
      if (interests[i].mark == mark) interests[i].mark = 0;
    return mark;
  }
  return shared;
}

static long make_socket(int family, int type) {
  const int flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
  long fd = pass_on((struct call){{AF_UNIX, (type & flags) | SOCK_DGRAM}, SYS_socket}, false);
  if (fd < 0) return fd;
  lock_client();
  int mark = spare_mark();
  if (!mark) return unlock_client(), pass_on((struct call){{fd}, SYS_close}, false), -EMFILE;
  struct virtual_socket *s = &sockets[mark];
  zero_bytes(s, sizeof *s);
  s->address.v4.sin_family = s->family = family;
  s->type = type & ~flags;
  s->address_size = family == AF_INET ? sizeof s->address.v4 : family == AF_INET6 ? sizeof s->address.v6 : sizeof(sa_family_t);
  unlock_client();
  SYS(fcntl, fd, F_SETSIG, mark);
  return fd;
}

enum { CLIENT_PORT = 49152, CHOSEN_PORT = 49153 };

static void choose_port(struct virtual_socket *s) {
  if (s->family != AF_UNIX && !s->address.v4.sin_port) s->address.v4.sin_port = __builtin_bswap16(CHOSEN_PORT);
}

// Puts loopback in place of any address, or of only the wildcard.
static void use_loopback(struct virtual_socket *s, bool always) {
  static const char wildcard[16], loopback[16] = {[15] = 1};
  if (s->family == AF_INET && (always || !s->address.v4.sin_addr.s_addr)) s->address.v4.sin_addr.s_addr = __builtin_bswap32(INADDR_LOOPBACK);
  if (s->family == AF_INET6 && (always || same_bytes(s->address.v6.sin6_addr.s6_addr, wildcard, 16))) copy_bytes(&s->address.v6.sin6_addr, loopback, 16);
}

static long give(void *to, socklen_t *room, const void *from, socklen_t size) {
  if (to && room) copy_bytes(to, from, *room < size ? *room : size), *room = size;
  return 0;
}

static long give_client_address(int mark, void *to, socklen_t *room) {
  struct virtual_socket s;
  copy_bytes(&s, &sockets[mark], sizeof s);
  use_loopback(&s, true);
  s.address.v4.sin_port = __builtin_bswap16(CLIENT_PORT);
  return give(to, room, &s.address, s.family == AF_UNIX ? sizeof(sa_family_t) : s.address_size);
}

// Returns whether a call that has found nothing is to try again, once there is something.
static bool block(int fd, int flags) {
  struct pollfd one = {fd, POLLIN, 0};
  struct wait w = {&one, 1, -1, NULL, NULL, 0, false, false};
  if (!(flags & MSG_DONTWAIT) && !(SYS(fcntl, fd, F_GETFL) & O_NONBLOCK)) return await_events(&w), true;
  if (mark_of(fd) == client->door) note_empty_try();
  return false;
}

static long accept_client(int fd, int mark, void *address, socklen_t *room, int flags) {
  if (!sockets[mark].serves || is_datagram(mark)) return -EINVAL;
  knock(mark);
  while (mark != client->door || __atomic_test_and_set(&client->accepted, __ATOMIC_ACQUIRE))
    if (!block(fd, 0)) return -EAGAIN;
  int pair[2];
  long result = pass_on((struct call){{AF_UNIX, SOCK_STREAM | flags, 0, (long)pair}, SYS_socketpair}, false);
  if (result) return result;
  SYS(fcntl, pair[0], F_SETSIG, CONNECTION);
  client->peer = pair[1];
  STORE(client->acceptor, SYS(getpid));
  readiness(CONNECTION, POLLIN);
  give_client_address(mark, address, room);
  return pair[0];
}

// Says to which address a datagram was sent, if the program has asked for that.
static void give_destination(int mark, struct msghdr *m) {
  struct virtual_socket s;
  copy_bytes(&s, &sockets[mark], sizeof s);
  use_loopback(&s, false);
  struct in_pktinfo v4 = {1, s.address.v4.sin_addr, s.address.v4.sin_addr};
  struct in6_pktinfo v6 = {s.address.v6.sin6_addr, 1};
  bool old = s.family == AF_INET;
  size_t size = old ? sizeof v4 : sizeof v6;
  m->msg_controllen = s.wants_destination && m->msg_controllen >= CMSG_SPACE(size) ? CMSG_SPACE(size) : 0;
  if (!m->msg_controllen) return;
  struct cmsghdr head = {.cmsg_len = CMSG_LEN(size), .cmsg_level = old ? IPPROTO_IP : IPPROTO_IPV6, .cmsg_type = old ? IP_PKTINFO : IPV6_PKTINFO};
  copy_bytes(m->msg_control, &head, sizeof head);
  copy_bytes((char *)m->msg_control + sizeof head, old ? (void *)&v4 : &v6, size);
}

static size_t total_size(const struct iovec *parts, size_t count) {
  size_t size = 0;
  while (count--) size += parts[count].iov_len;
  return size;
}

// Copies from the message that has arrived, to `done` bytes into the buffers. The caller holds the lock.
static size_t take(struct msghdr *m, size_t done, int flags) {
  enum { LONGEST_DATAGRAM = 65507 };
  bool stream = is_stream(client->door);
  size_t size = client->end - client->at, taken = 0;
  if (is_datagram(client->door) && size > LONGEST_DATAGRAM) size = LONGEST_DATAGRAM;
  for (struct iovec *part = m->msg_iov; part < m->msg_iov + m->msg_iovlen; part++) {
    size_t skip = done < part->iov_len ? done : part->iov_len, n = part->iov_len - skip < size - taken ? part->iov_len - skip : size - taken;
    if (part->iov_base) copy_bytes((char *)part->iov_base + skip, given.bytes + client->at + taken, n);
    done -= skip, taken += n;
  }
  if (!(flags & MSG_PEEK)) client->at += taken, client->pending = stream && client->at < client->end;
  m->msg_flags = !stream && taken < size ? MSG_TRUNC : 0;
  note_activity();
  return !stream && (flags & MSG_TRUNC) ? size : taken;
}

// A read that must not block finds nothing once after each message, as if the client awaited the reply.
static long receive(int fd, int mark, struct msghdr *m, int flags) {
  if (mark != CONNECTION && !is_datagram(mark)) return -ENOTCONN;
  if (flags & (MSG_OOB | MSG_ERRQUEUE)) return -EAGAIN;
  if (mark != CONNECTION) knock(mark);
  size_t done = 0, room = total_size(m->msg_iov, m->msg_iovlen);
  for (bool ours = mark == CONNECTION || mark == client->door, got = false, ended = false; !got && !ended;) {
    lock_client();
    if (ours && client->refused) arrive();
    if ((got = ours && client->pending)) done += take(m, done, flags);
    else if ((ended = mark == CONNECTION && client->at_end)) client->saw_end = true;
    else if (ours) client->refused = true;
    unlock_client();
    if (got && (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && mark == CONNECTION && is_stream(client->door) && done < room) got = false;
    else if (!got && !ended && !block(fd, flags)) return done ? (long)done : -EAGAIN;
  }
  if (mark == CONNECTION) m->msg_namelen = m->msg_controllen = 0;
  else give_client_address(mark, m->msg_name, &m->msg_namelen), give_destination(mark, m);
  return done;
}

static long receive_into(int fd, int mark, struct iovec *parts, size_t count, int flags, void *address, socklen_t *room) {
  struct msghdr m = {.msg_name = address, .msg_namelen = address && room ? *room : 0, .msg_iov = parts, .msg_iovlen = count};
  long result = receive(fd, mark, &m, flags);
  if (result >= 0 && address && room) *room = m.msg_namelen;
  return result;
}

static long discard_file(int file, off_t *offset, size_t count) {
  struct stat status;
  long at = offset ? *offset : SYS(lseek, file, 0, SEEK_CUR);
  if (at < 0 || SYS(fstat, file, &status)) return -EINVAL;
  size_t left = status.st_size > at ? status.st_size - at : 0, n = count < left ? count : left;
  if (offset) *offset += n;
  else SYS(lseek, file, n, SEEK_CUR);
  return n;
}

static long get_option(const struct call *c, const struct virtual_socket *s) {
  int level = c->argument[1], name = c->argument[2];
  void *to = (void *)c->argument[3];
  socklen_t *room = (socklen_t *)c->argument[4];
  if (level != SOL_SOCKET) return zero_bytes(to, *room), 0;
  int value = name == SO_TYPE ? s->type : name == SO_DOMAIN ? s->family : name == SO_ACCEPTCONN ? s->serves && s->type != SOCK_DGRAM : -1;
  return value < 0 ? perform(c) : give(to, room, &value, sizeof value);
}

// Carries out a call on one of the program's sockets. What it sends is thrown away.
static long socket_call(const struct call *c, int mark) {
  const long *a = c->argument;
  struct virtual_socket *s = &sockets[mark];
  if (mark == CONNECTION) {
    copy_bytes(s, &sockets[client->door], sizeof *s);
    use_loopback(s, false);
    s->serves = false;
    if (c->number == SYS_write || c->number == SYS_writev || c->number == SYS_sendto || c->number == SYS_sendmsg || c->number == SYS_sendfile)
      client->tries = 0;
  }
  struct iovec one = {(void *)a[1], a[2]};
  struct mmsghdr *many = (struct mmsghdr *)a[1];
  long n = 0;
  switch (c->number) {
  case SYS_bind:
    s->address_size = (socklen_t)a[2] < sizeof s->address ? (socklen_t)a[2] : sizeof s->address;
    copy_bytes(&s->address, (void *)a[1], s->address_size);
    s->serves = is_datagram(mark) && (s->family == AF_UNIX || ((s->family == AF_INET || s->family == AF_INET6) && s->address.v4.sin_port));
    return choose_port(s), 0;
  case SYS_listen:
    return is_datagram(mark) ? -EOPNOTSUPP : (s->serves = true, choose_port(s), 0);
  case SYS_connect:
    return is_datagram(mark) && s->family != AF_UNIX ? 0 : -ECONNREFUSED;
  case SYS_accept4:
    return accept_client(a[0], mark, (void *)a[1], (socklen_t *)a[2], a[3]);
  case SYS_getsockname:
    return give((void *)a[1], (socklen_t *)a[2], &s->address, s->address_size);
  case SYS_getpeername:
    return mark == CONNECTION ? give_client_address(mark, (void *)a[1], (socklen_t *)a[2]) : -ENOTCONN;
  case SYS_setsockopt:
    s->wants_destination |= ((int)a[1] == IPPROTO_IP && (int)a[2] == IP_PKTINFO) || ((int)a[1] == IPPROTO_IPV6 && (int)a[2] == IPV6_RECVPKTINFO);
    return 0;
  case SYS_getsockopt:
    return get_option(c, s);
  case SYS_ioctl:
    if ((unsigned)a[1] != FIONREAD) return pass_on(*c, false);
    *(int *)a[2] = (mark == CONNECTION || (mark == client->door && is_datagram(mark))) && client->pending ? client->end - client->at : 0;
    return 0;
  case SYS_read:
    return a[2] ? receive_into(a[0], mark, &one, 1, 0, NULL, NULL) : 0;
  case SYS_readv:
    return receive_into(a[0], mark, (struct iovec *)a[1], (int)a[2], 0, NULL, NULL);
  case SYS_recvfrom:
    return receive_into(a[0], mark, &one, 1, a[3], (void *)a[4], (socklen_t *)a[5]);
  case SYS_recvmsg:
    return receive(a[0], mark, (struct msghdr *)a[1], a[2]);
  case SYS_recvmmsg:
    return (n = receive(a[0], mark, &many->msg_hdr, a[3])) < 0 ? n : (many->msg_len = n, 1);
  case SYS_writev:
    return total_size((struct iovec *)a[1], (int)a[2]);
  case SYS_sendmsg:
    return total_size(many->msg_hdr.msg_iov, many->msg_hdr.msg_iovlen);
  case SYS_sendmmsg:
    for (; n < (unsigned)a[2]; n++) many[n].msg_len = total_size(many[n].msg_hdr.msg_iov, many[n].msg_hdr.msg_iovlen);
    return n;
  case SYS_sendfile:
    return discard_file(a[1], (off_t *)a[2], a[3]);
  }
  return a[2]; // write and sendto
}

// The functions, their system calls, and how many arguments they take. The call's others are 0.
static const struct { char name[16]; short number, arguments; } replaced[] = {
    {"socket", SYS_socket, 3}, {"bind", SYS_bind, 3}, {"listen", SYS_listen, 2}, {"connect", SYS_connect, 3},
    {"accept", SYS_accept4, 3}, {"accept4", SYS_accept4, 4}, {"getsockname", SYS_getsockname, 3}, {"getpeername", SYS_getpeername, 3},
    {"setsockopt", SYS_setsockopt, 5}, {"getsockopt", SYS_getsockopt, 5}, {"ioctl", SYS_ioctl, 3},
    {"read", SYS_read, 3}, {"readv", SYS_readv, 3}, {"recv", SYS_recvfrom, 4}, {"recvfrom", SYS_recvfrom, 6},
    {"recvmsg", SYS_recvmsg, 3}, {"recvmmsg", SYS_recvmmsg, 5}, {"write", SYS_write, 3}, {"writev", SYS_writev, 3},
    {"send", SYS_sendto, 4}, {"sendto", SYS_sendto, 6}, {"sendmsg", SYS_sendmsg, 3}, {"sendmmsg", SYS_sendmmsg, 4},
    {"sendfile", SYS_sendfile, 4}, {"poll", SYS_poll, 3}, {"ppoll", SYS_ppoll, 4}, {"select", SYS_select, 5}, {"pselect", SYS_pselect6, 6},
    {"epoll_ctl", SYS_epoll_ctl, 4}, {"epoll_wait", SYS_epoll_pwait, 4}, {"epoll_pwait", SYS_epoll_pwait, 5},
    {"epoll_pwait2", CALL_EPOLL_PWAIT2, 5}, {"clock_nanosleep", SYS_clock_nanosleep, 4},
};

static long replaced_call(struct call c) {
  long *a = c.argument, mask[2] = {a[5], sizeof(uint64_t)};
  struct timespec limit; // the kernel would change the program's
  int mark;
  switch (c.number) {
  case SYS_socket:
    return (int)a[0] == AF_NETLINK ? pass_on(c, false) : make_socket(a[0], a[1]);
  case SYS_poll:
    return await_poll(&c, (int)a[2] * 1000000L, NULL) ? c.number : pass_on(c, true);
  case SYS_ppoll:
    if (await_poll(&c, nanoseconds((void *)a[2], 1), (void *)a[3])) return c.number;
    if (a[2]) copy_bytes(&limit, (void *)a[2], sizeof limit), a[2] = (long)&limit;
    return a[4] = sizeof(uint64_t), pass_on(c, true);
  case SYS_select:
    return await_select(&c, nanoseconds((void *)a[4], 1000), NULL) ? c.number : pass_on(c, true);
  case SYS_pselect6:
    if (await_select(&c, nanoseconds((void *)a[4], 1), (void *)a[5])) return c.number;
    if (a[4]) copy_bytes(&limit, (void *)a[4], sizeof limit), a[4] = (long)&limit;
    return a[5] = (long)mask, pass_on(c, true);
  case SYS_epoll_pwait: case CALL_EPOLL_PWAIT2:
    return await_epoll(&c, c.number == SYS_epoll_pwait ? (int)a[3] * 1000000L : nanoseconds((void *)a[3], 1), (void *)a[4]) ? c.number : -EINVAL;
  case SYS_epoll_ctl:
    return (mark = mark_of(a[2])) ? control_epoll(a[0], a[1], a[2], mark, (void *)a[3]) : pass_on(c, false);
  case SYS_clock_nanosleep: // this one returns its error
    if (client->tries) client->tries += TRIES_PER_SLEEP;
    __atomic_fetch_add(&client->sleepers, 1, __ATOMIC_RELAXED);
    c.number = pass_on(c, true);
    __atomic_fetch_sub(&client->sleepers, 1, __ATOMIC_RELAXED);
    return -c.number;
  }
  return (mark = mark_of(a[0])) ? socket_call(&c, mark) : pass_on(c, true);
}

CALLED_FROM_ASM long __fgo_on_replaced(long a, long b, long c, long d, long e, long f, uint8_t index) {
  struct call call = {{a, b, c, d, e, f}, replaced[index].number};
  for (int n = replaced[index].arguments; n < 6; n++) call.argument[n] = 0;
  long result = replaced_call(call);
  return failed(result) ? errno = -result, -1 : result;
}

HIDDEN extern const char __fgo_replaced[];
__asm__(".text\n"
        "__fgo_replaced:\n"
        "  .cfi_startproc\n"
        "  push %rax\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  call __fgo_on_replaced\n"
        "  pop %rcx\n"
        "  .cfi_adjust_cfa_offset -8\n"
        "  ret\n"
        "  .cfi_endproc\n");

// Returns 1 once it has rewritten the functions of glibc, whose names follow its symbols.
static int replace_functions(struct dl_phdr_info *module, size_t size, void *data) {
  const Elf64_Sym *symbol = (const Elf64_Sym *)fgo_crash_dynamic(module, DT_SYMTAB);
  const char *names = (const char *)fgo_crash_dynamic(module, DT_STRTAB), *file = module->dlpi_name, *entry = __fgo_replaced;
  (void)size, (void)data;
  for (const char *at = file; *at; at++)
    if (*at == '/') file = at + 1;
  if (!same_text(file, "libc.so.6")) return 0;
  unsigned count = 0;
  for (; (const char *)(symbol + 1) <= names; symbol++) {
    for (uint8_t i = 0; i < COUNT(replaced); i++) {
      if (!symbol->st_shndx || !same_text(names + symbol->st_name, replaced[i].name)) continue;
      uint8_t *code = (uint8_t *)(module->dlpi_addr + symbol->st_value);
      uintptr_t page = (uintptr_t)code & -PAGE, length = (uintptr_t)code + 15 - page;
      if (symbol->st_size < 15 && (uintptr_t)code % 16) return -1;
      if (SYS(mprotect, page, length, PROT_READ | PROT_WRITE | PROT_EXEC)) return -1;
      const uint8_t load[] = {0xb0, i, 0x49, 0xbb}; // mov $i, %al; movabs $entry, %r11; jmp *%r11
      emit(emit(emit(code, load, sizeof load), &entry, sizeof entry), "\x41\xff\xe3", 3);
      SYS(mprotect, page, length, PROT_READ | PROT_EXEC);
      count++;
    }
  }
  return count >= COUNT(replaced) - 1 ? 1 : -1; // epoll_pwait2 came with glibc 2.35
}

// Reports whether the runtime is to play a client.
static bool play_client(void) {
  const char *path = getenv(FGO_ENV_SOCKET);
  if (!path) return false;
  prepare_client(path, getenv(FGO_ENV_PORT));
  if (dl_iterate_phdr(replace_functions, NULL) != 1) give_up("fgo runtime: cannot stand in for this C library's sockets\n");
  return true;
}
