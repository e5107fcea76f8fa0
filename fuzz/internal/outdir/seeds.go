package outdir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxSeedBytes bounds the memory that the seeds take together.
const maxSeedBytes = 2 << 30

// Seed is an input that the user gave.
type Seed struct {
	Path string
	Name string // for Origin.Seed
	Data []byte
}

// Seeds is what the user's paths hold.
type Seeds struct {
	List    []Seed
	Partial []Seed   // the files that are cut or empty, without their Data
	Unread  []string // the paths that could not be read
	Notices []string // for the user, on both of those
}

// ReadSeeds reads each path: one file, or every file below a folder in the order of their
// paths. It leaves out repeats and hidden folders, and of a campaign's folder
// it takes the queue. A seed longer than maxSize is cut to it.
func ReadSeeds(paths []string, maxSize int) (Seeds, error) {
	r := seedReader{maxSize: maxSize, folders: map[string]bool{}, contents: map[[sha256.Size]byte]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return Seeds{}, fmt.Errorf("the seed folder %s does not exist; give -i a folder of example inputs, or one such file", path)
		} else if err == nil && info.IsDir() {
			_, err = os.ReadDir(path)
		} else if err == nil {
			_, _, err = readRegular(path, 0)
		}
		if err != nil {
			return Seeds{}, fmt.Errorf("cannot read the seeds in %s: %s", path, cause(err))
		}
		if r.visit(path, false); r.total > maxSeedBytes {
			return Seeds{}, fmt.Errorf("the seeds in %s come to more than %d GiB; keep fewer, for instance with afl-cmin", path, maxSeedBytes>>30)
		}
	}
	return r.Seeds, nil
}

type seedReader struct {
	Seeds
	maxSize  int
	total    int
	folders  map[string]bool // by real path, against loops of links
	contents map[[sha256.Size]byte]bool
}

func (r *seedReader) notice(path, what string) {
	r.Notices = append(r.Notices, fmt.Sprintf("seed %q %s", path, what))
}

func (r *seedReader) leaveOut(path string, err error) {
	r.notice(path, "is left out: "+cause(err))
	r.Unread = append(r.Unread, path)
}

func (r *seedReader) visit(path string, hidden bool) {
	if r.total > maxSeedBytes {
		return
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		r.file(path)
	} else if !hidden {
		r.folder(path)
	}
}

func (r *seedReader) folder(path string) {
	if isInstance(path) {
		path = filepath.Join(path, queueDir)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err == nil && r.folders[resolved] {
		return
	}
	r.folders[resolved] = true
	entries, err := os.ReadDir(path)
	if err != nil {
		r.leaveOut(path, err)
	}
	for _, e := range entries {
		if e.Name() == "README.txt" && filepath.Base(path) == crashesDir || isPlaceholder(e.Name()) {
			continue
		}
		r.visit(filepath.Join(path, e.Name()), strings.HasPrefix(e.Name(), "."))
	}
}

func (r *seedReader) file(path string) {
	data, info, err := readRegular(path, r.maxSize)
	if err == nil && (len(data) == 0 || info.Size() > int64(r.maxSize)) {
		r.Partial = append(r.Partial, Seed{Path: path, Name: filepath.Base(path)})
	}
	switch {
	case err != nil:
		r.leaveOut(path, err)
		return
	case len(data) == 0:
		r.notice(path, "is left out: it is empty")
		return
	case info.Size() > int64(r.maxSize):
		r.notice(path, fmt.Sprintf("has %d bytes and is cut to %d; -G raises the limit", info.Size(), r.maxSize))
	}
	hash := sha256.Sum256(data)
	if r.contents[hash] {
		return
	}
	r.contents[hash] = true
	r.total += len(data)
	name := filepath.Base(path)
	if e, ok := parseName(name); ok && e.Origin.Seed != "" {
		name = e.Origin.Seed
	}
	r.List = append(r.List, Seed{Path: path, Name: name, Data: data})
}
