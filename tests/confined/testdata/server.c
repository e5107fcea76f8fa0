// server tcp|udp|unix STYLE PORT crashes when a client sends "one", "two" and "BOOM" as three messages.
// It exits if a call does not behave as on a real socket, or if it can connect to PORT on loopback.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(x) ((x) ? (void)0 : (perror(#x), _exit(9)))
static const char *style;
static int door, state, queue[2];
static int is(const char *name) { return !strcmp(style, name); }

static void take(char *text, long n) {
  static char reply[1 << 20];
  text[n] = 0;
  if (!strcmp(text, "one\n")) state = 1;
  else if (state == 1 && !strcmp(text, "two\n")) state = 2;
  else if (state == 2 && !strcmp(text, "BOOM\n")) abort();
  else if (!strcmp(text, "big\n")) REQUIRE(write(door + 1, reply, sizeof reply) == sizeof reply);
  else state = 0;
}

static int epoll;

static void await(int fd) {
  struct pollfd fds[] = {{queue[0], POLLIN, 0}, {fd, POLLIN, 0}};
  struct epoll_event event = {EPOLLIN | EPOLLET, {.fd = fd}};
  fd_set set;
  FD_ZERO(&set);
  FD_SET(fd, &set);
  FD_SET(queue[0], &set);
  if (is("poll")) REQUIRE(poll(fds, 2, 1000) == 1 && fds[1].revents == POLLIN && fds[1].fd == fd);
  if (is("select")) REQUIRE(select(fd + 1, &set, NULL, NULL, NULL) == 1 && FD_ISSET(fd, &set) && !FD_ISSET(queue[0], &set));
  if (!is("epoll")) return;
  static int added;
  if (added < fd) REQUIRE(!epoll_ctl(epoll, EPOLL_CTL_ADD, added = fd, &event));
  REQUIRE(epoll_wait(epoll, &event, 1, -1) == 1 && event.data.fd == fd);
}

static void *talk(void *argument) {
  int fd = (long)argument;
  char text[64];
  if (is("sleepy")) usleep(20000);
  FILE *stream = is("stdio") ? fdopen(dup(fd), "r") : NULL;
  while (stream && fgets(text, sizeof text, stream)) take(text, strlen(text));
  for (long n = 1; n;) {
    struct iovec parts[] = {{text, 2}, {text + 2, sizeof text - 3}};
    await(fd);
    n = is("poll") ? readv(fd, parts, 2) : recv(fd, text, sizeof text - 1, is("epoll") || is("spin") ? MSG_DONTWAIT : 0);
    REQUIRE(n >= 0 || (is("spin") && errno == EAGAIN));
    if (n > 0) take(text, n), REQUIRE(send(fd, "ok", 2, 0) == 2);
    if (n > 0 && is("epoll")) {
      while (recv(fd, text, 1, MSG_PEEK | MSG_DONTWAIT) > 0) REQUIRE(read(fd, text, 1) == 1);
    }
  }
  close(fd);
  return NULL;
}

static void *work(void *unused) {
  for (long fd; read(queue[0], &fd, sizeof fd) > 0;) talk((void *)fd);
  return unused;
}

static void serve_datagrams(void) {
  for (;;) {
    char text[64], control[64];
    struct sockaddr_in from;
    struct iovec part = {text, sizeof text - 1};
    struct msghdr m = {&from, sizeof from, &part, 1, control, sizeof control, 0};
    await(door);
    long n = recvmsg(door, &m, 0);
    REQUIRE(n >= 0 && from.sin_addr.s_addr == htonl(INADDR_LOOPBACK) && CMSG_FIRSTHDR(&m)->cmsg_type == IP_PKTINFO);
    take(text, n);
    REQUIRE(sendto(door, "ok", 2, 0, (void *)&from, sizeof from) == 2);
  }
}

// As look-ups of names and interfaces do.
static void use_sockets(void) {
  for (int i = 0; i < 200; i++) REQUIRE(!close(socket(AF_INET, SOCK_DGRAM, 0)));
}

int main(int argc, char **argv) {
  REQUIRE(argc == 4);
  style = argv[2];
  int udp = !strcmp(argv[1], "udp"), local = !strcmp(argv[1], "unix"), on = 1;
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(atoi(argv[3])), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr_un path = {AF_UNIX, "door"};
  REQUIRE((!address.sin_port || connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address)) && !pipe(queue));
  if (is("crowded")) use_sockets(), REQUIRE(socket(AF_INET, SOCK_DGRAM, 0) >= 0);
  epoll = epoll_create1(0);
  door = socket(local ? AF_UNIX : AF_INET, (udp ? SOCK_DGRAM : SOCK_STREAM) | (is("spin") ? SOCK_NONBLOCK : 0), 0);
  REQUIRE(!(local ? bind(door, (void *)&path, sizeof path) : bind(door, (void *)&address, sizeof address)));
  if (udp) REQUIRE(!setsockopt(door, IPPROTO_IP, IP_PKTINFO, &on, sizeof on)), serve_datagrams();
  REQUIRE(!listen(door, 1));
  if (is("crowded")) use_sockets();
  pthread_t thread;
  sigset_t all;
  sigfillset(&all);
  if (is("pool")) sigdelset(&all, SIGABRT), sigprocmask(SIG_BLOCK, &all, NULL), pthread_create(&thread, NULL, work, NULL);
  if (is("prefork") && fork() && fork()) return wait(NULL) < 0;
  for (;;) {
    await(door);
    long fd = accept(door, NULL, NULL);
    if (fd < 0) REQUIRE(is("spin") && errno == EAGAIN);
    else if (is("pool")) REQUIRE(write(queue[1], &fd, sizeof fd) > 0);
    else if (is("thread") || is("sleepy")) pthread_create(&thread, NULL, talk, (void *)fd);
    else if (!is("fork")) talk((void *)fd);
    else if (fork()) close(fd);
    else talk((void *)fd), _exit(0);
  }
}
