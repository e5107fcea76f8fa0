package cc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"fgo/internal/summary"
	"fgo/internal/textfile"
)

// What a -distance= build carries: the header, the file's text and a NUL.
const (
	distanceSection = "__fgo_dist"
	distanceHeader  = "fgo-distance 1\n"
)

// maxListSize bounds a target or distance file. Each object holds a copy of the
// latter, and objdump's is about 1 MiB.
const maxListSize = 64 << 20

// distanceAssembly defines the section that carries a distance file. The COMDAT
// group leaves one copy per link, and the R flag keeps it under --gc-sections.
func distanceAssembly(file string) (string, error) {
	text, err := textfile.ReadFile(file, maxListSize)
	switch {
	case err != nil:
		return "", fmt.Errorf("-distance=: %w", err)
	case strings.TrimSpace(text) == "" || strings.Contains(text, "\x00"):
		return "", fmt.Errorf("-distance=: %s holds no distances; make it with fgo distance", file)
	}
	var assembly strings.Builder
	fmt.Fprintf(&assembly, ".pushsection %[1]s,\"aGR\",@progbits,%[1]s_group,comdat\n.asciz \"", distanceSection)
	for _, c := range []byte(distanceHeader + text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			assembly.Write([]byte{'\\', '0' + c>>6, '0' + c>>3&7, '0' + c&7})
		} else {
			assembly.WriteByte(c)
		}
	}
	assembly.WriteString("\"\n.popsection\n")
	return assembly.String(), nil
}

// moduleAssembly wraps assembly as a line of IR.
func moduleAssembly(assembly string) string {
	return "\nmodule asm \"" + strings.NewReplacer(`\`, `\5C`, `"`, `\22`, "\n", `\0A`).Replace(assembly) + "\"\n"
}

// distanceObject makes an object with only the distances in it. As the first of
// a link's inputs it wins over the copies in older objects.
func (s *session) distanceObject() (string, error) {
	assembly, err := distanceAssembly(s.opts.distance)
	if err != nil {
		return "", err
	}
	source := assembly + ".section .note.GNU-stack,\"\",@progbits\n"
	return s.compileObject("distance.o", []byte(source), []string{"-c", "-x", "assembler"})
}

// appendAFLGoLists adds a unit to the lists that AFLGo's first build leaves in
// dir. fgo does not read them, but AFLGo's scripts do.
func appendAFLGoLists(dir, targetsFile string, unit *summary.Unit) error {
	var targets map[string]bool
	if targetsFile != "" {
		// Like AFLGo, allow the file to be written after the build.
		text, err := textfile.ReadFile(targetsFile, maxListSize)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("-targets=: %w", err)
		}
		targets = targetPositions(text)
	}
	if err := os.MkdirAll(filepath.Join(dir, "dot-files"), 0o777); err != nil {
		return fmt.Errorf("-outdir=: %w", err)
	}
	for name, text := range aflgoLists(unit, targets) {
		if err := appendLocked(filepath.Join(dir, name), text); err != nil {
			return fmt.Errorf("-outdir=: %w", err)
		}
	}
	return nil
}

// targetPositions returns the file:line entries of a target list, without their
// folders and columns, which is how AFLGo matches them.
func targetPositions(text string) map[string]bool {
	positions := map[string]bool{}
	for line := range strings.Lines(text) {
		fields := strings.Split(path.Base(strings.TrimSpace(line)), ":")
		if len(fields) >= 2 {
			positions[fields[0]+":"+fields[1]] = true
		}
	}
	return positions
}

func aflgoLists(unit *summary.Unit, targets map[string]bool) map[string][]byte {
	position := func(line summary.Line) string {
		return path.Base(unit.Files[line.File]) + ":" + strconv.Itoa(int(line.Line))
	}
	var blocks, calls, functions, targetFunctions bytes.Buffer
	for _, function := range unit.Funcs {
		isTarget := false
		for _, block := range function.Blocks {
			if len(block.Lines) == 0 {
				continue
			}
			name := position(block.Lines[0])
			blocks.WriteString(name + ":\n") // AFLGo's scripts cut this colon off
			for _, call := range block.Calls {
				if call.Callee.Name != "" {
					calls.WriteString(name + "," + call.Callee.Name + "\n")
				}
			}
			isTarget = isTarget || slices.ContainsFunc(block.Lines, func(line summary.Line) bool { return targets[position(line)] })
		}
		functions.WriteString(function.Symbol.Name + "\n")
		if isTarget {
			targetFunctions.WriteString(function.Symbol.Name + "\n")
		}
	}
	return map[string][]byte{
		"BBnames.txt": blocks.Bytes(), "BBcalls.txt": calls.Bytes(),
		"Fnames.txt": functions.Bytes(), "Ftargets.txt": targetFunctions.Bytes(),
	}
}

// appendLocked keeps the lines of parallel compiles from mixing.
func appendLocked(name string, text []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	// Where there are no locks, one appending write is the next best thing.
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
