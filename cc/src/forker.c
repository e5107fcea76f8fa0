// Preloaded into clang, this stops the process just before main and runs main
// in a forked child for each command. See forker.go for the reason.
//
// The first command is the process's own. Each further one is a message on the
// socket with four descriptors: the three standard streams, and a file with the
// number of arguments, the arguments and the environment, each ended by a NUL.
// The answer to every command is the child's wait status.
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, DESCRIPTORS = STREAMS + 1, FAILED = 127 };

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);

static main_function *real_main;

static int receive(int channel, int descriptors[DESCRIPTORS]) {
  char byte;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(DESCRIPTORS * sizeof(int))];
  struct iovec data = {&byte, 1};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  if (recvmsg(channel, &message, 0) != 1 || message.msg_controllen != sizeof control) return 0;
  memcpy(descriptors, CMSG_DATA(CMSG_FIRSTHDR(&message)), DESCRIPTORS * sizeof(int));
  return 1;
}

static int run_command(const int descriptors[DESCRIPTORS]) {
  off_t size = lseek(descriptors[STREAMS], 0, SEEK_END);
  char *text = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptors[STREAMS], 0);
  char **words = calloc(size + 2, sizeof *words);
  if (text == MAP_FAILED || !words) _exit(FAILED);
  int argc = atoi(text), count = 0;
  for (char *word = strchr(text, 0) + 1; word < text + size; word = strchr(word, 0) + 1) {
    words[count++] = word;
    if (count == argc) count++; // the null that ends argv
  }
  for (int i = 0; i < DESCRIPTORS; i++) {
    if (i < STREAMS) dup2(descriptors[i], i);
    close(descriptors[i]);
  }
  environ = words + argc + 1;
  return real_main(argc, words, environ);
}

// Returns in a child. The parent waits for it and answers.
static int in_child(int channel) {
  pid_t parent = getpid(), child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent) _exit(FAILED);
    return 1;
  }
  int status;
  if (child < 0) _exit(FAILED);
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) _exit(FAILED);
  if (write(channel, &status, sizeof status) != sizeof status) _exit(FAILED);
  return 0;
}

static int serve(int argc, char **argv, char **envp) {
  const char *number = getenv("__FGO_CC_CHANNEL");
  if (!number) return real_main(argc, argv, envp);
  int channel = atoi(number);
  fcntl(channel, F_SETFD, FD_CLOEXEC);
  unsetenv("__FGO_CC_CHANNEL");
  unsetenv("LD_PRELOAD");
  if (in_child(channel)) return real_main(argc, argv, environ);
  int descriptors[DESCRIPTORS];
  while (receive(channel, descriptors)) {
    if (in_child(channel)) return run_command(descriptors);
    for (int i = 0; i < DESCRIPTORS; i++) close(descriptors[i]);
  }
  _exit(0);
}

int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini, void *loader_fini, void *stack_end) {
  real_main = main;
  start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
  return start(serve, argc, argv, init, fini, loader_fini, stack_end);
}
