package survival

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// workspaceVariable tells a test that it runs in a mount namespace of its own, in that workspace.
const workspaceVariable = "FGO_TEST_WORKSPACE"

// withOwnMounts runs the calling test again in a process that may mount file
// systems which no other process sees, and calls body there.
func withOwnMounts(t *testing.T, body func(*workspace)) {
	if dir := os.Getenv(workspaceVariable); dir != "" {
		check(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
		body(&workspace{t: t, dir: dir})
		return
	}
	t.Parallel()
	w := levelsCampaign(t)
	var refusals error
	for _, attributes := range []*syscall.SysProcAttr{
		{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		},
		{Cloneflags: syscall.CLONE_NEWNS},
	} {
		cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env, cmd.SysProcAttr = append(os.Environ(), workspaceVariable+"="+w.dir), attributes
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState != nil {
			requireText(t, string(output), "--- PASS: "+t.Name())
			return
		}
		refusals = errors.Join(refusals, err)
	}
	t.Fatalf("this test needs user namespaces, or root with CAP_SYS_ADMIN: %v", refusals)
}

func TestFullDisk(t *testing.T) {
	withOwnMounts(t, func(w *workspace) {
		t := w.t
		check(t, os.Mkdir(w.path("out"), 0o777))
		check(t, syscall.Mount("tmpfs", w.path("out"), "tmpfs", 0, "size=16m"))
		filler := w.path("out", "filler")
		fill := func() {
			if err := os.WriteFile(filler, make([]byte, 17<<20), 0o666); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("the disk did not fill up: %v", err)
			}
		}
		w.openLevels(levels)

		fill()
		requireText(t, w.run(2, levelsCommand("seeds", "-E 100")), "disk is full")
		check(t, os.Remove(filler))

		l := newLedger(w)
		for _, seeds := range []string{"seeds", "-"} {
			before := w.count("out/queue/id:*")
			d := w.start(levelsCommand(seeds, "-s 1"))
			d.await("it runs", func() bool { return w.result("out").State == "running" && w.count("out/queue/id:*") >= max(before, 5) })
			// Stopped, it cannot free its reserve while the filler still grows.
			check(t, d.cmd.Process.Signal(syscall.SIGSTOP))
			fill()
			check(t, d.cmd.Process.Signal(syscall.SIGCONT))
			d.wait(2)
			w.requireNothingLeft(d)
			requireText(t, d.output(), "disk is full", "-i -")
			check(t, os.Remove(filler))
			if l.audit(); l.last.State != "error" {
				t.Errorf("the state is %s", l.last.State)
			}
			requireText(t, l.last.Error, "disk is full")
		}

		w.run(0, levelsCommand("-", "-E 2000"))
		if l.auditComplete(); l.last.State != "budget" || l.last.Error != "" {
			t.Errorf("after the resume the state is %s, and the error %q", l.last.State, l.last.Error)
		}
	})
}

func TestReadOnlySettingsWithPipedCores(t *testing.T) {
	withOwnMounts(t, func(w *workspace) {
		// This changes what fgo reads, not what the kernel does.
		check(w.t, syscall.Mount("tmpfs", "/proc/sys", "tmpfs", 0, ""))
		check(w.t, os.Mkdir("/proc/sys/kernel", 0o755))
		check(w.t, os.WriteFile("/proc/sys/kernel/core_pattern", []byte("|/usr/share/apport/apport %p\n"), 0o644))
		check(w.t, syscall.Mount("", "/proc/sys", "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
		w.openLevels(1)
		w.run(0, "fuzz -i seeds -o out -t 5000 -s 1 -E 1000000 --target bug0 --until crash -- ./program")
		if r := w.result("out"); r.bugs() != "bug0" || w.count("out/hangs/*")+w.count("core*") > 0 {
			w.t.Errorf("the bugs are %q, or there is a hang or a core file", r.bugs())
		}
	})
}
