// Package distfile writes a program's distances to a file and reads them back.
//
// The aflgo format names blocks by source line, so it fits any build of the same
// source. The json format names them by BlockID and fits one build only. The dot
// format is a drawing and cannot be read back.
package distfile

import (
	"bufio"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"strings"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/textfile"
)

// maxBytes is the size of the largest file that is read: json takes about 150
// bytes per block, so this is room for well over a million.
const maxBytes = 256 << 20

// File is the content of a distance file, tied to a program.
type File struct {
	// Program is the program that the distances belong to. After reading, it has
	// the dlopen-ed libraries that the file was made with.
	Program   *analysis.Program
	Targets   []target.Target
	Distances *analysis.Distances
	Warnings  []string // from reading, for the user
}

// Format is a way to write a File.
type Format func(io.Writer, *File) error

// ParseFormat returns the format called aflgo, json or dot.
func ParseFormat(name string) (Format, error) {
	write, ok := map[string]func(*bufio.Writer, *File) error{"aflgo": writeAFLGo, "json": writeJSON, "dot": writeDot}[name]
	if !ok {
		return nil, fmt.Errorf("the format is aflgo, json or dot, not %q", name)
	}
	return func(w io.Writer, f *File) error {
		buffered := bufio.NewWriterSize(w, 1<<16)
		if err := write(buffered, f); err != nil {
			return err
		}
		return buffered.Flush()
	}, nil
}

// printf leaves a write error for Flush to report.
func printf(w *bufio.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

// Load reads the distance file at path for p. It refuses one that is cut short or
// does not fit p.
func Load(path string, p *analysis.Program) (*File, error) {
	text, err := textfile.ReadFile(path, maxBytes)
	if err != nil {
		return nil, err
	}
	f, err := parse(text, p, true)
	if err != nil {
		return nil, fmt.Errorf("distance file %s: %w", textfile.Printable(path), err)
	}
	return f, nil
}

// parse reads either format. Unless sameBuild is set, an aflgo file that fgo wrote
// may come from a build with other flags.
func parse(text string, p *analysis.Program, sameBuild bool) (*File, error) {
	switch start := strings.TrimSpace(text); {
	case start == "":
		return nil, errors.New("it is empty; " + remake)
	case textfile.IsBinary(text):
		return nil, errors.New("it is not text in UTF-8 or in UTF-16 with a byte order mark; name a file that fgo distance or AFLGo wrote")
	case strings.HasPrefix(start, "{"):
		return readJSON(start, p)
	case strings.HasPrefix(start, "digraph"):
		return nil, errors.New("the dot format is only a drawing; use --format aflgo or json")
	}
	return readAFLGo(text, p, sameBuild)
}

const remake = "make it again with fgo distance, or give the targets with --target or --targets"

// What fgo-cc -distance=FILE puts in a program: copies of the header, the text and a NUL.
const (
	carriedSection = "__fgo_dist"
	carriedHeader  = "fgo-distance 1\n"
)

// Carried returns the distances that fgo-cc -distance=FILE put in p, or nil if it
// carries none.
func Carried(p *analysis.Program) (*File, error) {
	for _, m := range p.Modules {
		text, err := carriedText(m.Path)
		if text == "" && err == nil {
			continue
		}
		var f *File
		if err == nil {
			f, err = parse(text, p, false)
		}
		if err != nil {
			return nil, fmt.Errorf("the -distance= file that %s was built with: %w", textfile.Printable(m.Path), err)
		}
		return f, nil
	}
	return nil, nil
}

func carriedText(path string) (string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	s := file.Section(carriedSection)
	if s == nil {
		return "", nil
	}
	data, err := s.Data()
	if err != nil {
		return "", err
	}
	return parseCarried(data)
}

func parseCarried(section []byte) (string, error) {
	var first []byte
	for part := range bytes.SplitSeq(section, []byte{0}) {
		text, ok := bytes.CutPrefix(part, []byte(carriedHeader))
		switch {
		case len(part) == 0:
		case !ok:
			return "", errors.New("another version of fgo-cc stored it; rebuild with this one")
		case first == nil:
			first = text
		case !bytes.Equal(first, text):
			return "", errors.New("its parts were built with different files; rebuild it from clean")
		}
	}
	return string(first), nil
}
