package target

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

var (
	beforePatch = source{"café one.cxx", `volatile int sink;
/* A comment
   in the style of GNU. */
int gone(int n) {
  return n + 1; // @gone
}
int work(int n) {
  sink = 1;
  if (n > 9)
    return 0; // @removed
  sink = 2; // @after
  sink = 3; /* old words */
  if (n == 5) {
    sink = 4; // @changed
  }
  sink  =  5;
  return n;
}
int main(int argc, char **) { return work(argc); }
`}
	afterPatch = source{"café one.cxx", `volatile int sink;
/* A longer comment,
   with (some) more;
   in the style of GNU. */
int work(int n) {
  sink = 1;
  sink = 2; // @after
  sink = 3; /* new words */
  if (n == 5) {
    sink = 40; // @changed
    sink = 41;
    if (sink == 7) { // @test
      sink = 42; // @deep
    }
  }
  // Only the layout changes below.
  sink = 5;
  return n;
}
int main(int argc, char **) { return work(argc); }
`}
)

// repository commits files and returns what git prints.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	r := repository{t, t.TempDir()}
	r.git("init", "-q")
	return r
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	return run(r.t, r.dir, append([]string{"git", "-c", "user.name=Test", "-c", "user.email=test@example.org"}, args...)...)
}

func (r repository) commit(message, name, text string) {
	r.t.Helper()
	write(r.t, r.dir, name, text)
	r.git("add", "-A")
	r.git("commit", "-q", "-m", message)
}

func TestDiffsOfGit(t *testing.T) {
	t.Parallel()
	old, now := beforePatch, afterPatch
	file := "src/" + now.name
	r := newRepository(t)
	r.commit("Start", file, old.text)
	r.git("tag", "old")
	r.commit("Change\n\n==1==ERROR: AddressSanitizer: SEGV\n #0 0x1 in main a.c:1\n--- \n- a list", file, strings.Replace(now.text, "   with (some) more;\n", "", 1))
	write(t, r.dir, "logo.png", "\x00\x01\x02")
	write(t, r.dir, "README.md", "Call work(5);\n")
	r.commit("Move every line down", file, now.text)
	write(t, r.dir, "v1/"+file, old.text)
	write(t, r.dir, "v2/"+file, strings.TrimSuffix(now.text, "\n"))
	plain, _ := output(t, r.dir, "", nil, "diff", "-ruN", "v1", "v2")

	p := load(t, testkit.Compile(t, file, now.text+"\n", "-O0"))
	want := fmt.Sprintf("moved %s, exact %s-%d, exact %s, exact %s", now.at("after"), now.at("changed"), now.line("changed")+1, now.at("test"), now.at("deep"))
	for name, diff := range map[string]string{
		"git diff":  r.git("diff", "old"),
		"colour":    r.git("diff", "--color", "--stat", "-p", "old"),
		"no prefix": r.git("diff", "--no-prefix", "-U0", "old"),
		"mails":     r.git("format-patch", "--stdout", "old"),
		"git log":   r.git("log", "-p", "old.."),
		"diff -ru":  plain,
		"CRLF":      strings.ReplaceAll(r.git("diff", "old"), "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, want, keep(resolve(t, p, diff), func(t Target) bool { return t.IsGoal() })...)
		})
	}

	p = load(t, testkit.Compile(t, file, old.text, "-O0"))
	targets := Resolve(p, read(t, r.git("diff", "old"), Options{OldSide: true}))
	expect(t, fmt.Sprintf("exact %s:4-5, exact %[1]s:9, exact %s, exact %s", old.name, old.at("removed"), old.at("changed")), targets...)

	if _, err := Read(strings.NewReader(r.git("diff", "--word-diff", "old")), "input", Options{}); err == nil {
		t.Error("a word diff is accepted")
	}
}

