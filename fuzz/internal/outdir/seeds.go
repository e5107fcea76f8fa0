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
	Path string // a file in a zip archive lies below the archive's path
	Name string // for Origin.Seed
	Size int64  // of the whole file
	Data []byte

	read func(limit int) ([]byte, error) // nil if Data is all there is
}

// Whole returns all of a seed's bytes, or an error if there are more than limit.
func (s Seed) Whole(limit int) ([]byte, error) {
	if s.read == nil {
		return s.Data, nil
	}
	if s.Size > int64(limit) {
		return nil, fmt.Errorf("it has more than %d bytes", limit)
	}
	data, err := s.read(limit)
	if err != nil {
		return nil, errors.New(cause(err))
	}
	return data, nil
}

// unreadable stands for a file or a folder that cannot be read.
func unreadable(path string, err error) Seed {
	return Seed{Path: path, read: func(int) ([]byte, error) { return nil, err }}
}

// Seeds is what the user's paths hold.
type Seeds struct {
	List    []Seed
	Partial []Seed   // the files that are cut or empty, without their Data
	Unread  []string // the paths that could not be read
	Notices []string // for the user, on both of those
}

// ReadSeeds reads what ListSeeds lists, and leaves out repeats. A seed longer than
// maxSize is cut to it.
func ReadSeeds(paths []string, maxSize int) (seeds Seeds, err error) {
	listed, err := ListSeeds(paths)
	known, total := map[[sha256.Size]byte]bool{}, 0
	for _, seed := range listed {
		notice := func(what string) { seeds.Notices = append(seeds.Notices, fmt.Sprintf("seed %q %s", seed.Path, what)) }
		data, err := seed.read(maxSize)
		switch {
		case err != nil:
			notice("is left out: " + cause(err))
			seeds.Unread = append(seeds.Unread, seed.Path)
			continue
		case len(data) == 0:
			notice("is left out: it is empty")
			seeds.Partial = append(seeds.Partial, seed)
			continue
		case seed.Size > int64(maxSize):
			notice(fmt.Sprintf("has %d bytes and is cut to %d; -G raises the limit", seed.Size, maxSize))
			seeds.Partial = append(seeds.Partial, seed)
		}
		if hash := sha256.Sum256(data); !known[hash] {
			known[hash], seed.Data, total = true, data, total+len(data)
			seeds.List = append(seeds.List, seed)
		}
		if total > maxSeedBytes {
			return Seeds{}, fmt.Errorf("the seeds in %s come to more than %d GiB; keep fewer, with fgo merge", strings.Join(paths, ", "), maxSeedBytes>>30)
		}
	}
	return seeds, err
}

// ListSeeds returns, without their Data, the seeds at each path: one file, the files of a
// zip archive, or every file below a folder in the order of their paths. It leaves out
// hidden folders, and of a campaign's folder it takes the queue.
func ListSeeds(paths []string) ([]Seed, error) {
	l := seedLister{folders: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the seed folder %s does not exist; give -i a folder of example inputs, or one such file", path)
		} else if err == nil && info.IsDir() {
			_, err = os.ReadDir(path)
		} else if err == nil {
			_, _, err = readRegular(path, 0)
		}
		if err == nil && !info.IsDir() && strings.EqualFold(filepath.Ext(path), ".zip") {
			err = l.archive(path)
		} else if err == nil {
			l.visit(path, false)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the seeds in %s: %s", path, cause(err))
		}
	}
	return l.seeds, nil
}

type seedLister struct {
	seeds   []Seed
	folders map[string]bool // by real path, against loops of links
}

func (l *seedLister) visit(path string, hidden bool) {
	switch info, err := os.Stat(path); {
	case err != nil:
		l.seeds = append(l.seeds, unreadable(path, err))
	case !info.IsDir():
		l.seeds = append(l.seeds, Seed{Path: path, Name: seedName(path), Size: info.Size(), read: func(limit int) ([]byte, error) {
			data, _, err := readRegular(path, limit)
			return data, err
		}})
	case !hidden:
		l.folder(path)
	}
}

func (l *seedLister) folder(path string) {
	if isInstance(path) {
		path = filepath.Join(path, queueDir)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err == nil && l.folders[resolved] {
		return
	}
	l.folders[resolved] = true
	entries, err := os.ReadDir(path)
	if err != nil {
		l.seeds = append(l.seeds, unreadable(path, err))
	}
	for _, e := range entries {
		if e.Name() == "README.txt" && filepath.Base(path) == crashesDir || isPlaceholder(e.Name()) {
			continue
		}
		l.visit(filepath.Join(path, e.Name()), strings.HasPrefix(e.Name(), "."))
	}
}

// seedName returns a file's name or, for an entry of a queue, that of the seed that it was.
func seedName(path string) string {
	name := filepath.Base(path)
	if e, ok := parseName(name); ok && e.Origin.Seed != "" {
		return e.Origin.Seed
	}
	return name
}
