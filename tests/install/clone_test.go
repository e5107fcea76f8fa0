//go:build slow

package install

import (
	"os"
	"testing"

	"fgo/internal/testkit"
)

// TestFromAClone builds the last commit twice over, which takes minutes.
func TestFromAClone(t *testing.T) {
	dir := t.TempDir()
	clone := dir + "/clone"
	run(t, dir, nil, testkit.Need(t, "git"), "clone", "--quiet", "file://"+testkit.Root(t), clone)
	commit := "commit " + run(t, clone, nil, "git", "rev-parse", "HEAD")[:12]
	run(t, clone, nil, "./build.sh", "install", dir+"/prefix")
	run(t, clone, nil, "./build.sh", "package")
	run(t, clone, nil, "mv", "dist", "examples", dir)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	try(t, dir+"/prefix", dir+"/examples", commit)
	tryPackages(t, dir+"/dist", commit)
}
