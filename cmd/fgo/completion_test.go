package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

// inShell runs code in a shell that has loaded the completion script.
func inShell(t *testing.T, shell, setup, code string) string {
	t.Helper()
	dir := t.TempDir()
	script := completionScripts[shell](completedCommands(newApp()))
	if err := os.WriteFile(filepath.Join(dir, "script"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(testkit.Need(t, shell), "-c", setup+"source ./script; "+code)
	command.Dir, command.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", shell, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"fgo hot":                "hotspots",
		"fgo report out --so":    "--source-root",
		"fgo report --format ma": "markdown",
		"fgo completion z":       "zsh",
		"fgo report -- out --so": "",
	} {
		bash := inShell(t, "bash", "", "COMP_WORDS=("+line+`); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _fgo; echo "${COMPREPLY[@]}"`)
		fish, _, _ := strings.Cut(inShell(t, "fish", "", "complete -C '"+line+"'; true"), "\t")
		if bash != want || fish != want {
			t.Errorf("%s: bash offers %q and fish %q, want %q", line, bash, fish, want)
		}
	}
	// zsh completes only on a terminal, so this looks at what it is asked to offer.
	zsh := inShell(t, "zsh", "autoload compinit; compinit -uD; ",
		`_arguments() { print -rl -- "$@" }; words=(fgo report --); CURRENT=3; $_comps[fgo]`)
	if !strings.Contains(zsh, "*--format[") || !strings.Contains(zsh, ":value:(html markdown sarif)") {
		t.Errorf("zsh is asked to offer:\n%s", zsh)
	}
}

func TestCompletionChoicesBelongToFlags(t *testing.T) {
	for key := range completionChoices {
		name, flag, _ := strings.Cut(key, " ")
		command := newApp().Command(name)
		if command == nil {
			t.Errorf("there is no command %s", name)
			continue
		}
		names := []string{""}
		for _, f := range command.Flags {
			names = append(names, f.Names()...)
		}
		if !slices.Contains(names, flag) {
			t.Errorf("%s has no flag %s", name, flag)
		}
	}
}
