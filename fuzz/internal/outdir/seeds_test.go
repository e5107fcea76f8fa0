package outdir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func describeSeeds(t *testing.T, path string) (seeds string, notices []string) {
	t.Helper()
	read, err := ReadSeeds([]string{path}, 8)
	check(t, err)
	var words []string
	for _, s := range read.List {
		words = append(words, s.Name+"="+string(s.Data))
	}
	return strings.Join(words, " "), read.Notices
}

func TestReadSeeds(t *testing.T) {
	in := t.TempDir()
	put(t, in, map[string]string{"b": "b", "a/z": "z", "a/again": "z", "empty\x1b": "", "huge": "12345678", ".git/config": "no", ".seed": "dot"})
	check(t, os.Truncate(filepath.Join(in, "huge"), 1<<36))
	check(t, os.Symlink("..", filepath.Join(in, "a", "loop")))
	check(t, os.Symlink("nowhere", filepath.Join(in, "link")))
	check(t, unix.Mkfifo(filepath.Join(in, "pipe"), 0o666))

	seeds, notices := describeSeeds(t, in)
	if want := ".seed=dot again=z b=b huge=12345678"; seeds != want {
		t.Errorf("got %s, want %s", seeds, want)
	}
	want := []string{`empty\x1b" is left out: it is empty`, "is cut to 8", "no such file", "not a regular file"}
	for i, text := range want {
		if len(notices) != len(want) || !strings.Contains(notices[i], text) {
			t.Fatalf("notices: %q", notices)
		}
	}
	if seeds, _ := describeSeeds(t, filepath.Join(in, "b")); seeds != "b=b" {
		t.Errorf("one file: %s", seeds)
	}
	_, err := ReadSeeds([]string{in, filepath.Join(in, "missing")}, 8)
	wantError(t, err, "does not exist")
	_, err = ReadSeeds([]string{filepath.Join(in, "pipe")}, 8)
	wantError(t, err, "not a regular file")
}

func TestSeedsFromACampaign(t *testing.T) {
	out := t.TempDir()
	put(t, filepath.Join(out, "default"), aflFolder)
	if seeds, notices := describeSeeds(t, out); seeds != "a=a id:000001,1500,src:000000,op:flip1,pos:0,+cov=b" || len(notices) > 0 {
		t.Errorf("got %s, %q", seeds, notices)
	}
	if seeds, _ := describeSeeds(t, filepath.Join(out, "default", "crashes")); strings.Contains(seeds, "README") {
		t.Errorf("got %s", seeds)
	}
}
