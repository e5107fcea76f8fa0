package target

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/internal/testkit"
)

// twoSides is a project before and after a patch. A line "== name" starts a file.
// A line that starts with "-" is only on the old side, and one with "+" only on the new.
type twoSides string

// write puts the two sides in the folders old and new of a new folder.
func (text twoSides) write(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for _, side := range []string{"old", "new"} {
		for name, content := range text.files(side) {
			write(t, dir, path.Join(side, name), content)
		}
	}
	return dir
}

func (text twoSides) files(side string) map[string]string {
	files, name := map[string]string{}, "a.c"
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\n")) {
		switch {
		case strings.HasPrefix(line, "== "):
			name = strings.TrimSpace(line[3:])
		case line[0] != '-' && line[0] != '+':
			files[name] += line
		case (line[0] == '-') == (side == "old"):
			files[name] += line[1:]
		}
	}
	return files
}

// marked lists the lines of a side that have "@old" or "@new" in them, as it is.
func (text twoSides) marked(side string) (places []string) {
	files := text.files(side)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for i, line := range strings.Split(files[name], "\n") {
			if strings.Contains(line, "@"+side) {
				places = append(places, placeSpec(path.Base(name), i+1, 0))
			}
		}
	}
	return places
}

// build compiles the units in a folder, but not those below it.
func build(t *testing.T, dir string, flags ...string) *analysis.Program {
	t.Helper()
	units, _ := filepath.Glob(filepath.Join(dir, "*.c*")) // the pattern is sound
	compiler := "fgo-cc"
	for i, unit := range units {
		if units[i] = filepath.Base(unit); strings.HasSuffix(unit, ".cc") {
			compiler = "fgo-c++"
		}
	}
	program := filepath.Join(t.TempDir(), "program")
	args := slices.Concat([]string{filepath.Join(testkit.Bin(t), compiler), "-w", "-Iinclude", "-o", program}, units, flags)
	if text, err := output(t, dir, "", []string{"FGO_CACHE=" + testkit.RuntimeCache(t)}, args...); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return load(t, program)
}

// diffOf compares the folders old and new.
func diffOf(t *testing.T, dir string) string {
	t.Helper()
	diff, _ := output(t, dir, "", nil, "diff", "-ruN", "old", "new") // it exits with 1
	return diff
}

func goalsOf(targets []Target) []Target {
	return keep(targets, func(t Target) bool { return t.IsGoal() })
}

const preamble = "volatile int sink;\n"

