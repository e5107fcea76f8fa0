package blame

import (
	"fmt"
	"strings"
	"testing"
)

// A comment says what decides its line's branch. "input" stands for anything that is not known.
const tool = `#include <getopt.h>
int verbose, level = 3, brief, mode, size, seen, loud;
struct settings { int deep, width; char *name; } settings;
enum { DEEP = 300 };
static struct option table[] = {{"brief", no_argument, &brief, 1}, {"deep", 0, NULL, DEEP}, {0}};
static struct row rows[] = {{"size", &size}};
static void note(void) { seen = 1; }
static void show(FILE *f, int all, int count) {
	if (all) puts("a"); // -a
	if (count) puts("c"); // input
	int verbose = getc(f);
	if (verbose) puts("v"); // input
}
static void parse(int argc, char **argv) {
	for (int c; (c = getopt_long(argc, argv, "vVl:m:s", table, NULL)) != -1;)
		switch (c) {
		case 'v':
		case 'V': verbose++; break;
		case 'l': level = atoi(optarg); settings.name = optarg; break;
		case 'm':
			if (!strcmp(optarg, "fast")) mode = 2;
			break;
		case 's': seen = 1; size = 1; break;
		case DEEP: settings.deep = 1; break;
		}
}
int main(int n, char **v) {
	int i, all = 0, first = n > 2 && !strcmp(v[1], "-f");
	for (i = 1; i < n; i++) {
		char *arg = v[i];
		if (!strcmp(arg, "-all") || !strcmp(arg, "-a") && 0) continue;
		else if (strcmp(arg, "-a") == 0) all = 1; // -a
		else if (!strcmp(arg, "-i")) loaded = slurp(v[++i]);
		else if (!strcmp(arg, "-wide") || !strcmp(arg, "--wide")) settings.width = 200;
	}
	const char *debug = getenv("TOOL_DEBUG");
	if (getenv("LOUD")) loud = 1; // $LOUD
	FILE *f = fopen(v[n - 1], "r");
	int kind = 0, c = getc(f);
	switch (c) { // input
	case 'k': kind = 1; note(); break;
	}
	show(f, all, c);
	if (verbose > 1) puts("v"); // -v -V
	if (level == 9 || brief) puts("l"); // -l --brief
	if (
#ifdef WIDE
		settings.width ||
#endif
		brief) puts("b"); // --wide --brief
	if (loaded[0] == 7) puts("7"); // -i input
	if (mode) puts("m"); // -m
	if (settings.deep) puts("d"); // --deep
	if (settings.name != NULL && settings.name[0] == 'x') puts("n"); // -l
	if (settings.width > 100) puts("w"); // --wide
	if (first) puts("f"); // -f
	if (debug && atoi(debug) > 1) puts("e"); // $TOOL_DEBUG
	if (loud) puts("e"); // $LOUD
	if (n > 5) puts("n"); // 
	if (isatty(1)) puts("t"); // 
	if (kind) puts("k"); // input
	if (seen) puts("s"); // -s input
	if (size) puts("s"); // -s input
	if (verbose && c == 'x') puts("x"); // -v -V input
	if (shared) puts("x"); // input
	if (quiet) puts("q"); // -q
}
`

const other = `int shared, quiet;
void scan(FILE *f) { fscanf(f, "%d", &shared); quiet = 0; }
void options(int argc, char **argv) { if (argv[1][1] == 'q') quiet = 1; }
`

func TestBranch(t *testing.T) {
	f := New([]string{"tool.c", "other.c", "gone.c"}, func(path string) string { return map[string]string{"tool.c": tool, "other.c": other}[path] })
	for i, line := range strings.Split(tool, "\n") {
		if _, want, noted := strings.Cut(line, " // "); noted {
			c := f.Branch(Place{"tool.c", i + 1})
			got := c.Options
			for _, name := range c.Variables {
				got = append(got, "$"+name)
			}
			if c.Input || !c.Outside {
				got = append(got, "input")
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: got %+v", line, c)
			}
		}
	}
}

// Each variable here is set from the one before it, several times over.
func TestAWebOfVariablesStaysSmall(t *testing.T) {
	source := "int main(int argc, char **argv) {\nif (argv[1][1] == 'a') v0 = 1;\n"
	for i := range 60 {
		source += fmt.Sprintf("v%d = v%d + v%[2]d; v%[1]d += v%[2]d;\n", i+1, i)
	}
	f := New([]string{"a.c"}, func(string) string { return source + "if (v3) f();\nif (v60) f();\n}\n" })
	if near, far := f.Branch(Place{"a.c", 63}), f.Branch(Place{"a.c", 64}); near.Input || len(near.Setters) != 1 || len(far.Setters) > 1 {
		t.Errorf("got %+v and %+v", near, far)
	}
}

func FuzzBranch(f *testing.F) {
	f.Add(tool)
	f.Fuzz(func(_ *testing.T, source string) {
		finder := New([]string{"a.c"}, func(string) string { return source })
		for line := range min(strings.Count(source, "\n")+2, 100) {
			finder.Branch(Place{"a.c", line})
			finder.Handles(Place{"a.c", line}, 1)
		}
	})
}
