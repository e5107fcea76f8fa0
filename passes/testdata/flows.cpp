// A comment lists all that the line's indirect call may run, by part of the name.
#include <functional>

struct Base {
  virtual int first(int) = 0;
  virtual int second(int);
};
struct Derived : Base {
  int first(int) override;
  int second(int) override;
};
int Base::second(int x) { return x; }
int Derived::first(int x) { return x + 1; }

namespace ns {
template <class T> struct Box {
  long padding[5];
  T (*fn)(T);
};
} // namespace ns
int boxed(int);
ns::Box<int> box{{}, boxed};

void keep(std::function<int(int)> &);
void make(int n) {
  std::function<int(int)> f = [n](int x) { return x + n; };
  keep(f);
}

int slot(Base *b) { return b->second(1); }         // calls 4Base6second 7Derived6second
int member(ns::Box<int> *b) { return b->fn(1); }   // calls 5boxed
int erased(std::function<int(int)> &f) { return f(1); } // optimised calls _M_invoke
