package analysis

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxStubBytes bounds what is read of a script. A stub is about 6 KB plus its link command.
const maxStubBytes = 4 << 20

// A stub is what a libtool wrapper script says about the program that it starts.
type stub struct {
	binary  string   // relative to the script's folder
	folders []string // of its uninstalled libraries; absolute, or relative to the script's folder
}

var (
	stubBinary  = regexp.MustCompile(`(?m)^# .* - temporary wrapper script for (.+)$`)
	stubPath    = regexp.MustCompile(`(?m)^\s*LD_LIBRARY_PATH="(.*)\$LD_LIBRARY_PATH"$`)
	stubDeplibs = regexp.MustCompile(`(?m)^\s*notinst_deplibs='(.*)'$`)
)

func parseStub(script string) (stub, bool) {
	binary := stubBinary.FindStringSubmatch(script)
	if binary == nil {
		return stub{}, false
	}
	s := stub{binary: binary[1]}
	if m := stubPath.FindStringSubmatch(script); m != nil {
		s.folders = strings.FieldsFunc(m[1], func(r rune) bool { return r == ':' })
	} else if m := stubDeplibs.FindStringSubmatch(script); m != nil {
		// This kind of stub links the program again on its first run instead.
		for archive := range strings.FieldsSeq(m[1]) {
			s.folders = append(s.folders, filepath.Join(filepath.Dir(archive), filepath.Dir(s.binary)))
		}
	}
	return s, true
}

// followStub returns the binary and library folders behind path if it is a
// libtool wrapper script, and otherwise path itself.
func followStub(path string) (binary string, folders []string, err error) {
	script, err := readScript(path)
	if err != nil {
		return "", nil, err
	}
	s, ok := parseStub(script)
	if !ok {
		return path, nil, nil
	}
	home := filepath.Dir(realPath(path))
	for _, folder := range s.folders {
		folder = strings.Replace(folder, "$thisdir", home, 1)
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(home, folder)
		}
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	binary = filepath.Join(home, s.binary)
	if _, err := os.Stat(binary); err != nil {
		return "", nil, fmt.Errorf("it is a libtool script for %s, which is missing; build it again", binary)
	}
	return binary, folders, nil
}

// readScript returns the start of the file if it is a script, and otherwise "".
func readScript(path string) (string, error) {
	f, _, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close() //nolint:errcheck // only read
	var magic [2]byte
	if n, _ := f.ReadAt(magic[:], 0); string(magic[:n]) != "#!" {
		return "", nil
	}
	script, err := io.ReadAll(io.LimitReader(f, maxStubBytes))
	return string(script), err
}

func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}
