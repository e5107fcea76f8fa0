package outdir

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

// An archive with more than this is not unpacked. Its reader holds each file to its declared size.
const (
	maxZipBytes = 1 << 30
	maxZipFiles = 500_000
)

// corpusSuffix ends the name of an archive that OSS-Fuzz takes for a harness's seeds.
const corpusSuffix = "_seed_corpus.zip"

// archive lists a zip archive's files. Unless its name says that it is a corpus, it may
// be a sample for a program that reads archives, and is a seed itself.
func (l *seedLister) archive(name string) error {
	file, err := os.Open(name) // the seeds hold it open
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	seeds, err := listZip(file, info.Size(), name)
	if l.seeds = append(l.seeds, seeds...); strings.HasSuffix(name, corpusSuffix) {
		return err
	}
	if l.visit(name, false); err != nil {
		l.seeds = append(l.seeds, unreadable(name+"/*", fmt.Errorf("%w; if the archive itself is the seed, put it in a folder", err)))
	}
	return nil
}

func listZip(file io.ReaderAt, size int64, name string) (seeds []Seed, err error) {
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is written under those names
		return nil, err
	}
	var total uint64
	for _, f := range archive.File {
		parts := strings.Split(strings.ReplaceAll(f.Name, `\`, "/"), "/")
		base := parts[len(parts)-1]
		if base == "" || f.Mode()&(os.ModeDir|os.ModeSymlink) != 0 || isPlaceholder(base) || slices.ContainsFunc(parts[:len(parts)-1], isHiddenInZip) {
			continue
		}
		if total += min(f.UncompressedSize64, maxZipBytes+1); total > maxZipBytes || len(seeds) == maxZipFiles {
			return nil, fmt.Errorf("the archive holds over %d GiB or %d files, which fgo does not unpack", maxZipBytes>>30, maxZipFiles)
		}
		seeds = append(seeds, Seed{Path: name + path.Clean("/"+f.Name), Name: seedName(base), Size: int64(f.UncompressedSize64),
			read: func(limit int) ([]byte, error) { return readZipped(f, limit) }})
	}
	slices.SortStableFunc(seeds, func(a, b Seed) int { return strings.Compare(a.Path, b.Path) })
	return seeds, nil
}

// isHiddenInZip also knows the folder in which macOS stores the attributes of files.
func isHiddenInZip(folder string) bool {
	return folder == "__MACOSX" || strings.HasPrefix(folder, ".") && folder != "." && folder != ".."
}

func readZipped(f *zip.File, limit int) ([]byte, error) {
	const encrypted = 1
	if f.Flags&encrypted != 0 {
		return nil, errors.New("it is encrypted")
	}
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // only read

	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1)) // the checksum is tested at the end
	return slices.Clone(data[:min(len(data), limit)]), err
}
