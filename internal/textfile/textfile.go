// Package textfile reads the text files that users hand to fgo, and makes their
// text safe to show and to store.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is wrapped by the error for input past its limit.
var ErrTooLarge = errors.New("too large")

// ReadFile returns the decoded text of a file of at most limit bytes, with LF for line ends.
func ReadFile(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", readError(path, err)
	}
	defer func() { _ = f.Close() }()
	data, err := ReadBytes(f, path, limit)
	return WithLF(Decode(data)), err
}

// ReadBytes returns all of r. Input of more than limit bytes is refused, a
// regular file without being read. Errors call it name.
func ReadBytes(r io.Reader, name string, limit int64) ([]byte, error) {
	if f, ok := r.(interface{ Stat() (fs.FileInfo, error) }); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > limit {
			return nil, tooLarge(name, limit)
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, readError(name, err)
	}
	if int64(len(data)) > limit {
		return nil, tooLarge(name, limit)
	}
	return data, nil
}

func readError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", Printable(name), err)
}

func tooLarge(name string, limit int64) error {
	size := fmt.Sprintf("%d bytes", limit)
	switch {
	case limit%(1<<20) == 0:
		size = fmt.Sprintf("%d MiB", limit>>20)
	case limit%(1<<10) == 0:
		size = fmt.Sprintf("%d KiB", limit>>10)
	}
	return fmt.Errorf("%s is %w: the limit is %s; keep only the part that matters", Printable(name), ErrTooLarge, size)
}

// Decode drops a byte order mark and, if it is that of UTF-16, converts the text
// to UTF-8. Any other bytes pass through, so the result need not be valid UTF-8.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad UTF-16 becomes U+FFFD, and is no error
	return string(text)
}

// WithLF ends each line in LF. As for clang, a line may end in LF, CRLF or CR.
func WithLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// IsBinary reports whether decoded text came from something other than a text
// file. A few stray control bytes, as in the log of a fuzzed program, are text.
func IsBinary(text string) bool {
	head := text[:min(len(text), 4096)]
	controls := 0
	for i := range len(head) {
		if c := head[i]; c < ' ' && !strings.ContainsRune("\t\n\r\f\v\b\a\x1b", rune(c)) {
			controls++
		}
	}
	// Compressed data has about one such byte in ten, and executables have more.
	return controls*20 > len(head)
}
