package libfuzzer

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Name returns the name that libFuzzer gives an input: its SHA-1.
func Name(data []byte) string { return fmt.Sprintf("%x", sha1.Sum(data)) }

// Save puts an input into a corpus folder. Others who read the folder see it whole or not at all.
func Save(folder string, data []byte) error {
	path := filepath.Join(folder, Name(data))
	if fd, err := unix.Open(folder, unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o666); err == nil {
		file := os.NewFile(uintptr(fd), path)
		if _, err = file.Write(data); err == nil {
			err = unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
		}
		if errors.Join(err, file.Close()) == nil {
			return nil
		}
	}
	// Not every file system has nameless files, and a file of that name may be damaged.
	if err := renameio.WriteFile(path, data, 0o666); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
