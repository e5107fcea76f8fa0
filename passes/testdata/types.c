// Each call_x has the source type of x, and all have one IR signature.
struct apple;
struct pear { int (*self)(struct pear *, int (*)(struct pear)); };

int apple(struct apple *a, void *p) { return 1; }
int pear(struct pear *a, void *p) { return 2; }
int nested(struct pear *a, int (*p)(struct pear)) { return 3; }

int call_apple(int (*f)(struct apple *, void *)) { return f(0, 0); }
int call_pear(int (*f)(struct pear *, void *)) { return f(0, 0); }
int call_nested(struct pear *p) { return p->self(0, 0); }
