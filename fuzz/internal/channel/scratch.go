package channel

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Scratch is the folder in which a confined program may write. It holds the input's file,
// and is the program's TMPDIR. A nil Scratch is that of a program which is not confined.
type Scratch struct {
	path   string
	fd     int
	kept   map[string]int64 // the sizes of what the program made once for all runs
	buffer [512]byte
}

func newScratch(parent string) (s *Scratch, err error) {
	s = &Scratch{}
	if s.path, err = filepath.Abs(filepath.Join(parent, "scratch")); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.path, 0o700); err != nil {
		return nil, err
	}
	s.fd, err = unix.Open(s.path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return s, err
}

// Keep exempts from Sweep what the folder now holds.
func (s *Scratch) Keep() {
	if s == nil {
		return
	}
	s.kept = map[string]int64{}
	_ = s.walk(func(path string, info fs.FileInfo) error {
		s.kept[path] = info.Size()
		return nil
	})
}

// Empty removes all but the input's file.
func (s *Scratch) Empty() error {
	if s != nil {
		s.kept = nil
	}
	return s.Sweep()
}

// Sweep removes what a run has left, and what it has added to the end of a kept file.
// It allocates nothing if only the input is there.
func (s *Scratch) Sweep() error {
	if s == nil || s.holdsOnlyInput() {
		return nil
	}
	var left []string
	err := s.walk(func(path string, info fs.FileInfo) error {
		if size, kept := s.kept[path]; !kept {
			left = append(left, path)
		} else if info.Mode().IsRegular() && info.Size() > size {
			_ = os.Truncate(path, size) // it may be read-only
		}
		return nil
	})
	for i := len(left) - 1; i >= 0 && err == nil; i-- {
		err = os.RemoveAll(left[i])
	}
	if err != nil {
		return fmt.Errorf("cannot empty the program's scratch folder: %w", err)
	}
	return nil
}

// walk visits all but the input's file, and opens up folders that their owner may not use.
func (s *Scratch) walk(visit func(string, fs.FileInfo) error) error {
	return filepath.WalkDir(s.path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == s.path || path == filepath.Join(s.path, inputName) && !entry.IsDir() {
			return nil // what is too deep to name goes with its folder
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		if info.IsDir() && info.Mode().Perm()&0o700 != 0o700 {
			_ = os.Chmod(path, 0o700) // removing it says why not
		}
		return visit(path, info)
	})
}

func (s *Scratch) holdsOnlyInput() bool {
	const lengthAt, typeAt, nameAt = 16, 18, 19 // in struct linux_dirent64
	_, _ = unix.Seek(s.fd, 0, 0)
	n, err := unix.Getdents(s.fd, s.buffer[:])
	for rest := s.buffer[:max(n, 0)]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
		is := func(name string) bool {
			return string(rest[nameAt:nameAt+len(name)]) == name && rest[nameAt+len(name)] == 0
		}
		if !is(".") && !is("..") && (!is(inputName) || rest[typeAt] == unix.DT_DIR) {
			return false
		}
	}
	return err == nil
}

func (s *Scratch) close() {
	if s != nil {
		_ = s.Empty()
		_ = unix.Close(s.fd)
		_ = os.Remove(s.path)
	}
}
