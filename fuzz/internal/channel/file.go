package channel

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

const inputName = ".cur_input"

// File holds the input of a program's next run. The program may change, replace
// or delete it.
type File struct {
	path          string
	cPath         *byte
	fd            int
	stdin         *os.File // a reading descriptor that the program shares, or nil
	device, inode uint64
	mode          uint32
}

func newFile(spec launch.Spec, dir string) (f *File, err error) {
	f = &File{path: spec.InputFile, fd: -1}
	if f.path == "" {
		f.path = filepath.Join(dir, inputName)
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
	return f, nil
}

// Path returns the file's absolute path.
func (f *File) Path() string { return f.path }

// Inode identifies the file as it was last delivered.
func (f *File) Inode() (device, inode uint64) { return f.device, f.inode }

// reader opens a descriptor that each delivery rewinds.
func (f *File) reader() (_ *os.File, err error) {
	f.stdin, err = os.Open(f.path)
	return f.stdin, err
}

func (f *File) create() (err error) {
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

// Deliver makes the file hold data, first making a new one if it is not as it was
// left. It allocates nothing.
func (f *File) Deliver(data []byte) error {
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
func (f *File) lstat(file *unix.Stat_t) bool {
	_, _, errno := unix.RawSyscall(unix.SYS_LSTAT, uintptr(unsafe.Pointer(f.cPath)), uintptr(unsafe.Pointer(file)), 0)
	return errno == 0
}

// Watch starts to watch for anyone opening or reading the file. The function
// that it returns stops, and reports whether someone did, or may have.
func (f *File) Watch() func() bool {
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

func (f *File) failure(err error) error {
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return fmt.Errorf("the disk is full, so the program's input cannot be written to %s; free some space, then continue with -i - (or start anew, if nothing was saved)", f.path)
	}
	return fmt.Errorf("cannot write the program's input to %s: %w", f.path, err)
}

// Close removes the file.
func (f *File) Close() {
	if f.stdin != nil {
		_ = f.stdin.Close()
	}
	_ = unix.Close(f.fd)
	_ = os.Remove(f.path)
}
