package launch

import (
	"debug/elf"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fgo/analysis"
)

// pin keeps a file of the build open, so that it outlasts a new build in its place.
type pin struct {
	path, real string // as the graph has it, and without links
	file       *os.File
	info       os.FileInfo
	sum        uint32
	preloads   bool // it is a library for which the loader accepts a preloaded copy
}

// Pin ties the Spec and its copies to the files that the program and, if p is not nil,
// its instrumented libraries are now. One that cannot be read fails later, when it is used.
func (s Spec) Pin(p *analysis.Program) Spec {
	modules := []analysis.Module{{Path: s.Path}}
	if p != nil && len(p.Modules) > 0 {
		modules = append(modules, p.Modules[1:]...)
	}
	s.pins = nil
	for _, module := range modules {
		file, err := os.Open(module.Path)
		if err != nil {
			continue
		}
		pinned := &pin{path: module.Path, real: realPath(module.Path), file: file}
		if pinned.info, err = file.Stat(); err != nil {
			continue
		}
		if library, err := elf.NewFile(file); err == nil && !module.Opened && module.Path != s.Path {
			names, _ := library.DynString(elf.DT_SONAME)
			pinned.preloads = len(names) > 0
		}
		pinned.sum = pinned.checksum()
		s.pins = append(s.pins, pinned)
	}
	return s
}

func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

func (p *pin) replaced() bool {
	now, err := os.Stat(p.path)
	return err != nil || !os.SameFile(now, p.info)
}

// overwritten reports whether the file itself has other contents now, as cp gives it.
func (p *pin) overwritten() bool {
	now, err := p.file.Stat()
	return err != nil || (now.Size() != p.info.Size() || !now.ModTime().Equal(p.info.ModTime())) && p.checksum() != p.sum
}

func (p *pin) checksum() uint32 {
	hash := crc32.NewIEEE()
	_, _ = io.Copy(hash, io.NewSectionReader(p.file, 0, math.MaxInt64)) // a failed read gives another sum
	return hash.Sum32()
}

// held returns a path at which this process and its children find the file.
func (p *pin) held() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), p.file.Fd()) }

// Pinned returns the path at which the file that was at path is now to be read. path
// may be the kernel's name for a running program's file.
func (s Spec) Pinned(path string) string {
	for _, p := range s.pins {
		if (path == p.path || strings.TrimSuffix(path, " (deleted)") == p.real) && p.replaced() {
			return p.held()
		}
	}
	return path
}

// Rebuilt reports whether a pinned file has been replaced.
func (s Spec) Rebuilt() bool { return slices.ContainsFunc(s.pins, (*pin).replaced) }

// Redirect returns the executable and the environment with which a new process is of
// the pinned build, or an error if none can be.
func (s Spec) Redirect(env []string) (path string, _ []string, err error) {
	var preload []string
	for _, p := range s.pins {
		switch library := p.path != s.Path && p.replaced(); {
		case p.overwritten(), library && !p.preloads, s.Confined && p.replaced(): // Landlock hides this process's descriptors
			return "", nil, fmt.Errorf("%s was rebuilt while fgo was running it, so its crashes cannot be judged; "+
				"start again, or resume a campaign with -i -", p.path)
		case library:
			preload = append(preload, p.held())
		}
	}
	if len(preload) > 0 {
		const name = "LD_PRELOAD="
		given := ""
		for _, pair := range env {
			if value, ok := strings.CutPrefix(pair, name); ok {
				given = value
			}
		}
		env = append(slices.Clip(env), name+join(given, join(preload...))) // the last one counts
	}
	return s.Pinned(s.Path), env, nil
}
