struct ops {
  int id;
  int (*open)(int);
  int (*close)(int);
};
struct other {
  int id;
  int (*first)(int);
};
struct outer {
  long padding[3];
  struct inner {
    long a, b, c, d, e;
    int (*run)(int);
  } inner;
};
typedef struct {
  long padding[7];
  int (*step)(int);
} nameless;

int a(int), b(int), c(int), d(int), e(int), f(int), g(int), h(int), i(int), j(int);
extern int (*hook)(int), (*exposed)(int), (*const handlers[])(int);
int apply(int (*)(int), int);
int (*choose(int))(int);
void set(int (**)(int));
