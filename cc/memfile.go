package cc

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A memoryFile is a nameless file that child processes inherit and can open by
// path. Unlike a temporary file, it cannot be left behind.
type memoryFile int

func newMemoryFile(content []byte) (memoryFile, error) {
	fd, err := unix.MemfdCreate("fgo-cc", 0)
	if err != nil {
		return 0, fmt.Errorf("cannot make a file in memory: %w", err)
	}
	file := memoryFile(fd)
	if len(content) > 0 {
		err = os.WriteFile(file.path(), content, 0o600)
	}
	return file, err
}

func (f memoryFile) path() string { return "/proc/self/fd/" + strconv.Itoa(int(f)) }

func (f memoryFile) close() { _ = unix.Close(int(f)) }
