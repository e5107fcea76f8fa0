package target

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

const project = `#include "include/a.h"
int outside(void);
static const char text[] =
#include "words.md"
;
int main(void) {
  /* One. */
#if 0
  never(1);
#endif
#ifdef _WIN32
  windows(1);
#endif
  return outside() + text[0];
}
static int unused(void) { return 1; }
== include/a.h
#define UNUSED 1 /* One. */
== include/forced.h
#define FORCED 1
== words.md
"one"
== lib/outside.c
int inner(void);
int outside(void) { return inner() + 1; }
== lib/inner.c
int inner(void) { return 1; }
== lib/unlinked.c
int unlinked(void) { return 1; }
== tests/a.c
int main(void) { return 1; }
== tools/mktables.c
int main(void) { return 1; }
== Makefile
CFLAGS = -O1
== CMakeLists.txt
project(one)
== start.S
	mov $1, %eax
== parse.y
/* One. */
== ops.def
/* One. */
== README.md
One.
`

func TestWhichChangesCanPassWithoutARun(t *testing.T) {
	r := newRepository(t)
	t.Chdir(r.dir)
	files := twoSides(project).files("old")
	for name, text := range files {
		write(t, r.dir, name, text)
	}
	objects := t.TempDir()
	run(t, objects, "clang", "-c", filepath.Join(r.dir, "lib/outside.c"), filepath.Join(r.dir, "lib/inner.c"))
	flags := []string{"-O0", filepath.Join(objects, "outside.o"), filepath.Join(objects, "inner.o")}
	r.commit("Start", "logo.png", "\x00\x01")
	same := build(t, r.dir, flags...)
	check := func(name string, want error) {
		t.Helper()
		r.git("add", "-A")
		p := same
		if name == "a.c" {
			p = build(t, r.dir, flags...)
		}
		diff := r.git("diff", "--cached")
		if err := Check(resolve(t, p, diff)); !errors.Is(err, want) || diff == "" {
			t.Errorf("%sgives %v, want %v", diff, err, want)
		}
		r.git("reset", "-q", "--hard")
	}
	for _, c := range []struct {
		name, from, to string
		want           error
	}{
		{"a.c", "/* One. */", "/* Two,\n     f(x); */", ErrNoTargets},
		{"a.c", "int main(void) {", "int\nmain( void )\n{", ErrNoTargets},
		{"a.c", "never(1)", "never(2)", ErrNoTargets},
		{"include/a.h", "One", "Two", ErrNoTargets},
		{"README.md", "One", "f(x);", ErrNoTargets},
		{"logo.png", "", "\x00\x02", ErrNoTargets},
		{"empty.c", "", "", ErrNoTargets},
		{"tests/a.c", "1", "2", ErrNoTargets},
		{"tests/new.c", "", "int main(void) {}\n", ErrNoTargets},
		{"lib/unlinked.c", "1", "2", ErrNoTargets},

		{"a.c", "return 1", "return 2", ErrNoGoals},
		{"a.c", "int outside", "#include <stdio.h>\nint outside", ErrNoGoals},
		{"include/a.h", "1", "2", ErrNoGoals},
		{"include/forced.h", "1", "2", ErrNoGoals},
		{"lib/inner.c", "1", "2", ErrNoGoals},
		{"tools/mktables.c", "1", "2", ErrNoGoals},
		{"Makefile", "1", "2", ErrNoGoals},
		{"CMakeLists.txt", "one", "two", ErrNoGoals},
		{"start.S", "1", "2", ErrNoGoals},
		{"parse.y", "One", "Two", ErrNoGoals},
		{"ops.def", "One", "Two", ErrNoGoals},
		{"firmware.bin", "", "\x00\x02", ErrNoGoals},

		{"a.c", "windows(1)", "windows(2)", nil},
		{"words.md", "one", "two", nil},
		{"lib/outside.c", "1", "2", nil},
	} {
		write(t, r.dir, c.name, strings.Replace(files[c.name], c.from, c.to, 1))
		check(c.name, c.want)
	}
	r.git("rm", "-q", "tests/a.c")
	check("", ErrNoTargets)
	r.git("rm", "-q", "lib/unlinked.c")
	check("", ErrNoGoals)
	r.git("mv", "include/forced.h", "include/other.h")
	check("", ErrNoGoals)

	for _, line := range []string{"Binary files old/lib.a and new/lib.a differ", "Only in new: config.h", "Submodule zlib 1234567..89abcde:"} {
		if err := Check(resolve(t, same, line+"\n--- README\n+++ README\n@@ -0,0 +1 @@\n+One.\n")); !errors.Is(err, ErrNoGoals) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAPatchFindsItsFileAmongNamesakes(t *testing.T) {
	dir := twoSides(`int util(void), other(void);
int main(void) { return util() + other(); }
== src/util.c
-int util(void) { return 1; }
+int util(void) { return 2; }
== src/sub/util.c
int other(void) { return 3; }
`).write(t)
	diff, p := diffOf(t, dir), build(t, filepath.Join(dir, "new"), "-O0", "src/util.c", "src/sub/util.c")
	t.Chdir(filepath.Join(dir, "old")) // which has the file unchanged
	for _, name := range []string{"src/util.c", "util.c", "lib/util.c"} {
		if got := resolve(t, p, strings.ReplaceAll(diff, "src/util.c", name)); brief(got...) != "exact util.c:1" || got[0].Function != "util" {
			t.Errorf("%s:\n%s", name, Render(got))
		}
	}

	// The program is a copy from before the patch, which is here.
	t.Chdir(filepath.Join(dir, "new"))
	if err := Check(resolve(t, build(t, filepath.Join(dir, "old"), "-O0", "src/util.c", "src/sub/util.c"), diff)); !errors.Is(err, ErrNoGoals) {
		t.Error(err)
	}
}
