package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// patient crashes on each input at a line of its own. The first fault needs no
// sanitizer, and each of the others is seen by one.
const patient = `#include <stdio.h>
#include <stdlib.h>
int main(void) {
	int input = getchar(), *volatile none = 0, *volatile heap = malloc(sizeof(int));
	if (input == 'n') *none = 1;
	if (input == 'a') heap[1] = 1;
	if (input == 'u') printf("%d", input + 0x7fffffff);
	if (input == 'm' && *heap) puts("set");
	free(heap);
	return 0;
}
`

const (
	patientFile = "patient.c"
	faults      = "naum" // in the order of their lines
	firstFault  = 5
)

// commandLimit ends a check whose tool hangs.
const commandLimit = 2 * time.Minute

var clangVersion = regexp.MustCompile(`clang version ((\d+)[.\d]*)`)

// bench builds and runs small programs in a temporary folder.
type bench struct {
	Tools
	ctx        context.Context
	dir        string
	clangMajor int
}

func (b *bench) checks() []check {
	return []check{
		{name: "clang", run: b.checkClang, gate: true},
		{name: "fgo-cc", run: b.checkC, gate: true},
		{name: "fgo-c++", run: b.checkCXX},
		{name: "symbolising", run: b.checkSymbols},
		{name: "--socket", run: b.checkSocket},
		{name: "vm.mmap_rnd_bits", run: func() finding { return judgeRandomBits(sysctl("vm/mmap_rnd_bits"), b.clangMajor) }},
		{name: "ASan", run: func() finding { return b.checkSanitizer("address", 'a') }},
		{name: "UBSan", run: func() finding { return b.checkSanitizer("undefined", 'u') }},
		{name: "MSan", run: func() finding { return b.checkSanitizer("memory", 'm') }},
	}
}

// run runs one of fgo's commands. Its error is the line that says most of a failure.
func (b *bench) run(tool string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(b.ctx, commandLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(b.Dir, tool), args...)
	cmd.Dir, cmd.WaitDelay = b.dir, time.Second
	output, err := cmd.CombinedOutput()
	if err == nil {
		return string(output), nil
	}
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "error") || strings.Contains(line, "cannot") || strings.HasPrefix(line, "fgo:") {
			return "", errors.New(strings.TrimSpace(line))
		}
	}
	return "", err
}

func (b *bench) compile(tool, file, source, program string, flags ...string) error {
	if err := os.WriteFile(filepath.Join(b.dir, file), []byte(source), 0o666); err != nil {
		return err
	}
	_, err := b.run(tool, append(flags, file, "-o", program)...)
	return err
}

func (b *bench) checkClang() finding {
	const install = "install clang 14 or later (apt-get install clang), or set FGO_CLANG to one"
	if _, err := exec.LookPath(filepath.Join(b.Dir, "fgo-cc")); err != nil {
		return finding{failed, "there is no fgo-cc in " + b.Dir, "install fgo, fgo-cc and fgo-c++ in one folder"}
	}
	text, err := b.run("fgo-cc", "--version")
	if err != nil {
		return finding{failed, err.Error(), install}
	}
	match := clangVersion.FindStringSubmatch(text)
	if match == nil {
		first, _, _ := strings.Cut(text, "\n")
		return finding{failed, "the compiler is not clang: " + first, install}
	}
	b.clangMajor, _ = strconv.Atoi(match[2]) // digits
	detail := match[1]
	if _, after, found := strings.Cut(text, "InstalledDir: "); found {
		dir, _, _ := strings.Cut(after, "\n")
		detail += " in " + dir
	}
	return finding{level: passed, detail: detail}
}

func (b *bench) checkC() finding {
	if err := b.compile("fgo-cc", patientFile, patient, "plain"); err != nil {
		return finding{failed, err.Error(), "use clang 14 or later, with a linker and the C headers (apt-get install clang binutils libc6-dev)"}
	}
	return finding{level: passed, detail: "builds a C program"}
}

func (b *bench) checkCXX() finding {
	const source = "#include <new>\nint main() { try { throw std::bad_alloc(); } catch (...) {} }\n"
	if err := b.compile("fgo-c++", "patient.cc", source, "cxx"); err != nil {
		return finding{warning, err.Error(), "install the C++ library of the newest GCC on this machine (apt-get install g++, or libstdc++-N-dev)"}
	}
	return finding{level: passed, detail: "builds a C++ program"}
}

// provoke requires that a program is clean by itself and crashes at a fault's line.
func (b *bench) provoke(program string, fault byte) error {
	path := filepath.Join(b.dir, program)
	if site, err := b.Crash(b.ctx, path, nil); err != nil {
		return err
	} else if site != nil {
		return errors.New("a correct program crashes")
	}
	site, err := b.Crash(b.ctx, path, []byte{fault})
	line := firstFault + strings.IndexByte(faults, fault)
	switch {
	case err != nil:
		return err
	case site == nil:
		return errors.New("a faulty program does not crash")
	case filepath.Base(site.File) != patientFile || site.Line != line:
		return fmt.Errorf("a crash at %s:%d is placed at %q, line %d", patientFile, line, site.File, site.Line)
	}
	return nil
}

func (b *bench) checkSymbols() finding {
	if err := b.provoke("plain", 'n'); err != nil {
		return finding{failed, err.Error(), "set TMPDIR to a folder that allows running programs, and use a clang that does not strip them"}
	}
	return finding{level: passed, detail: "a crash gets its file and line"}
}

func (b *bench) checkSanitizer(name string, fault byte) finding {
	flag := "-fsanitize=" + name
	if err := b.compile("fgo-cc", patientFile, patient, name, flag); err != nil {
		return finding{warning, err.Error(), fmt.Sprintf("for %s, install clang's runtimes (apt-get install libclang-rt-%d-dev)", flag, b.clangMajor)}
	}
	if err := b.provoke(name, fault); err != nil {
		return finding{warning, err.Error(), fmt.Sprintf("for %s, lift any ulimit -v, and run sudo sysctl vm.mmap_rnd_bits=%d or use clang 18 or later", flag, maxRandomBits)}
	}
	return finding{level: passed, detail: flag + " finds a fault"}
}
