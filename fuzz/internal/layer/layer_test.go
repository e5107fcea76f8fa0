package layer

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"io"
	"strings"
	"testing"

	"fgo/fuzz/internal/rng"
)

var contents = strings.Repeat("the contents of a stream, ", 9)

func zlibbed(text string) []byte {
	var b bytes.Buffer
	w := zlib.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.Bytes()
}

// formats write contents in a file, and read them back as strictly as Go's library does.
var formats = map[string]struct {
	write func() []byte
	read  func([]byte) (io.Reader, error)
}{
	"zlib in a chunk": {
		func() []byte {
			stream := zlibbed(contents)
			return append(append(binary.BigEndian.AppendUint32([]byte("head"), uint32(len(stream))), "IDAT"+string(stream)...), "tail"...)
		},
		func(file []byte) (io.Reader, error) {
			if end := 12 + int(binary.BigEndian.Uint32(file[4:])); end <= len(file) && string(file[end:]) == "tail" {
				return zlib.NewReader(bytes.NewReader(file[12:end]))
			}
			return nil, io.ErrUnexpectedEOF
		},
	},
	"gzip": {
		func() []byte {
			var b bytes.Buffer
			w := gzip.NewWriter(&b)
			w.Name = "a name"
			_, _ = io.WriteString(w, contents)
			_ = w.Close()
			return b.Bytes()
		},
		func(file []byte) (io.Reader, error) { return gzip.NewReader(bytes.NewReader(file)) },
	},
	"zip": {
		func() []byte {
			var b bytes.Buffer
			w := zip.NewWriter(&b)
			entry, _ := w.Create("a name")
			_, _ = io.WriteString(entry, contents)
			_ = w.Close()
			return b.Bytes()
		},
		func(file []byte) (io.Reader, error) {
			archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
			if err != nil {
				return nil, err
			}
			return archive.File[0].Open()
		},
	},
}

func TestOtherContentsReadBack(t *testing.T) {
	for name, format := range formats {
		layers := new(Opener).Open(format.write())
		if len(layers) != 1 || string(layers[0].Contents) != contents {
			t.Fatalf("%s: %d layers, or other contents", name, len(layers))
		}
		for _, want := range []string{"", "short", strings.Repeat("over one block ", 9000)} {
			r, err := format.read(layers[0].Pack([]byte(want), 1<<20))
			if err != nil {
				t.Fatalf("%s, %d bytes: %v", name, len(want), err)
			}
			if got, err := io.ReadAll(r); err != nil || string(got) != want {
				t.Errorf("%s: %d bytes of %d come back, %v", name, len(got), len(want), err)
			}
		}
	}
}

func TestNoiseAndBombsAreNoLayers(t *testing.T) {
	noise := make([]byte, 1<<18)
	rng.New(1).Fill(noise)
	for name, input := range map[string][]byte{"noise": noise, "a bomb": zlibbed(strings.Repeat("0", MaxContents+1))} {
		if layers := new(Opener).Open(input); len(layers) > 0 {
			t.Errorf("%s has %d layers", name, len(layers))
		}
	}
}

func FuzzOpen(f *testing.F) {
	for _, format := range formats {
		f.Add(format.write())
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, l := range new(Opener).Open(input) {
			if packed := l.Pack([]byte("other contents"), 1<<20); !bytes.Contains(packed, []byte("other contents")) {
				t.Errorf("the contents are not in %q", packed)
			}
		}
	})
}
