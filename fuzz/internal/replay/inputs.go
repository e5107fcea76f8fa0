package replay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fgo/fuzz/internal/launch"
)

type input struct {
	path string
	name string // below the folder that was given; empty if this file was
	info fs.FileInfo
}

// listInputs returns one file, or the files below a folder in the order of
// their paths. Of a campaign's folder it takes the crashes.
func listInputs(root string) ([]input, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, fmt.Errorf("cannot read the input %s: %w", root, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return []input{{path: root, info: info}}, checkInput(root, info)
	}
	if isFolder(filepath.Join(root, "queue")) && isFolder(filepath.Join(root, "crashes")) {
		root = filepath.Join(root, "crashes")
	}
	var inputs []input
	// The separator makes the walk follow a root that is a link.
	err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(root, path) // path is below root
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden || isFolder(path) || strings.HasSuffix("/"+path, "/crashes/README.txt"):
			return nil
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		inputs = append(inputs, input{path, name, info})
		return checkInput(path, info)
	})
	if err == nil && len(inputs) == 0 {
		err = fmt.Errorf("there are no inputs in %s; give -i a file, or a folder that has some", root)
	}
	return inputs, err
}

func checkInput(path string, info fs.FileInfo) error {
	switch {
	case !info.Mode().IsRegular():
		return fmt.Errorf("the input %q is not a regular file; save it to one first", path)
	case info.Size() > launch.MaxInput:
		return fmt.Errorf("the input %q is over the limit of %d MiB", path, launch.MaxInput>>20)
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isInput reports whether path is one of the inputs, by whatever name.
func (s *session) isInput(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(s.inputs, func(in input) bool { return os.SameFile(in.info, info) })
}
