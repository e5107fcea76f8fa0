package target

import (
	"os"
	"path"
	"slices"

	"fgo/internal/csource"
	"fgo/internal/textfile"
)

func isRegular(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

func readSource(file string) (text string, ok bool) {
	if !isRegular(file) {
		return "", false
	}
	f, err := os.Open(file)
	if err != nil {
		return "", false
	}
	defer func() { _ = f.Close() }()
	data, err := textfile.ReadBytes(f, file, MaxInput)
	return string(data), err == nil
}

// readBuilt reads a file where the compiler did or, if it is gone from there, below
// the working folder. It returns the path at which it was found, or "".
func readBuilt(file string) (text, at string) {
	if text, ok := readSource(file); ok {
		return text, file
	}
	here, _ := os.Getwd() // without it, relative paths stay relative
	for parts := splitPath(file); len(parts) > 0; parts = parts[1:] {
		copied := path.Join(here, path.Join(parts...))
		if text, ok := readSource(copied); ok {
			return text, copied
		}
	}
	return "", ""
}

// misfits returns the lines on which there is code at a column where a text has
// no token. There are none if the code was built from that text.
func misfits(code []site, text *csource.File) (lines []int) {
	for _, at := range code {
		from, to := text.OnLine(int(at.line))
		fits := slices.ContainsFunc(text.Tokens[from:to], func(t csource.Token) bool {
			// clang puts the code of "= default" at the word's last letter.
			return at.column == 0 || t.Column == at.column || t.Text == "default" && t.Column+int32(len(t.Text)-1) == at.column
		})
		if !fits {
			lines = append(lines, int(at.line))
		}
	}
	return slices.Compact(lines)
}