// The goals of a side are the lines that are marked for it. A side without marks is not tried.
var effects = []struct {
	name, level string
	text        twoSides
}{
	{"a table", "-O1", `
-static const int unit[2] = {1, 2};
+static const int unit[2] = {1, 0};
int main(int argc, char **argv) {
  sink = 1;
  sink = 100 / unit[argc & 1]; // @old @new
}`},
	{"a row that goes from a local table", "-O0", `
int main(int argc, char **argv) {
  static const int unit[] = {
    1,
-    2,
    3,
  };
  sink = 1;
  sink = 100 /
    argc;
  sink = unit[argc]; // @old @new
}`},
	{"a macro, through a macro and a table in a unit without code", "-O0", `
extern int sizes[];
#include "twice.h"
int main(int argc, char **argv) {
  sink = 1;
  sink = TWICE(argc); // @new
  sink = sizes[argc]; // @new
}
== include/twice.h
#include <sub/limit.h>
#define TWICE(n) \
  (2 * LIMIT * n)
== include/sub/limit.h
-#define LIMIT 4
+#define LIMIT 5
== sizes.c
#include <sub/limit.h>
int sizes[] = {1, LIMIT};`},
	{"a blank that gives a macro parameters", "-O0", `
int x;
-#define F (x) - 1
+#define F(x) - 1
int main(void) {
  sink = 1;
#if defined F
  sink = 2; // @new
#endif
}`},
	{"a macro that sizes an array", "-O0", `
-#define SIZE 8
+#define SIZE 4
struct s { char name[SIZE]; int other; } s;
int main(int argc, char **argv) {
  char local[SIZE];
  int name = 1;
  s.other = name;
  s.name[argc] = 1; // @new
  local[argc] = 2; // @new
}`},
	{"a macro in a condition", "-O0", `
-#define CHECKED 1
+#define CHECKED 0
int main(int argc, char **argv) {
  sink = 1;
#if CHECKED
  if (argc == 0) // @old
    return 1; // @old
#endif
  sink = 9 / argc; // @new
}`},
	{"a member and a typedef", "-O0", `
-typedef long count;
+typedef short count;
struct s {
  int same;
-  int size;
+  char size;
  count items;
} s;
int main(int argc, char **argv) {
  s.same = argc;
  s.size = argc; // @old @new
  s.items = argc; // @old @new
}`},
	{"a member that nothing uses", "-O0", `
typedef struct {
+  int padding;
  int size;
} header;
int main(int argc, char **argv) {
  sink = 1;
  sink = ((header *)argv[0])->size; // @old @new
}`},
	{"an enumerator moves those after it", "-O0", `
enum {
  FIRST,
+  NEW,
  SECOND,
  FIXED = 9,
};
int main(void) {
  sink = FIRST;
  sink = SECOND; // @old @new
  sink = FIXED;
}`},
	{"a local's type", "-O0", `
int main(int argc, char **argv) {
-  int n;
+  char n;
  sink = 1;
  n = argc; // @new
}`},
	{"an argument on a line of its own", "-O0", `
void put(int a, int b) {}
int main(void) {
  put(1, // @new
-      2);
+      3);
  sink = 1;
}`},
	{"a static of the same name in another unit", "-O0", `
-static int limit = 1;
+static int limit = 2;
int other(void);
int main(void) {
  sink = limit; // @new
  return other();
}
== b.c
static int limit = 7;
int other(void) { return limit; }`},
	{"a list that a function includes", "-O0", `
static const int codes[] = {
#include "codes.def"
};
int main(int argc, char **argv) {
  sink = 1;
  sink = codes[argc]; // @new
}
== codes.def
1,
-2,
+0,`},
	{"a static function that folds away", "-O2", `
static int usable(int n) {
-  return n != 0;
+  return 1;
}
int main(int argc, char **argv) {
  sink = 1;
  if (usable(argc))
    sink = 7 / argc; // @new
}`},
	{"an external function that folds away", "-O2", `
int usable(int n) {
-  return n != 0;
+  return 1;
}
int main(int argc, char **argv) {
  sink = 1;
  if (usable(argc))
    sink = 7 / argc; // @new
}`},
	{"a comment that opens in one hunk and closes in another", "-O0", `
int main(int argc, char **argv) {
  sink = 1;
+  /*
  if (argc == 0) { // @old








    return 1; // @old
  }
+  */
  sink = 9 / argc; // @new
}`},
	{"#if 0", "-O0", `
int main(int argc, char **argv) {
  sink = 1;
+#if 0
  if (argc == 0) // @old
    return 1; // @old
+#endif
  sink = 9 / argc; // @new
}`},
	{"a changed condition", "-O0", `
int main(int argc, char **argv) {
  sink = 1;
-#ifdef __linux__
+#ifdef _WIN32
  sink = 2; // @old
#else
  sink = 3; // @new
#endif
}`},
	{"a line comment that swallows the next line", "-O0", `
int main(int argc, char **argv) {
-  // a note
+  // a note \
  argc++; // @old
  sink = argc; // @new
}`},
	{"blanks between operators", "-O0", `
int main(int argc, char **argv) {
-  sink = - -argc;
+  sink = --argc; // @new
}`},
	{"an added check, with its variable", "-O0", `
int main(int argc, char **argv) {
+  int limit;
  sink = 1;
  if (argc > 1) {
+    limit = 9;
+    if (argc > limit)
+      return 1;
    /* Now use it. */
    int unused;
    sink = argv[argc][0]; // @old
  }
}`},
	{"a check around old code", "-O0", `
int main(int argc, char **argv) {
  sink = 1;
+  if (argc) { // @new
-  sink = 9 / argc; // @old
+    sink = 9 / argc;
+  }
  sink = 2;
}`},
	{"a check at the end of a branch", "-O0", `
int main(int argc, char **argv) {
  if (argc > 1) {
    sink = argc; // @old
+    if (sink > 9)
+      return 1;
  } else {
    sink = 2;
  }
  sink = argv[sink][0]; // @old
}`},
	{"a check at the end of a loop", "-O0", `
int main(int argc, char **argv) {
  while (argc--) { // @old
    sink += argc; // @old
+    if (sink > 9)
+      return 1;
  }
  sink = 2;
}`},
	{"an added case", "-O0", `
int main(int argc, char **argv) {
  switch (argc) { // @old
  case 1:
    sink = 1;
    break;
+  case 2:
+    return 2;
  case 3:
    sink = 3;
  }
}`},
	{"an old-style definition with two headings", "-O0", `
#ifdef __STDC__
int half(int n) {
#else
int half(n) int n; {
#endif
+  if (!n) return 0;
  return 8 / n; // @old
}
static int third(n) int n;
{
+  if (!n) return 0;
  return 9 / n; // @old
}
int main(int argc, char **argv) { return half(argc) + third(argc); }`},
	{"a constant in a class", "-O0", `
== a.cc
extern volatile int sink;
namespace n {
template <class T = int> class Box {
 public:
  Box() : size{1}, used(0) {}
  int room() const {
    return limit - used; // @new
  }
 private:
-  static constexpr int limit = 4;
+  static constexpr int limit = 5;
  T size, used;
};
}
int main() { sink = n::Box<>().room(); }`},
}

