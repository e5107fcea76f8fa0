// Package survival puts whole campaigns through kills, full disks, hostile
// programs and lost servers, as an ordinary user.
package survival

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"fgo/internal/testkit"
)

// nobody is the user that campaigns run as when root runs the tests.
const nobody = 65534

// patience only ends a test that has failed.
const patience = 2 * time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// workspace is a folder with fgo and a program, ./program, in which commands run.
type workspace struct {
	t    *testing.T
	dir  string
	user *syscall.Credential
	env  []string
}

// compile builds a program of testdata and returns its path.
func compile(t *testing.T, name string, flags ...string) string {
	source, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	return testkit.Compile(t, name, string(source), flags...)
}

func newWorkspace(t *testing.T, program string) *workspace {
	// Not t.TempDir, whose parent only its owner may enter.
	dir, err := os.MkdirTemp("", "fgo-survival-")
	check(t, err)
	w := &workspace{t: t, dir: dir}
	t.Cleanup(func() {
		for _, pid := range w.processes() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		check(t, os.RemoveAll(dir))
	})
	if os.Getuid() == 0 {
		w.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	w.share(".")
	w.share("tmp")
	for name, from := range map[string]string{"fgo": filepath.Join(testkit.Bin(t), "fgo"), "program": program} {
		// A copy by another process leaves no descriptor here for a fork to inherit.
		check(t, exec.Command("install", "-m", "755", from, w.path(name)).Run())
	}
	return w
}

func (w *workspace) path(name ...string) string {
	return filepath.Join(w.dir, filepath.Join(name...))
}

// share makes a folder that fgo's user may write to.
func (w *workspace) share(folder string) {
	check(w.t, errors.Join(os.MkdirAll(w.path(folder), 0o777), os.Chmod(w.path(folder), 0o777)))
}

// write makes a file appear whole.
func (w *workspace) write(name, text string) {
	check(w.t, errors.Join(
		os.MkdirAll(filepath.Dir(w.path(name)), 0o755),
		os.WriteFile(w.path(".new"), []byte(text), 0o644),
		os.Rename(w.path(".new"), w.path(name))))
}

// files returns the contents of the files below a folder, by their path in it.
func (w *workspace) files(folder string) map[string]string {
	files := map[string]string{}
	root := os.DirFS(w.path(folder))
	err := fs.WalkDir(root, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		files[name] = string(data)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		check(w.t, err)
	}
	return files
}

// processes returns those that run one of the workspace's executables.
func (w *workspace) processes() (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range links {
		if exe, _ := os.Readlink(link); filepath.Dir(exe) == w.dir {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

// requireNothingLeft allows the kernel and the fork server some time to end what remains.
func (w *workspace) requireNothingLeft(d *driver) {
	w.t.Helper()
	for start := time.Now(); len(w.processes()) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			w.t.Fatalf("processes %v outlive the campaign", w.processes())
		}
	}
	segments, _ := os.ReadFile("/proc/sysvipc/shm") // absent without System V IPC
	for line := range strings.Lines(string(segments)) {
		const creator = 4
		if fields := strings.Fields(line); fields[creator] == strconv.Itoa(d.cmd.Process.Pid) {
			w.t.Errorf("shared memory outlives the campaign: %s", line)
		}
	}
	named, _ := filepath.Glob("/dev/shm/*fgo*")
	for _, path := range named {
		if w.mayHaveMade(path) {
			w.t.Errorf("shared memory outlives the campaign: %s", path)
		}
	}
	if left, _ := filepath.Glob(w.path("tmp", "*")); len(left) > 0 {
		w.t.Errorf("temporary files outlive the campaign: %s", left)
	}
}

// mayHaveMade reports whether a file is one that fgo's user wrote since the workspace was made.
func (w *workspace) mayHaveMade(path string) bool {
	program, err := os.Stat(w.path("program"))
	check(w.t, err)
	user := uint32(os.Getuid())
	if w.user != nil {
		user = w.user.Uid
	}
	file, err := os.Lstat(path)
	return err == nil && file.Mode().IsRegular() && file.Sys().(*syscall.Stat_t).Uid == user && !file.ModTime().Before(program.ModTime())
}

// driver is a running fgo.
type driver struct {
	t     *testing.T
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// start runs fgo with the words of a command line.
func (w *workspace) start(line string) *driver {
	log, err := os.CreateTemp(w.dir, "log")
	check(w.t, err)
	defer func() { check(w.t, log.Close()) }()
	cmd := exec.Command(w.path("fgo"), strings.Fields(line)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.dir, log, log
	cmd.Env = slices.Concat([]string{"PATH=/usr/bin:/bin", "HOME=/nonexistent", "TMPDIR=" + w.path("tmp")}, w.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: w.user, Setpgid: true}
	check(w.t, cmd.Start())
	d := &driver{t: w.t, cmd: cmd, log: log.Name(), ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // wait reads the status
		close(d.ended)
	}()
	w.t.Cleanup(func() {
		if !d.hasEnded() {
			d.kill()
			w.t.Logf("fgo %s was still running:\n%s", line, d.output())
		}
	})
	return d
}

// run runs fgo to its end, requires an exit status and returns the output.
func (w *workspace) run(status int, line string) string {
	w.t.Helper()
	d := w.start(line)
	d.wait(status)
	w.requireNothingLeft(d)
	return d.output()
}

func (d *driver) output() string {
	text, err := os.ReadFile(d.log)
	check(d.t, err)
	return string(text)
}

func (d *driver) hasEnded() bool {
	select {
	case <-d.ended:
		return true
	default:
		return false
	}
}

func (d *driver) wait(status int) {
	d.t.Helper()
	eventually(d.t, "fgo ends", d.hasEnded)
	if d.cmd.ProcessState.ExitCode() != status {
		d.t.Fatalf("%v: %v, where %d is wanted\n%s", d.cmd.Args[1:], d.cmd.ProcessState, status, d.output())
	}
}

// await waits for something that the running driver should bring about.
func (d *driver) await(what string, holds func() bool) {
	d.t.Helper()
	eventually(d.t, what, func() bool {
		ended := d.hasEnded()
		if holds() {
			return true
		} else if ended {
			d.t.Fatalf("fgo ended (%v) before %s:\n%s", d.cmd.ProcessState, what, d.output())
		}
		return false
	})
}

func (d *driver) kill() {
	_ = d.cmd.Process.Kill() // it may have ended
	<-d.ended
}

// result is the part of result.json that these tests look at.
type result struct {
	State, Verdict string
	Error          string
	ElapsedS       float64 `json:"elapsed_s"`
	Execs          uint64
	Targets        []target
	Crashes        []crash
}

type target struct {
	Spec, Status string
	ReachedS     float64 `json:"reached_s"`
	ReachedInput string  `json:"reached_input"`
	CrashInput   string  `json:"crash_input"`
}

type crash struct {
	ID, Kind, Input string
	FirstS          float64 `json:"first_s"`
	Frames          []struct{ Function string }
}

// result reads an instance's result.json, which is empty if there is none yet.
func (w *workspace) result(instance string) (r result) {
	w.t.Helper()
	text, err := os.ReadFile(w.path(instance, "result.json"))
	if !errors.Is(err, fs.ErrNotExist) {
		check(w.t, errors.Join(err, json.Unmarshal(text, &r)))
	}
	return r
}

// bugs returns the functions that crashed, sorted and joined by spaces.
func (r result) bugs() string {
	var names []string
	for _, c := range r.Crashes {
		if len(c.Frames) == 0 {
			names = append(names, c.Kind)
		} else {
			names = append(names, c.Frames[0].Function)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func requireText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("there is no %q in:\n%s", part, text)
		}
	}
}
