package outdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func imports(t *testing.T, d *Dir) string {
	t.Helper()
	var words []string
	check(t, d.Sync(100, func(data []byte, o Origin) error {
		words = append(words, fmt.Sprintf("%s%d=%s", o.Peer, o.Sources, data))
		return nil
	}))
	return strings.Join(words, " ")
}

func TestSync(t *testing.T) {
	out := t.TempDir()
	d := create(t, Options{Path: out, ID: "me"})
	peer := filepath.Join(out, "p", "queue")
	enqueue(t, d, "mine")
	step := func(files map[string]string, want string) {
		t.Helper()
		if put(t, peer, files); imports(t, d) != want {
			t.Errorf("after %q the imports are not %q", files, want)
		}
	}
	put(t, out, map[string]string{".hidden/queue/id:000000": "no", "file": ""})
	step(map[string]string{
		"id:000000": "a", "id:000001": "", "id:000002": strings.Repeat("x", 101), "id:000003,sync:me,src:000000": "mine",
		"id:000005": "b", "stray": "no", "id:000006": "",
	}, "p[0]=a p[5]=b")
	step(map[string]string{"id:000006": "filled"}, "p[6]=filled")
	if cursor := tree(t, d.path)[".synced/p"]; cursor != "\x07\x00\x00\x00" {
		t.Errorf("the cursor is %q", cursor)
	}
	d, _ = reopen(t, d)
	step(nil, "")

	put(t, peer, map[string]string{"id:000007": "c"})
	stop := errors.New("stop")
	if err := d.Sync(100, func([]byte, Origin) error { return stop }); err != stop {
		t.Errorf("Sync: %v", err)
	}
	step(nil, "p[7]=c")

	check(t, os.RemoveAll(peer))
	step(map[string]string{"id:000000": "afresh"}, "p[0]=afresh")
}

func TestNoPeersWithoutAnID(t *testing.T) {
	parent := t.TempDir()
	put(t, filepath.Join(parent, "unrelated"), aflFolder)
	if got := imports(t, create(t, Options{Path: filepath.Join(parent, "out")})); got != "" {
		t.Errorf("imported %s", got)
	}
}

func TestRemovedEntriesHideNothingFromPeers(t *testing.T) {
	out := t.TempDir()
	d, peer := create(t, Options{Path: out, ID: "me"}), create(t, Options{Path: out, ID: "peer"})
	queue := enqueue(t, d, "a", "b", "c")
	imports(t, peer)
	check(t, errors.Join(os.Remove(d.abs(queue[0].Path)), os.Remove(d.abs(queue[2].Path))))
	d, _ = reopen(t, d)
	enqueue(t, d, "d")
	if got := imports(t, peer); got != "me[3]=d" {
		t.Errorf("the peer got %q", got)
	}
	d, s := reopen(t, d)
	if entries, _, _ := listEntries(d.abs(queueDir)); len(entries) != 4 || describe(s.Queue) != "1=b 3=d" {
		t.Errorf("%d files for the queue %s", len(entries), describe(s.Queue))
	}
}
