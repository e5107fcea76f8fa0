// Package textfile reads the text files that users hand to fgo, whichever
// editor, shell or CI system saved them, and makes their text safe to show.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ErrTooLarge is wrapped by the error for input past its limit.
var ErrTooLarge = errors.New("too large")

// ReadFile is Read on the file at path.
func ReadFile(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", readError(path, err)
	}
	defer func() { _ = f.Close() }()
	return Read(f, path, limit)
}

// Read returns the text of r as Decode gives it. Input of more than limit
// bytes is refused, a regular file without being read. Errors call it name.
func Read(r io.Reader, name string, limit int64) (string, error) {
	data, err := ReadBytes(r, name, limit)
	if err != nil {
		return "", err
	}
	return Decode(data), nil
}

// ReadBytes is Read without the decoding.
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

// Decode returns data as valid UTF-8 in which every line ends in LF alone.
// It reads UTF-8, UTF-16 and UTF-32 in either byte order, with or without a
// byte order mark, and takes bytes that are not UTF-8 as Windows-1252, the
// superset of Latin-1. Lines may end in LF, CRLF or CR.
func Decode(data []byte) string {
	text := toUTF8(data)
	// Joining two files leaves a mark in the middle, and DOS tools end a file with Ctrl-Z.
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\ufeff", ""), "\x1a")
	if !strings.Contains(text, "\r") {
		return text
	}
	// CRLF text that went through a terminal or a second conversion has two CRs.
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
}

// IsBinary reports whether decoded text came from something other than a text
// file. A few stray control bytes, as in the log of a fuzzed program, are text.
func IsBinary(text string) bool {
	head := text[:min(len(text), sniffSize)]
	controls := 0
	for i := range len(head) {
		if c := head[i]; c < ' ' && !strings.ContainsRune("\t\n\f\v\b\a\x1b", rune(c)) {
			controls++
		}
	}
	// Compressed data has about one such byte in ten, and executables have more.
	return controls*20 > len(head)
}

// sniffSize is how much of a file is looked at to tell its encoding.
const sniffSize = 4096

func toUTF8(data []byte) string {
	width, order := sniff(data)
	switch width {
	case 4:
		var out strings.Builder
		for ; len(data) >= 4; data = data[4:] {
			out.WriteRune(rune(order.Uint32(data)))
		}
		return out.String()
	case 2:
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		return string(utf16.Decode(units))
	}
	if utf8.Valid(data) {
		return string(data)
	}
	var out strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		out.WriteRune(r)
		data = data[size:]
	}
	return out.String()
}

// sniff returns the size of a code unit and its byte order. Without a mark it
// relies on most characters being ASCII, whose other bytes are zero.
func sniff(data []byte) (int, binary.ByteOrder) {
	encodings := []struct {
		mark  string
		order binary.ByteOrder
	}{
		{"\xff\xfe\x00\x00", binary.LittleEndian},
		{"\x00\x00\xfe\xff", binary.BigEndian},
		{"\xff\xfe", binary.LittleEndian},
		{"\xfe\xff", binary.BigEndian},
	}
	for _, e := range encodings {
		if bytes.HasPrefix(data, []byte(e.mark)) {
			return len(e.mark), e.order
		}
	}
	head := data[:min(len(data), sniffSize)]
	for _, e := range encodings {
		width, ascii := len(e.mark), 0
		for i := 0; i+width <= len(head); i += width {
			unit := uint32(e.order.Uint16(head[i:]))
			if width == 4 {
				unit = e.order.Uint32(head[i:])
			}
			if unit >= '\t' && unit < utf8.RuneSelf {
				ascii++
			}
		}
		if 2*ascii > len(head)/width {
			return width, e.order
		}
	}
	return 1, nil
}
