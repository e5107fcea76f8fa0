package outdir

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// zipOf returns an archive of NAME=CONTENT pairs, and of files that only claim to be large.
func zipOf(t testing.TB, claims []uint64, files ...string) []byte {
	var out bytes.Buffer
	must := func(_ any, err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	archive := zip.NewWriter(&out)
	for _, file := range files {
		name, content, _ := strings.Cut(file, "=")
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		must(w, err)
		must(w.Write([]byte(content)))
	}
	for _, size := range claims {
		must(archive.CreateRaw(&zip.FileHeader{Name: "large", Method: zip.Deflate, UncompressedSize64: size}))
	}
	must(nil, archive.Close())
	return out.Bytes()
}

func TestSeedsInAZip(t *testing.T) {
	good := zipOf(t, nil, "b=b", "dir/=", "./dir/a=a", "../up=u", "again=b", "long=123456789", "__MACOSX/._b=no", ".git/config=no")
	damaged := bytes.Replace(zipOf(t, nil, "a=a", "b=hello"), []byte("hello"), []byte("jello"), 1)
	bomb := zipOf(t, []uint64{1 << 29, 1 << 29}, "a=a")
	itself := string(good[:8])
	for _, c := range []struct {
		name           string
		archive        []byte
		seeds, problem string
		unread         int
	}{
		{"x_seed_corpus.zip", good, "again=b a=a long=12345678 up=u", "is cut to 8", 0},
		{"sample.ZIP", good, "again=b a=a long=12345678 up=u sample.ZIP=" + itself, "is cut to 8", 0},
		{"sample.docx", good, "sample.docx=" + itself, "is cut to 8", 0},
		{"x_seed_corpus.zip", damaged, "a=a", "checksum error", 1},
		{"sample.zip", good[:8], "sample.zip=" + itself, "not a valid zip file", 1},
		{"sample.zip", bomb, "sample.zip=" + string(bomb[:8]), "over 1 GiB", 1},
		{"x_seed_corpus.zip", good[:100], "", "not a valid zip file", 0},
		{"x_seed_corpus.zip", zipOf(t, []uint64{1, 1<<64 - 1}), "", "over 1 GiB", 0},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		check(t, os.WriteFile(path, c.archive, 0o666))
		read, err := ReadSeeds([]string{path}, 8)
		if c.seeds == "" {
			wantError(t, err, c.problem)
			continue
		}
		if seeds, notices := describeSeeds(t, path); seeds != c.seeds || !strings.Contains(strings.Join(notices, "\n"), c.problem) || len(read.Unread) != c.unread {
			t.Errorf("%s: got %q, %q", c.name, seeds, notices)
		}
		if c.seeds[:2] == "ag" {
			if whole, err := read.Partial[0].Whole(9); string(whole) != "123456789" {
				t.Errorf("the whole of a cut seed is %q, %v", whole, err)
			}
		}
	}
}

func FuzzListZip(f *testing.F) {
	f.Add(zipOf(f, []uint64{100}, "a/b=content"))
	f.Fuzz(func(t *testing.T, archive []byte) {
		seeds, _ := listZip(bytes.NewReader(archive), int64(len(archive)), "x.zip")
		for _, seed := range seeds {
			if data, err := seed.read(64); err == nil && int64(len(data)) != min(seed.Size, 64) || !strings.HasPrefix(seed.Path, "x.zip/") {
				t.Errorf("%q of %d bytes gives %d", seed.Path, seed.Size, len(data))
			}
		}
	})
}
