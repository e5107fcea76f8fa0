package cc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fgo/internal/testkit"
	"fgo/internal/textfile"
)

func TestForkerCompilesWithoutWarnings(t *testing.T) {
	command := exec.Command(testkit.Need(t, testkit.Clangs[0]), strings.Fields("-Wall -Wextra -Werror -fsyntax-only src/forker.c")...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestOptions(t *testing.T) {
	tests := []struct {
		args, forClang       string
		harness, nothingToDo bool
	}{
		{args: "-fsanitize=fuzzer a.c", forClang: "a.c", harness: true},
		{args: "-fsanitize=address,fuzzer,undefined", forClang: "-fsanitize=address,undefined", harness: true},
		{args: "-fsanitize=fuzzer-no-link,address", forClang: "-fsanitize=address"},
		{args: "-fsanitize=fuzzer -fsanitize=fuzzer-no-link", harness: true},
		{args: "-fsanitize=fuzzer -fno-sanitize=fuzzer"},
		{args: "-fsanitize=fuzzer -fno-sanitize=all", forClang: "-fno-sanitize=all"},
		{args: "-fno-sanitize=all -fsanitize=fuzzer", forClang: "-fno-sanitize=all", harness: true},
		{args: "-targets=t -outdir=d -flto=thin -distance=f -O1", forClang: "-O1"},
		{args: "-o -flto -Xlinker -E -- -flto", forClang: "-o -flto -Xlinker -E -- -flto"},
		{args: "-E a.c", forClang: "-E a.c", nothingToDo: true},
		{args: "-E -include a.h a.c", forClang: "-E -include a.h a.c"},
		{args: "-Xclang", forClang: "-Xclang"},
	}
	for _, test := range tests {
		o, err := parseOptions(strings.Fields(test.args), func(string) string { return "" })
		if err != nil {
			t.Fatal(err)
		}
		if strings.Join(o.args, " ") != test.forClang || o.harness != test.harness || o.nothingToDo != test.nothingToDo {
			t.Errorf("%s: got %q, harness %v, nothing to do %v", test.args, o.args, o.harness, o.nothingToDo)
		}
	}
}

func TestResponseFileThatIncludesItselfIsLeftToClang(t *testing.T) {
	path := filepath.Join(t.TempDir(), "args")
	if err := os.WriteFile(path, []byte("-c @"+path+" @"+path), 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{"@" + path}
	if got, _ := expandResponseFiles(args); !slices.Equal(got, args) {
		t.Errorf("got %d arguments", len(got))
	}
}

func TestRuntimePrecedesTheCLibrary(t *testing.T) {
	for link, want := range map[string]string{
		"ld a.o -lgcc --as-needed -lgcc_s -lc -lgcc /l/crtendS.o /l/crtn.o": "ld FIRST a.o -lgcc --as-needed -lgcc_s LAST -lc -lgcc /l/crtendS.o /l/crtn.o",
		"ld a.o --start-group -lgcc -lc --end-group crtend.o":               "ld FIRST a.o --start-group -lgcc LAST -lc --end-group crtend.o",
		"ld -lc a.o crtn.o": "ld FIRST -lc a.o LAST -lc crtn.o",
		"ld @inputs":        "ld FIRST @inputs LAST -lc",
	} {
		if got := strings.Join(withInputs(strings.Fields(link), []string{"FIRST"}, []string{"LAST"}), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzResponseFile(f *testing.F) {
	f.Add([]byte(`-c "a b" 'c\'d' e\ f ""` + "\r\n"))
	f.Add([]byte("\xff\xfe-\x00c\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		args := splitResponse(textfile.Decode(data))
		if again := splitResponse(string(joinResponse(args))); !slices.Equal(again, args) {
			t.Errorf("%q is read back as %q", args, again)
		}
	})
}

func FuzzPlan(f *testing.F) {
	f.Add("clang version 14.0.6\nTarget: x86_64-pc-linux-gnu\nclang: \x1b[1merror: no\n (in-process)\n" +
		` "clang" "-cc1" "-emit-obj" "-o" "a\"\$.o" "-x" "c" "a.c"` + "\n" + ` "ld" "-m" "elf_x86_64" "-o" "p" "-lc"` + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, j := range parsePlan(text).jobs {
			switch j.kind() {
			case jobGenerate:
				if step := frontendJob(j, oldestClang, "ir"); step.source() != j.source() {
					t.Errorf("step 1 of %q reads %q", j, step.source())
				}
				if step := backendJob(j); step.source() != "-" {
					t.Errorf("step 2 of %q reads %q", j, step.source())
				}
			case jobLink:
				if linked := withInputs(j, []string{"first"}, []string{"last"}); slices.Index(linked, "last") < 0 {
					t.Errorf("%q lacks the runtime", linked)
				}
			}
		}
	})
}

func FuzzTargetPositions(f *testing.F) {
	f.Add(" src/a.c:12:3\r\n\nmain\n")
	f.Fuzz(func(t *testing.T, text string) {
		for position := range targetPositions(text) {
			if strings.Count(position, ":") != 1 || strings.Contains(position, "/") {
				t.Errorf("%q is not file:line", position)
			}
		}
	})
}
