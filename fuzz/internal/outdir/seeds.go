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

// ReadSeeds reads one file, or every file below a folder in the order of their
// paths. It leaves out repeats and hidden folders, and of a campaign's folder
// it takes the queue. A seed longer than maxSize is cut to it. Each seed that
// is cut, empty or unreadable gets a notice for the user.
func ReadSeeds(path string, maxSize int) (seeds []Seed, notices []string, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("the seed folder %s does not exist; give -i a folder of example inputs, or one such file", path)
	} else if err == nil && info.IsDir() {
		_, err = os.ReadDir(path)
	} else if err == nil {
		_, _, err = readRegular(path, 0)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the seeds in %s: %s", path, cause(err))
	}
	r := seedReader{maxSize: maxSize, folders: map[string]bool{}, contents: map[[sha256.Size]byte]bool{}}
	if r.visit(path, false); r.total > maxSeedBytes {
		return nil, nil, fmt.Errorf("the seeds in %s come to more than %d GiB; keep fewer, for instance with afl-cmin", path, maxSeedBytes>>30)
	}
	return r.seeds, r.notices, nil
}

type seedReader struct {
	maxSize  int
	total    int
	folders  map[string]bool // by real path, against loops of links
	contents map[[sha256.Size]byte]bool
	seeds    []Seed
	notices  []string
}

func (r *seedReader) notice(path, what string) {
	r.notices = append(r.notices, fmt.Sprintf("seed %q %s", path, what))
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
		r.notice(path, "is left out: "+cause(err))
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
	switch {
	case err != nil:
		r.notice(path, "is left out: "+cause(err))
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
	r.seeds = append(r.seeds, Seed{Path: path, Name: name, Data: data})
}