func TestAPatchIsAimedAtItsEffect(t *testing.T) {
	for _, c := range effects {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			text := preamble + c.text[1:] + "\n"
			dir := text.write(t)
			entries := stored(t, read(t, diffOf(t, dir), Options{}))
			for _, side := range []string{"old", "new"} {
				want := text.marked(side)
				if want == nil {
					continue
				}
				targets := Resolve(build(t, filepath.Join(dir, side), c.level), PatchSide(entries, side == "old"))
				var got []string
				for _, goal := range goalsOf(targets) {
					for line := goal.Line; line <= max(goal.Line, goal.EndLine) && goal.FromPatch(); line++ {
						got = append(got, placeSpec(path.Base(goal.File), line, 0))
					}
				}
				if !slices.Equal(got, want) {
					t.Errorf("the %s side gives %v, want %v\n%s", side, got, want, Render(targets))
				}
			}
		})
	}
}

func TestManyUsesGiveAGoalForEachFunction(t *testing.T) {
	t.Parallel()
	uses := strings.Repeat("  if (sink)\n    sink = LIMIT;\n", maxUses)
	dir := twoSides(fmt.Sprintf("%s-#define LIMIT 1\n+#define LIMIT 2\nvoid f(void) {\n%s}\nint main(void) {\n%[2]s  f();\n}\n", preamble, uses)).write(t)
	targets := resolve(t, build(t, filepath.Join(dir, "new"), "-O0"), diffOf(t, dir))
	if expect(t, "moved a.c:5-67, moved a.c:71-133", targets...); len(targets[0].Blocks) != maxUses {
		t.Error(Render(targets))
	}
}

func TestAChangeWithoutAGoalIsListed(t *testing.T) {
	t.Parallel()
	dir := twoSides("-#define UNUSED 1\n+#define UNUSED 2\nint main(void) {\n-  return 0;\n+  return 1;\n}\n== Makefile\n+CFLAGS = -O3\n").write(t)
	expect(t, fmt.Sprintf("exact a.c:3, %s, %s", MayAffect, NoCode), resolve(t, build(t, filepath.Join(dir, "new"), "-O0"), diffOf(t, dir))...)
}

// The sources are garbage here, and do not fit the program.
func TestAChangedTokenNeverPasses(t *testing.T) {
	t.Parallel()
	dir := sides(steps, steps).write(t)
	p, random := build(t, filepath.Join(dir, "new"), "-O0"), rand.New(rand.NewPCG(3, 4))
	words := strings.Split("{ } { } ( ) ( ) [ ] ; ; ; , = : . * a b main sink if else for do while switch case return struct enum static namespace "+
		"\n \n \n \n \n\r \n#define \n#ifdef \n#else\n \n#endif\n \n#include", " ")
	garbage := func(n int) (text string) {
		for range random.IntN(n) {
			text += words[random.IntN(len(words))] + " "
		}
		return text
	}
	for range 300 {
		before, after := []string{"", "int main() {"}[random.IntN(2)]+garbage(60), garbage(60)
		write(t, dir, "old/a.c", before+garbage(9)+after)
		write(t, dir, "new/a.c", before+" changed "+garbage(9)+after)
		diff := diffOf(t, dir)
		for _, oldSide := range []bool{false, true} {
			isInCondition := strings.Contains(before, "#if")
			if err := Check(Resolve(p, read(t, diff, Options{OldSide: oldSide}))); errors.Is(err, ErrNoTargets) && !isInCondition {
				t.Fatalf("%s%v", diff, err)
			}
		}
	}
}
