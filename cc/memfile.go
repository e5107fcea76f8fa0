package cc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A memoryFile is a nameless file that child processes inherit and can open by
// path. Unlike a temporary file, it cannot be left behind.
type memoryFile struct{ *os.File }

func newMemoryFile(content []byte) (*memoryFile, error) {
	fd, err := unix.MemfdCreate("fgo-cc", 0)
	if err != nil {
		return nil, fmt.Errorf("cannot make a file in memory: %w", err)
	}
	f := &memoryFile{os.NewFile(uintptr(fd), "file in memory")}
	if err := f.set(content); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *memoryFile) path() string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }

// set replaces the content and goes back to the start.
func (f *memoryFile) set(content []byte) error {
	_, writeErr := f.WriteAt(content, 0)
	_, seekErr := f.Seek(0, io.SeekStart)
	return errors.Join(writeErr, seekErr, f.Truncate(int64(len(content))))
}

func (f *memoryFile) content() ([]byte, error) {
	data, err := os.ReadFile(f.path())
	if err != nil {
		return nil, fmt.Errorf("%w; fgo-cc needs /proc to be mounted", err)
	}
	return data, nil
}

func (f *memoryFile) close() { _ = f.Close() }
