package textfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
)

func TestMarkedEncodingsAndLineEndsReadAlike(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	for _, want := range []string{"f", "src/café.c:12\n\n# “quoted” 𝄞\n" + strings.Repeat("parse\n", 2000)} {
		for _, e := range []encoding.Encoding{utf.UTF8, utf.UTF8BOM, utf.UTF16(utf.LittleEndian, utf.UseBOM), utf.UTF16(utf.BigEndian, utf.UseBOM)} {
			for _, end := range []string{"\n", "\r\n", "\r"} {
				data, err := e.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", end)))
				if err = errors.Join(err, os.WriteFile(path, data, 0o666)); err != nil {
					t.Fatal(err)
				}
				if got, err := ReadFile(path, 1<<20); got != want || IsBinary(got) {
					t.Errorf("%v, lines end in %q: got %.60q, %v; want %.60q", e, end, got, err, want)
				}
			}
		}
	}
}

func TestDecodePassesOtherBytesThrough(t *testing.T) {
	for _, want := range []string{"", "\xff", "caf\xe9.c 日本\r\ufeff\x1a", "a\x00b\x00"} {
		for _, mark := range []string{"", "\ufeff"} {
			if got := Decode([]byte(mark + want)); got != want {
				t.Errorf("%q gives %q", mark+want, got)
			}
		}
	}
	if got := Decode([]byte("\xff\xfea\x00\x00\xd8b\x00c")); got != "a\ufffdb\ufffd" {
		t.Errorf("bad UTF-16 gives %q", got)
	}
}

type endless struct{ given int }

func (e *endless) Read(p []byte) (int, error) {
	e.given += len(p)
	return len(p), nil
}

func TestLimit(t *testing.T) {
	if got, err := ReadBytes(strings.NewReader("12345"), "in", 5); string(got) != "12345" || err != nil {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	var pipe endless
	if _, err := ReadBytes(&pipe, "in", 2<<10); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "2 KiB") || pipe.given > 2<<10+1 {
		t.Errorf("a pipe: %v after %d bytes", err, pipe.given)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "huge"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if err := file.Truncate(2 << 20); err != nil {
		t.Fatal(err)
	}
	_, err = ReadBytes(file, "huge", 1<<20)
	if read, _ := file.Seek(0, 1); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "1 MiB") || read != 0 {
		t.Errorf("a file: %v after %d bytes", err, read)
	}
}

func TestReadFileNamesTheCause(t *testing.T) {
	dir := t.TempDir()
	if _, err := ReadFile(dir+"/none", 9); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "none") {
		t.Errorf("missing file: %v", err)
	}
	if _, err := ReadFile(dir, 9); err == nil || !strings.Contains(err.Error(), "is a directory") {
		t.Errorf("folder: %v", err)
	}
}

func TestIsBinary(t *testing.T) {
	noise := make([]byte, 1<<14)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(noise); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	program, err := os.ReadFile("/bin/sh")
	if err != nil {
		t.Fatal(err)
	}
	if !IsBinary(Decode(packed.Bytes())) || !IsBinary(Decode(program)) {
		t.Error("an archive or a program passes as text")
	}
	if IsBinary("tag \x00\x01 is unknown\n" + strings.Repeat("\x1b[1mERROR\x1b[0m\n", 5)) {
		t.Error("a log with stray bytes counts as binary")
	}
}

func TestStripColour(t *testing.T) {
	for _, in := range []string{
		"a:1", "\x1b[1m\x1b[31ma\x1b[0m:\x1b[m\x1b[K1", "\x1b]8;;file:///a\x1b\\a\x1b]8;;\a:1\x1b(B",
		"^[[1;31ma:1^[[0m", "\ufffd[1ma:1", `\033[1ma\u001b[0m:1`,
	} {
		if got := StripColour(in); got != "a:1" {
			t.Errorf("%q gives %q", in, got)
		}
	}
}

func TestPrintable(t *testing.T) {
	got := Printable("é <b>\t\x1b[2J\r\n\xff\u009b\u202e")
	if want := `é <b> \x1b[2J\x0d\n\xff\u009b\u202e`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestClip(t *testing.T) {
	for in, want := range map[string]string{"abcde": "abcde", "abcdef": "abcde...", "abcdé": "abcd...", "a\xe9": `a\xe9`, "\xe9\xe9": `\xe9\...`} {
		if got := Clip(in, 5); got != want {
			t.Errorf("%q gives %q, want %q", in, got, want)
		}
	}
}

func FuzzEscapes(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "caf\xe9 café \ufffd", "\xf0\x9f\\\x80", "\x1b[1m\xe9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if stored := Escape(text); !utf8.ValidString(stored) || !escapedByte.MatchString(text) && Unescape(stored) != text {
			t.Errorf("stored as %q, and read back as %q", stored, Unescape(stored))
		}
		if shown := Printable(StripColour(text)); !utf8.ValidString(shown) || strings.ContainsFunc(shown, unicode.IsControl) {
			t.Errorf("shown as %q", shown)
		}
	})
}
