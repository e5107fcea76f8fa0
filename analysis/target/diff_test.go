package target

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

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

func utf16Text(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestDiffsOfGit(t *testing.T) {
	t.Parallel()
	old, now := beforePatch, afterPatch
	file := "src/" + now.name
	r := newRepository(t)
	r.commit("Start", file, old.text)
	r.git("tag", "old")
	r.commit("Change\n\n==1==ERROR: AddressSanitizer: SEGV\n #0 0x1 in main a.c:1\n--- \n- a list\n--- before\n+++ after\n- another", file, strings.Replace(now.text, "   with (some) more;\n", "", 1))
	write(t, r.dir, "logo.png", "\x00\x01\x02")
	write(t, r.dir, "README.md", "Call work(5);\n")
	write(t, r.dir, "progress.log", "10%\r100%\r\r\n@@ done\r")
	r.commit("Move every line down\n\n--- a/"+file+"\n+++ b/"+file+"\n@@ -1,3 +1,3 @@\n-quoted();\n+from_a_mail();", file, now.text)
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
		"binary":    r.git("diff", "--binary", "old"),
		"UTF-16":    utf16Text(t, strings.ReplaceAll(r.git("diff", "old"), "\n", "\r\n")),
		"git log":   r.git("log", "-p", "old.."),
		"reversed":  r.git("log", "-p", "--reverse", "old.."),
		"one line":  r.git("log", "-p", "--oneline", "old.."),
		"diff -ru":  plain,
		"CRLF":      strings.ReplaceAll(r.git("diff", "old"), "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, want, goalsOf(resolve(t, p, diff))...)
		})
	}

	p = load(t, testkit.Compile(t, file, old.text, "-O0"))
	targets := Resolve(p, read(t, r.git("diff", "old"), Options{OldSide: true}))
	expect(t, fmt.Sprintf("exact %s:4-5, exact %[1]s:9, exact %s, exact %s", old.name, old.at("removed"), old.at("changed")), targets...)

	if _, err := Read(strings.NewReader(r.git("diff", "--word-diff", "old")), "input", Options{}); err == nil {
		t.Error("a word diff is accepted")
	}
}

func TestDiffsOfOtherTools(t *testing.T) {
	const (
		hunk = "@@ -119,3 +119,3 @@\n a();\n-f();\n+g();\n b();\n"
		rule = "===================================================================\n"
		svn  = "--- parse.c\t(revision 1)\n+++ parse.c\t(working copy)\n"
	)
	for name, diff := range map[string]string{
		"quilt":      "Description: mend f\n--- before\n+++ after\n- a list\nIndex: p-1.0/parse.c\n" + rule + "--- p-1.0.orig/parse.c\n+++ p-1.0/parse.c\n" + hunk,
		"backup":     "--- parse.c.orig 2030-01-02 03:04:05 +0000\n+++ parse.c 2030-01-02 03:04:06 +0000\n" + hunk,
		"mailed":     "--- parse.c\n+++ parse.c\n@@ -118,4 +118,4 @@\n\n\ta();\n-f();\n+g();\n\tb();\n-- \nsignature\n",
		"no newline": "--- parse.c\n+++ parse.c\n@@ -120 +120 @@\n-f();\n\\ No newline at end of file\n+g();\n\\ No newline at end of file",
		"svn":        "Index: parse.c\n" + rule + svn + hunk + "Index: .\n" + rule + "--- .\t(revision 1)\n+++ .\t(working copy)\n\nProperty changes on: .\n## -0,0 +1 ##\n+*.o\n",
		"svn --git": "diff --git a/new b/new\nnew file mode 100644\n--- a/new\t(nonexistent)\n+++ b/new\t(working copy)\n@@ -0,0 +1 @@\n+text\n" +
			"Index: parse.c\n" + rule + "diff --git a/parse.c b/parse.c\n" + svn + hunk,
		"mail, then a refreshed one": "Subject: one\n\n--- a/parse.c\n+++ b/parse.c\n" + hunk + "Subject: two\n\n---\n README | 1 +\n\n--- a/README\n+++ b/README\n@@ -0,0 +1 @@\n+text\n",
	} {
		t.Run(name, func(t *testing.T) { expect(t, "moved parse.c:120", goalsOf(resolve(t, smallProgram(), diff))...) })
	}
}

func TestHunksKeepTheirLines(t *testing.T) {
	files, err := splitDiff(splitLines("--- a.c\r\n+++ a.c\r\n@@ -7,3 +8,3 @@ f\r\n\tone /* 1 */\r\n-two\r\n+ 2\xe9\r\n\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	h := files[0].hunks[0]
	before, after := h.sides()
	if h.oldStart != 7 || h.newStart != 8 || !slices.Equal(before, []string{"\tone /* 1 */", "two", ""}) || !slices.Equal(after, []string{"\tone /* 1 */", " 2\xe9", ""}) {
		t.Errorf("from line %d %q, from line %d %q", h.oldStart, before, h.newStart, after)
	}
}

func TestLoneCREndsALineOnlyForClang(t *testing.T) {
	t.Parallel()
	text := func(comment string, value int) string {
		return fmt.Sprintf("volatile int sink; /* one\rtwo */\n%s\nint main(void) {\n%s  sink = %d;\n}\n", comment, strings.Repeat("\n", 10), value)
	}
	old, now := text("// three", 1), text("/* three\rfour\r*/", 2)
	r := newRepository(t)
	r.commit("Start", "a.c", old)
	r.commit("Change", "a.c", now)
	expect(t, "exact a.c:17", resolve(t, source{"a.c", now}.load(t, "-O0"), r.git("show"))...)
	expect(t, "exact a.c:15", Resolve(source{"a.c", old}.load(t, "-O0"), read(t, r.git("show"), Options{OldSide: true}))...)
}

func TestUnreadableSourceChangedInsideALongComment(t *testing.T) {
	for _, hunk := range []string{
		" words\n-more words\n+other words\n words\n",
		"  * a\n- * f(x)\n+ * g(x)\n  * b\n",
		" a\n-f(x);\n+g(x);\n */\n",
	} {
		expect(t, string(MayAffect), resolve(t, smallProgram(), "--- parse.c\n+++ parse.c\n@@ -120,3 +120,3 @@\n"+hunk)...)
	}
}

func TestUnreadableSourceWithCodeThatLooksLikeAComment(t *testing.T) {
	for _, after := range []string{"f(int */* unused */);", `glob("*/x");`, "g(); // a */", "* p = 1;"} {
		expect(t, "moved parse.c:120", resolve(t, smallProgram(), "--- parse.c\n+++ parse.c\n@@ -120,2 +120,2 @@\n-f(\"/* a\");\n+f(\"/* b\");\n "+after+"\n")...)
		expect(t, "moved parse.c:120", resolve(t, smallProgram(), "--- parse.c\n+++ parse.c\n@@ -120,2 +120,2 @@\n-* p = 1;\n+* p = 2;\n "+after+"\n")...)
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
