// Package install checks that fgo works where its packages put it.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

// run runs a command in dir, with env as its whole environment unless that is nil.
func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, env
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, output)
	}
	return string(output)
}

func onlyMatch(t *testing.T, pattern string) string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) != 1 {
		t.Fatalf("%s matches %q: %v", pattern, names, err)
	}
	return names[0]
}

// tryPackages installs each of the two packages in dist and tries it.
func tryPackages(t *testing.T, dist, version string) {
	t.Run("tarball", func(t *testing.T) {
		dir := t.TempDir()
		run(t, dir, nil, "tar", "xzf", onlyMatch(t, dist+"/*.tar.gz"))
		prefix := onlyMatch(t, dir+"/*")
		try(t, prefix, prefix+"/share/doc/fgo/examples", version)
		for _, name := range []string{"docs/cluster.md", "licenses/github.com/nats-io/nats.go/LICENSE"} {
			onlyMatch(t, prefix+"/share/doc/fgo/"+name)
		}
	})
	t.Run("deb", func(t *testing.T) {
		// dpkg keeps its database below the root too, so the system's is not touched.
		root := t.TempDir()
		dpkg := []string{testkit.Need(t, "dpkg"), "--root=" + root, "--log=" + root + "/log", "--force-not-root,depends,bad-path"}
		run(t, root, nil, "mkdir", "-p", "var/lib/dpkg/updates", "var/lib/dpkg/info")
		run(t, root, nil, append(dpkg, "--install", onlyMatch(t, dist+"/*.deb"))...)
		try(t, root+"/usr", root+"/usr/share/doc/fgo/examples", version)
		run(t, root, nil, append(dpkg, "--remove", "fgo")...)
		if left, _ := filepath.Glob(root + "/usr/bin/*"); len(left) > 0 {
			t.Errorf("removing the package leaves %q", left)
		}
	})
}

// try runs the example as a new user would, with nothing of the source tree in reach.
func try(t *testing.T, prefix, examples, version string) {
	home := t.TempDir()
	env := []string{"HOME=" + home, "PATH=" + prefix + "/bin:" + filepath.Dir(testkit.Need(t, "clang")) + ":/usr/bin:/bin"}
	if got := run(t, home, env, prefix+"/bin/fgo", "--version"); !strings.Contains(got, version) {
		t.Errorf("the version lacks %q:\n%s", version, got)
	}
	run(t, home, env, examples+"/demo.sh", "demo", "-s", "1", "-E", "20000000", "-t", "5000")
	result, err := os.ReadFile(home + "/demo/out/result.json")
	if err != nil || !strings.Contains(string(result), `"verdict": "crashed"`) {
		t.Errorf("the example did not crash at its goal: %v\n%s", err, result)
	}
}

func TestPackages(t *testing.T) {
	dist := t.TempDir()
	run(t, dist, nil, testkit.Root(t)+"/scripts/package.sh", "--bin", testkit.Bin(t), ".")
	tryPackages(t, dist, "campaign folder")
}
