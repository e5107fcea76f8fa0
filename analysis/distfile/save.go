package distfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"fgo/internal/samefile"
	"fgo/internal/textfile"
)

// Save writes f to path. A regular file is replaced in one step or not at all; a
// device or a pipe is written to, and a symbolic link is followed.
func (f *File) Save(path string, format Format) error {
	if err := f.save(path, format); err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // its path is a temporary one
		}
		return fmt.Errorf("cannot write %s: %w", textfile.Printable(path), err)
	}
	return nil
}

func (f *File) save(path string, format Format) error {
	path = followLinks(path)
	if samefile.Among(path, f.Program.OwnFiles()...) != "" {
		return errors.New("it is the program or one of its libraries or sources; choose another name")
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || isDescriptor(path)) {
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return errors.Join(format(out, f), out.Close())
	}
	out, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = out.Cleanup() }()
	if err := format(out, f); err != nil {
		return err
	}
	return out.CloseAtomicallyReplace()
}

// isDescriptor reports whether path names an open descriptor, as /dev/stdout does.
// The file behind one must stay the file that is open.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/proc/") && filepath.Base(filepath.Dir(path)) == "fd"
}

// followLinks resolves symbolic links up to a descriptor or a name that is none,
// which need not exist.
func followLinks(path string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		dir, name := filepath.Split(path)
		if real, err := filepath.EvalSymlinks(dir + "."); err == nil && name != "" {
			path = filepath.Join(real, name)
		}
		to, err := os.Readlink(path)
		if err != nil || isDescriptor(path) {
			break
		}
		if !filepath.IsAbs(to) {
			to = filepath.Dir(path) + "/" + to
		}
		path = to
	}
	return path
}
