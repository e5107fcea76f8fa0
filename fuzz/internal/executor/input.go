package executor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/launch"
)

// inputFile is the file through which the program gets its input. The program
// may change, replace or delete it.
type inputFile struct {
	path          string
	cPath         *byte
	fd            int
	stdin         *os.File // a reading descriptor that the program shares, or nil
	device, inode uint64
	mode          uint32
	exposed       bool // a run may have changed the file since it was last checked
}

func newInputFile(spec launch.Spec, dir string) (f *inputFile, err error) {
	f = &inputFile{path: spec.InputFile, fd: -1}
	if f.path == "" {
		f.path = filepath.Join(dir, ".cur_input")
	}
	if f.path, err = filepath.Abs(f.path); err != nil {
		return nil, err
	}
	if f.cPath, err = unix.BytePtrFromString(f.path); err != nil {
		return nil, err
	}
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; give -f a path where fgo may write each input", f.path)
	}
	if err := f.create(); err != nil {
		return nil, err
	}
	if spec.UsesStdin() {
		if f.stdin, err = os.Open(f.path); err != nil {
			f.close()
			return nil, err
		}
	}
	return f, nil
}

func (f *inputFile) create() (err error) {
	if f.fd >= 0 {
		_ = unix.Close(f.fd)
	}
	if err := os.Remove(f.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f.failure(err)
	}
	if f.fd, err = unix.Open(f.path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600); err != nil {
		return f.failure(err)
	}
	var file unix.Stat_t
	if err := unix.Fstat(f.fd, &file); err != nil {
		return f.failure(err)
	}
	f.device, f.inode, f.mode = file.Dev, file.Ino, file.Mode
	return nil
}

// write makes the file hold data, first making a new one if it is not as it was left.
func (f *inputFile) write(data []byte) error {
	f.exposed = true
	var file unix.Stat_t
	if f.stdin != nil {
		if _, err := f.stdin.Seek(0, io.SeekStart); err != nil {
			return f.failure(err)
		}
		if err := unix.Fstat(f.fd, &file); err != nil {
			return f.failure(err)
		}
	} else if !f.lstat(&file) || file.Ino != f.inode || file.Dev != f.device || file.Mode != f.mode {
		if err := f.create(); err != nil {
			return err
		}
		file.Size = 0
	}
	for done := 0; done < len(data); {
		n, err := unix.Pwrite(f.fd, data[done:], int64(done))
		if err != nil && err != unix.EINTR {
			return f.failure(err)
		}
		done += max(n, 0)
	}
	if file.Size > int64(len(data)) {
		if err := unix.Ftruncate(f.fd, int64(len(data))); err != nil {
			return f.failure(err)
		}
	}
	return nil
}

// lstat is unix.Lstat without the allocation.
func (f *inputFile) lstat(file *unix.Stat_t) bool {
	_, _, errno := unix.RawSyscall(unix.SYS_LSTAT, uintptr(unsafe.Pointer(f.cPath)), uintptr(unsafe.Pointer(file)), 0)
	return errno == 0
}

// watch starts to watch for anyone opening or reading the file. The function
// that it returns stops, and reports whether someone did, or may have.
func (f *inputFile) watch() func() bool {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return func() bool { return true }
	}
	_, err = unix.InotifyAddWatch(fd, f.path, unix.IN_OPEN|unix.IN_ACCESS)
	return func() bool {
		n, _ := unix.Read(fd, make([]byte, 4096))
		go unix.Close(fd) //nolint:errcheck // closing waits for a kernel grace period
		return n > 0 || err != nil
	}
}

func (f *inputFile) failure(err error) error {
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return fmt.Errorf("the disk is full, so the program's input cannot be written to %s; free some space, then continue with -i - (or start anew, if nothing was saved)", f.path)
	}
	return fmt.Errorf("cannot write the program's input to %s: %w", f.path, err)
}

func (f *inputFile) close() {
	if f.stdin != nil {
		_ = f.stdin.Close()
	}
	_ = unix.Close(f.fd)
	_ = os.Remove(f.path)
}
