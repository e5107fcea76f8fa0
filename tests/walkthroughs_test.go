package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

// A step is a block of commands, and a block of lines that they print among others.
var step = regexp.MustCompile("(?s)```sh\n(.*?)```\n+```text\n(.*?)```")

func TestWalkThroughs(t *testing.T) {
	root, bin := testkit.Root(t), testkit.Bin(t)
	page, err := os.ReadFile(filepath.Join(root, "docs", "walkthroughs.md"))
	if err != nil {
		t.Fatal(err)
	}
	sections := strings.Split(string(page), "\n## ")[1:]
	if len(sections) == 0 {
		t.Fatal("the page has no section")
	}
	for _, section := range sections {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples"))); err != nil {
				t.Fatal(err)
			}
			steps := step.FindAllStringSubmatch(section, -1)
			if len(steps) == 0 || len(steps) != strings.Count(section, "```sh") {
				t.Fatal("every block of commands needs a block of output after it")
			}
			for _, s := range steps {
				commands := strings.ReplaceAll(s[1], "fgo fuzz ", "fgo fuzz -s 1 ")
				shell := exec.CommandContext(t.Context(), "bash", "-e", "-c", commands)
				shell.Dir = dir
				shell.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "FGO_CACHE="+testkit.RuntimeCache(t))
				output, err := shell.CombinedOutput()
				if err != nil {
					t.Fatalf("%s: %v\n%s", commands, err, output)
				}
				for line := range strings.Lines(s[2]) {
					if !strings.Contains(string(output), strings.TrimSpace(line)) {
						t.Fatalf("%s\ndid not print %q, but:\n%s", commands, line, output)
					}
				}
			}
		})
	}
}
