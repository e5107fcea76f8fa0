// C++ features that a rewriter of IR can trip over. It prints what each computes.
#include <coroutine>
#include <cstdio>
#include <cstdlib>

#define APART __attribute__((noinline))

struct Noisy {
  const char *name;
  ~Noisy() { std::printf("~%s\n", name); }
};

struct Shape {
  virtual ~Shape() = default;
  virtual int area() const = 0;
};
struct Named {
  virtual const char *name(int, ...) const { return "named"; }
};
struct Square : Shape, virtual Named {
  int side;
  explicit Square(int s) : side(s) {}
  int area() const override { return side * side; }
};
struct Cube : Named, Shape {
  int area() const override { return 6; }
};

template <class T, int N> APART T power(T x) {
  if constexpr (N == 0) return 1;
  else return x > 100 ? x : x * power<T, N - 1>(x);
}

APART void thrower(int x) {
  Noisy local{"thrower"};
  if (x == 1) throw 10;
  if (x == 2) throw Square(4);
  if (x == 3) throw "text";
}

APART int catcher(int x) {
  try {
    try {
      Noisy local{"catcher"};
      thrower(x);
    } catch (int n) {
      return n;
    } catch (...) {
      throw;
    }
  } catch (const Shape &s) {
    return s.area();
  } catch (const char *) {
    return -1;
  }
  return 0;
}

struct Counter {
  struct promise_type {
    int value = -1;
    Counter get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int v) { return value = v, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { std::abort(); }
  };
  std::coroutine_handle<promise_type> handle;
};

// Suspends by symmetric transfer, which is a musttail call.
struct Pass {
  bool await_ready() { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<>) { return std::noop_coroutine(); }
  void await_resume() {}
};

APART Counter count(int limit) {
  Noisy local{"coroutine"};
  for (int i = 0; i < limit; i++) {
    co_await Pass{};
    if (i != 1) co_yield i;
  }
}

inline int shared = std::puts("dynamic initialiser") > 0;
thread_local Noisy per_thread{"thread_local"};

APART int call(const Shape &s, int (Shape::*method)() const) { return s.area() + (s.*method)(); }

int main(int argc, char **) {
  static Noisy lasting{per_thread.name};
  for (int x = 0; x < 4; x++) std::printf("%d\n", catcher(x));
  Square square(argc + 2);
  int (*lambda)(int) = [](int x) { return x + shared; };
  std::printf("%d %d %s %d\n", call(square, &Shape::area), call(Cube(), &Shape::area), square.name(0), lambda(argc));
  std::printf("%ld %g\n", power<long, 3>(argc + 1), power<double, 2>(argc + .5));
  auto handle = count(argc + 3).handle;
  for (handle.resume(); !handle.done(); handle.resume()) std::printf("%d\n", handle.promise().value);
  handle.destroy();
  std::exit(0);
}
