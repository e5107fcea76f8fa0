// Package shims writes a folder that looks like an AFLGo checkout, in both its old
// and its new layout, but whose commands run fgo.
package shims

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"fgo/internal/shell"
)

//go:embed fuzz.sh distance.sh distance.py
var scripts embed.FS

// mark is in every script, and tells a shim from a file that must be left alone.
const mark = "Written by fgo aflgo-shims"

// A shim is a link to one of fgo's compilers or a copy of a script.
type shim struct{ path, compiler, script string }

var shims = []shim{
	{path: "afl-clang-fast", compiler: "fgo-cc"},
	{path: "afl-clang-fast++", compiler: "fgo-c++"},
	{path: "afl-fuzz", script: "fuzz.sh"},
	{path: "scripts/genDistance.sh", script: "distance.sh"},
	{path: "scripts/gen_distance_fast.py", script: "distance.py"},

	{path: "instrument/aflgo-clang", compiler: "fgo-cc"},
	{path: "instrument/aflgo-clang++", compiler: "fgo-c++"},
	{path: "instrument/afl-clang-fast", compiler: "fgo-cc"},
	{path: "instrument/afl-clang-fast++", compiler: "fgo-c++"},
	{path: "afl-2.57b/afl-fuzz", script: "fuzz.sh"},
	{path: "distance/gen_distance_orig.sh", script: "distance.sh"},
	{path: "distance/gen_distance_fast.py", script: "distance.py"},
}

// Write makes or refreshes the shims in dir. fgo is the absolute path of the fgo
// command, which has the compilers beside it.
func Write(dir, fgo string) error {
	for _, s := range shims {
		if s.compiler != "" {
			if _, err := os.Stat(s.target(fgo)); err != nil {
				return fmt.Errorf("%s is not beside %s; install the three commands together", s.compiler, fgo)
			}
		}
		if path := filepath.Join(dir, s.path); !s.mayReplace(path) {
			return fmt.Errorf("%s exists and is not one of fgo's shims; name a new folder", path)
		}
	}
	for _, s := range shims {
		if err := s.write(filepath.Join(dir, s.path), fgo); err != nil {
			return fmt.Errorf("cannot write the shims: %w", err)
		}
	}
	return nil
}

func (s shim) target(fgo string) string { return filepath.Join(filepath.Dir(fgo), s.compiler) }

func (s shim) mayReplace(path string) bool {
	if target, err := os.Readlink(path); err == nil {
		return filepath.Base(target) == s.compiler
	}
	info, err := os.Stat(path)
	if err != nil {
		return true // nothing is there, or writing will say what is wrong
	}
	if !info.Mode().IsRegular() {
		return false
	}
	text, err := os.ReadFile(path)
	return err == nil && bytes.Contains(text, []byte(mark))
}

func (s shim) write(path, fgo string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if s.compiler != "" {
		return renameio.Symlink(s.target(fgo), path)
	}
	text, err := scripts.ReadFile(s.script)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, bytes.Replace(text, []byte("\nfgo=fgo\n"), []byte("\nfgo="+shell.Quote(fgo)+"\n"), 1), 0o777)
}