func TestDiffsThatTouchNoCode(t *testing.T) {
	p := smallProgram()
	body := strings.Repeat("  step();\n", 20)
	r := newRepository(t)
	r.commit("Start", "src/main.c", body)
	for _, c := range [][2]string{
		{"README.md", "f(x);\n"},
		{"logo.png", "\x00\x01"},
		{"empty.c", ""},
		{"src/main.c", strings.Replace(body, "step();\n", "step( ); // first\n", 12)},
		{"tests/other.c", body},
	} {
		r.commit("Change", c[0], c[1])
		if err := Check(resolve(t, p, r.git("show"))); !errors.Is(err, ErrNoTargets) {
			t.Errorf("%s: %v", c[0], err)
		}
	}
	r.git("mv", "src/main.c", "src/start.c")
	r.git("rm", "-q", "tests/other.c")
	if err := Check(resolve(t, p, r.git("diff", "--cached"))); !errors.Is(err, ErrNoTargets) {
		t.Errorf("a rename and a removal: %v", err)
	}
}

func TestDiffOfANamesake(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	write(t, dir, "src/util.c", "ours")
	write(t, dir, "tests/util.c", "theirs")
	write(t, dir, "util.c", "theirs")
	patch := func(file string) string {
		return fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -5 +5 @@\n-f();\n+g();\n", file)
	}
	p := sketch("main " + filepath.Join(dir, "src/util.c") + " 1-9")
	expect(t, "exact util.c:5", resolve(t, p, patch("src/util.c"))...)
	expect(t, string(NotInProgram), resolve(t, p, patch("tests/util.c"))...)
	expect(t, string(NotInProgram), resolve(t, p, patch("util.c"))...)
	// With nothing on disk to tell, a tree that was moved is the safer guess.
	if got := resolve(t, p, patch("lib/util.c"))[0]; !got.IsGoal() || !strings.Contains(got.Reason, "not its folder") {
		t.Error(Render([]Target{got}))
	}
	if got := resolve(t, sketch("main /w/util.c 1-9", "f /w/sub/util.c 1-9"), patch("util.c"))[0]; got.Resolution != Exact || got.Function != "main" {
		t.Error(Render([]Target{got}))
	}
}

func TestDiffInsideALongComment(t *testing.T) {
	for _, hunk := range []string{
		" words\n-more words\n+other words\n words\n",
		"  * a\n- * f(x)\n+ * g(x)\n  * b\n",
		" a\n-f(x);\n+g(x);\n */\n",
	} {
		expect(t, string(NoTargets), resolve(t, smallProgram(), "--- parse.c\n+++ parse.c\n@@ -120,3 +120,3 @@\n"+hunk)...)
	}
}

func TestCodeThatLooksLikeAComment(t *testing.T) {
	for _, after := range []string{"f(int */* unused */);", `glob("*/x");`, "g(); // a */", "* p = 1;"} {
		expect(t, "exact parse.c:120", resolve(t, smallProgram(), "--- parse.c\n+++ parse.c\n@@ -120,2 +120,2 @@\n-f(\"/* a\");\n+f(\"/* b\");\n "+after+"\n")...)
		expect(t, "exact parse.c:120", resolve(t, smallProgram(), "--- parse.c\n+++ parse.c\n@@ -120,2 +120,2 @@\n-* p = 1;\n+* p = 2;\n "+after+"\n")...)
	}
}

func TestDiffSkipsLinesThatOnlyAnUncalledCopyHas(t *testing.T) {
	t.Parallel()
	s := source{"a.c", "volatile int sink;\nvoid set(int n) {\n  if (n)\n    sink = 1;\n  sink = 2;\n}\nint main(void) { set(0); }\n"}
	patch := "--- a.c\n+++ a.c\n@@ -2,0 +3,3 @@\n+  if (n)\n+    sink = 1;\n+  sink = 2;\n"
	p := s.load(t, "-O2")
	expect(t, "exact a.c:5", resolve(t, p, patch)...)
	expect(t, "moved a.c:5", resolve(t, p, "--- a.c\n+++ a.c\n@@ -3 +2,0 @@\n-  n++;\n")...)
}
