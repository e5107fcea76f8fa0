package outdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/status"
)

// ErrDiskFull is wrapped by every error that a lack of space causes.
//
// Some space is held in reserve. The first write to find the disk full frees it
// for findings and result.json, so that the campaign can record why it stopped;
// from then on every other write fails with this error.
var ErrDiskFull = errors.New("the disk is full")

// reserveSize holds the result of a campaign with hundreds of bugs, or one last
// finding of an ordinary size.
const reserveSize = 512 << 10

const reserveFile = scratchDir + "/reserve"

// durability says whether a file must be on the disk before it counts as written.
type durability bool

const (
	cached  durability = false
	flushed durability = true
)

// markDiskFull turns the errors for a full disk, a quota and a file size limit into ErrDiskFull.
func markDiskFull(err error) error {
	if errors.Is(err, ErrDiskFull) {
		return err
	}
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EFBIG) {
		return fmt.Errorf("%w (%w); free some space, then continue with -i -", ErrDiskFull, err)
	}
	return err
}

// folder writes the files of an instance, each whole or not at all.
type folder struct {
	path        string // absolute
	temporaries atomic.Uint64
	full        atomic.Pointer[error] // the first write that found the disk full
}

func (f *folder) abs(name string) string { return filepath.Join(f.path, name) }

// removeScratch also copes with folders that the program made inaccessible.
func (f *folder) removeScratch() error {
	scratch := f.abs(scratchDir)
	if os.RemoveAll(scratch) == nil {
		return nil
	}
	_ = filepath.WalkDir(scratch, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(scratch)
}

// setAside renames a file, if it exists, to a name that is not taken.
func (f *folder) setAside(name, suffix string) error {
	if !exists(f.abs(name)) {
		return nil
	}
	to := name + suffix
	for n := 2; exists(f.abs(to)); n++ {
		to = name + suffix + "." + strconv.Itoa(n)
	}
	return markDiskFull(os.Rename(f.abs(name), f.abs(to)))
}

func (f *folder) reserve() error {
	if err := writeNew(f.abs(reserveFile), make([]byte, reserveSize), cached); err != nil {
		// A limit on the size of files is no reason to refuse a campaign of small ones.
		if !errors.Is(err, unix.EFBIG) {
			return markDiskFull(err)
		}
	}
	return nil
}

func (f *folder) fullError() error {
	if full := f.full.Load(); full != nil {
		return *full
	}
	return nil
}

// attempt runs one step of the writing of a file under the rule of ErrDiskFull.
func (f *folder) attempt(name string, how durability, step func() error) error {
	if err := f.fullError(); err != nil && how == cached {
		return err
	}
	try := func() error {
		err := step()
		if err == nil {
			return nil
		}
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			err = errno // without the name of the temporary file
		}
		return markDiskFull(fmt.Errorf("cannot write %s: %w", f.abs(name), err))
	}
	err := try()
	if !errors.Is(err, ErrDiskFull) {
		return err
	}
	f.full.CompareAndSwap(nil, &err)
	_ = os.Remove(f.abs(reserveFile)) // already gone after the first time
	if how == flushed {
		return try()
	}
	return err
}

// write makes or replaces a file, by way of a scratch file.
func (f *folder) write(name string, data []byte, how durability) error {
	temporary := f.abs(scratchDir + "/" + strconv.FormatUint(f.temporaries.Add(1), 10))
	if err := f.attempt(name, how, func() error { return writeNew(temporary, data, how) }); err != nil {
		return err
	}
	if err := f.attempt(name, how, func() error { return unix.Rename(temporary, f.abs(name)) }); err != nil {
		_ = os.Remove(temporary) // Close removes it otherwise
		return err
	}
	if how == flushed {
		flushFolder(filepath.Dir(f.abs(name)))
	}
	return nil
}

func writeNew(path string, data []byte, how durability) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && how == flushed {
		err = f.Sync()
	}
	if closing := f.Close(); err == nil {
		err = closing
	}
	if err != nil {
		_ = os.Remove(path) // gives the space back; the error to report is the write's
	}
	return err
}

// flushFolder makes a rename durable where the file system allows it.
func flushFolder(path string) {
	if f, err := os.Open(path); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

// WriteJSON replaces a JSON file, such as result.json.
func (d *Dir) WriteJSON(name string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("cannot encode %s: %w", name, err)
	}
	return d.write(name, append(text, '\n'), name == status.ResultFile)
}

// WriteBitmap replaces fuzz_bitmap, which has a byte for each edge: as in AFL,
// 0xff for one that was never taken.
func (d *Dir) WriteBitmap(edges int, taken func(edge int) bool) error {
	bitmap := make([]byte, edges)
	for edge := range bitmap {
		if !taken(edge) {
			bitmap[edge] = 0xff
		}
	}
	return d.write(bitmapFile, bitmap, cached)
}
