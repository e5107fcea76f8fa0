package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/status"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q; got %v", text, err)
	}
}

func create(t testing.TB, o Options) *Dir {
	t.Helper()
	d, err := Create(o)
	check(t, err)
	t.Cleanup(func() { _ = d.lock.Close() })
	return d
}

// reopen resumes as after a kill, which closes nothing but the lock.
func reopen(t *testing.T, d *Dir) (*Dir, *Saved) {
	t.Helper()
	_ = d.lock.Close()
	return resume(t, d.options)
}

func resume(t *testing.T, o Options) (*Dir, *Saved) {
	t.Helper()
	d, saved, err := Resume(o)
	check(t, err)
	t.Cleanup(func() { _ = d.lock.Close() })
	return d, saved
}

func enqueue(t testing.TB, d *Dir, inputs ...string) (entries []Entry) {
	t.Helper()
	for _, input := range inputs {
		entries = append(entries, d.AddQueue([]byte(input), Origin{Seed: "seed"}))
	}
	check(t, d.Flush())
	return entries
}

func put(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o666))
	}
}

// tree returns the contents of every file below root.
func tree(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(root, name))
		files[name] = string(data)
		return err
	}))
	return files
}

// describe gives "id=contents" for each entry.
func describe(entries []Entry) string {
	var words []string
	for _, e := range entries {
		words = append(words, fmt.Sprintf("%d=%s", e.ID, e.Data))
	}
	return strings.Join(words, " ")
}

var aflFolder = map[string]string{
	"queue/id:000000,orig:a":                                  "a",
	"queue/id:000001,1500,src:000000,op:flip1,pos:0,+cov":     "b",
	"queue/.state/redundant_edges/id:000000,orig:a":           "",
	"crashes/README.txt":                                      "AFL's",
	"crashes/id:000000,9000,sig:11,src:000001,op:havoc,rep:4": "c",
	"fuzzer_stats": "start_time        : 100\nlast_update       : 107\nexecs_done        : 5000\npaths_total       : 2\n",
	"plot_data":    "# unix_time\n100, 0\n",
}

func TestCreateNeverTouchesEarlierWork(t *testing.T) {
	for name, c := range map[string]struct {
		files    map[string]string
		below    string
		id, want string
	}{
		"AFL's":              {files: aflFolder, want: "-i -"},
		"AFL++'s default":    {files: aflFolder, below: "default", want: "-i - -S default"},
		"the same instance":  {files: aflFolder, below: "a", id: "a", want: "-i -"},
		"inside a campaign":  {files: aflFolder, id: "queue", want: "without -M or -S"},
		"only a bug":         {files: map[string]string{"fgo_format": "1", "bugs/x/input": "x"}, want: "-i -"},
		"someone's own file": {files: map[string]string{"result.json": "mine"}, want: "did not write"},
		"a newer format":     {files: map[string]string{"fgo_format": "2\n"}, want: "newer fgo"},
		"a damaged format":   {files: map[string]string{"fgo_format": ""}, want: "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			put(t, filepath.Join(out, c.below), c.files)
			before := tree(t, out)
			_, err := Create(Options{Path: out, ID: c.id})
			wantError(t, err, c.want)
			if after := tree(t, out); !reflect.DeepEqual(before, after) {
				t.Errorf("the folder changed to %q", after)
			}
		})
	}
}

func TestCreateAfterAFailedStart(t *testing.T) {
	o := Options{Path: filepath.Join(t.TempDir(), "deep", "out")}
	d := create(t, o)
	check(t, d.WriteJSON(status.ResultFile, status.Result{State: status.Failed}))
	put(t, o.Path, map[string]string{"notes.txt": "mine"})
	check(t, d.Close())
	create(t, o)
	if files := tree(t, o.Path); files[status.ResultFile] != "" || files["notes.txt"] != "mine" {
		t.Error("the old result must go and the user's file must stay")
	}
}

func TestBadOptions(t *testing.T) {
	out := t.TempDir()
	for _, id := range []string{"..", ".a", "a/b", "a b", "a\n", strings.Repeat("a", 33)} {
		_, err := Create(Options{Path: out, ID: id})
		wantError(t, err, "-M and -S take")
	}
	_, err := Create(Options{})
	wantError(t, err, "-o")
	_, _, err = Resume(Options{Path: filepath.Join(out, "missing")})
	wantError(t, err, "no campaign to continue")
	if names, _ := os.ReadDir(out); len(names) > 0 {
		t.Errorf("%v was left behind", names)
	}
	put(t, out, map[string]string{"file": ""})
	_, err = Create(Options{Path: filepath.Join(out, "file")})
	wantError(t, err, "not a directory")
}

func TestSecondDriver(t *testing.T) {
	o := Options{Path: t.TempDir()}
	d := create(t, o)
	put(t, d.WorkDir(), map[string]string{"input": "x"})
	_, err := Create(o)
	wantError(t, err, "in use")
	_, _, err = Resume(o)
	wantError(t, err, "in use")
	if !InUse(o.Path) || tree(t, d.WorkDir())["input"] != "x" {
		t.Error("the first driver was disturbed")
	}
	check(t, d.Close())
	resume(t, o)
}

func TestResume(t *testing.T) {
	d := create(t, Options{Path: t.TempDir(), Seeds: []string{"/seeds", "/more"}})
	queue := enqueue(t, d, "a", "b", "long", "")
	d.ReplaceQueue(queue[2].Path, []byte("c"))
	check(t, d.WriteJSON(status.ResultFile, status.Result{State: status.Running, ElapsedS: 2, Execs: 900}))
	check(t, d.WriteStats(Stats{Elapsed: time.Second, Execs: 5, Queue: 4, Cycles: 3}))

	// All of these are newer than the result.
	late := Origin{Sources: []int{1}, Op: "havoc", Time: 3 * time.Second, Execs: 800}
	d.AddCrash([]byte("crash"), 11, late)
	d.AddHang([]byte("hang"), late)
	reached := d.AddReached("src/a b.c:7", []byte("goal"), late)
	d.SaveBug("f00", BugInput, []byte("bug"))
	check(t, d.Flush())
	d.ReplaceQueue("crashes/x", nil)
	wantError(t, d.Flush(), "not a queue entry")

	check(t, os.Remove(d.abs(queue[1].Path)))
	put(t, d.path, map[string]string{
		scratchDir + "/1": "half", scratchDir + "/work/input": "x", "queue/dropped in": "d",
		"plot_data": plotHeader + "1, 0\n6, 0, 1", "bugs/empty/report.txt": "", "bugs/notes": "",
	})
	check(t, unix.Mkfifo(d.abs("hangs/id:000007,pipe"), 0o666))

	d, s := reopen(t, d)
	got := fmt.Sprint(describe(s.Queue), "|", describe(s.Crashes), "|", describe(s.Hangs), "|", describe(s.Reached), "|", s.Bugs)
	if want := "0=a 2=c 3= 4=d|0=crash|0=hang|0=goal|[{f00 bugs/f00/input [98 117 103]}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if s.Result.Execs != 900 || s.Stats.Execs != 900 || s.Stats.Elapsed != late.Time || s.Stats.Cycles != 3 || s.Crashes[0].Signal != 11 {
		t.Errorf("counters: %+v", s.Stats)
	}
	if strings.Join(s.PendingSeeds, " ") != "/seeds /more" || len(s.Notices) != 1 || !strings.Contains(s.Notices[0], "not a regular file") {
		t.Errorf("seeds %q, notices %q", s.PendingSeeds, s.Notices)
	}
	check(t, os.Remove(d.abs("hangs/id:000007,pipe")))
	if files := tree(t, d.path); files["plot_data"] != plotHeader+"1, 0\n" || len(tree(t, d.WorkDir())) != 0 {
		t.Errorf("leftovers stayed; plot_data is %q", files["plot_data"])
	}
	if again := d.AddReached("src/a b.c:7", []byte("goal"), Origin{}); again != reached || enqueue(t, d, "e")[0].ID != 5 {
		t.Errorf("%s was saved again as %s, or an id was reused", reached, again)
	}
	check(t, d.SeedsDone())
	if _, s = reopen(t, d); len(s.PendingSeeds) > 0 {
		t.Error("the seeds are still pending")
	}
}

func TestResumeAFLsFolder(t *testing.T) {
	o := Options{Path: t.TempDir()}
	put(t, o.Path, aflFolder)
	d, s := resume(t, o)
	if describe(s.Queue) != "0=a 1=b" || describe(s.Crashes) != "0=c" || s.Result != nil || s.Stats.Execs != 5000 || s.Stats.Elapsed != 9*time.Second {
		t.Errorf("got %+v", s)
	}
	check(t, d.WriteStats(Stats{Queue: 2, Execs: 5001}))
	files := tree(t, o.Path)
	for name, text := range aflFolder {
		if files[name] != text && files[name+".afl"] != text {
			t.Errorf("%s is lost", name)
		}
	}
}

func TestResumeWithABadResult(t *testing.T) {
	d := create(t, Options{Path: t.TempDir()})
	for _, kept := range []string{"result.json.damaged", "result.json.damaged.2"} {
		put(t, d.path, map[string]string{status.ResultFile: "{" + kept})
		var s *Saved
		if d, s = reopen(t, d); s.Result != nil || len(s.Notices) != 1 || tree(t, d.path)[kept] != "{"+kept {
			t.Errorf("got %+v", s)
		}
	}
	put(t, d.path, map[string]string{status.ResultFile: `{"format": 99}`})
	check(t, d.Close())
	_, _, err := Resume(d.options)
	wantError(t, err, "format 99")
}

func TestBugInputsAreNeverReplaced(t *testing.T) {
	d := create(t, Options{Path: t.TempDir()})
	for _, c := range []struct {
		file       BugFile
		data, want string
	}{
		{BugInput, "ab", "input"}, {BugInput, "ab", "input"}, {BugInput, "a", "input.2"}, {BugInput, "a", "input.2"},
		{BugMinimized, "", "minimized"}, {BugReport, "old", "report.txt"}, {BugReport, "new", "report.txt"},
	} {
		path := d.SaveBug("x", c.file, []byte(c.data))
		if err := d.Flush(); err != nil || path != "bugs/x/"+c.want || tree(t, d.path)[path] != c.data {
			t.Errorf("%+v: %s, %v", c, path, err)
		}
	}
	d, _ = reopen(t, d)
	if a, b := d.SaveBug("x", BugInput, []byte("a")), d.SaveBug("x", BugMinimized, []byte("b")); a != "bugs/x/input.2" || b != "bugs/x/minimized.2" {
		t.Errorf("after a resume: %s and %s", a, b)
	}
	d.SaveBug("../x", BugInput, nil)
	wantError(t, d.Flush(), "cannot name")
}

func TestWorkersLeaveNoGapAndNoTornFile(t *testing.T) {
	d := create(t, Options{Path: t.TempDir()})
	const workers, each, size = 4, 100, 10_000
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for range each {
				d.AddQueue(make([]byte, size), Origin{})
			}
		})
	}
	for next := 0; next < workers*each && !t.Failed(); {
		entries, others, err := listEntries(d.abs(queueDir))
		check(t, err)
		for _, e := range entries {
			if e.ID == next {
				if info, err := os.Stat(d.abs("queue/" + e.Path)); err != nil || info.Size() != size || len(others) > 0 {
					t.Errorf("%s is torn, or these are stray: %q", e.Path, others)
				}
				next++
			}
		}
	}
	group.Wait()
	if _, s := reopen(t, d); len(s.Queue) != workers*each || s.Queue[len(s.Queue)-1].ID != workers*each-1 {
		t.Errorf("%d entries", len(s.Queue))
	}
}

// A limit on the size of files stands in for a full disk here; the end-to-end
// tests fill a real one.
func TestFullDisk(t *testing.T) {
	d := create(t, Options{Path: t.TempDir()})
	enqueue(t, d, "a")
	var limit unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	d.AddQueue(make([]byte, 2<<20), Origin{})
	d.AddQueue([]byte("after the gap"), Origin{})
	err := d.Flush()
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	wantError(t, err, "continue with -i -")
	if !errors.Is(err, ErrDiskFull) || !errors.Is(d.WriteStats(Stats{}), ErrDiskFull) || exists(d.abs(reserveFile)) {
		t.Errorf("the error must be recognisable, last, and free the reserve: %v", err)
	}
	d.SaveBug("x", BugInput, []byte("bug"))
	wantError(t, d.Flush(), "continue with -i -")
	check(t, d.WriteJSON(status.ResultFile, status.Result{State: status.Failed}))
	d, s := reopen(t, d)
	if describe(s.Queue) != "0=a" || len(s.Bugs) != 1 || s.Result.State != status.Failed || enqueue(t, d, "b")[0].ID != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestInstances(t *testing.T) {
	out := t.TempDir()
	_, err := Instances(out)
	wantError(t, err, "holds no campaign")
	_, err = Instances(filepath.Join(out, "missing"))
	wantError(t, err, "no such file")
	ours := create(t, Options{Path: out, ID: "b"}).path
	put(t, filepath.Join(out, "a"), aflFolder)
	put(t, out, map[string]string{"other/file": ""})
	for path, want := range map[string][]string{out: {filepath.Join(out, "a"), ours}, ours: {ours}} {
		if got, err := Instances(path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %q, %v", path, got, err)
		}
	}
}

func TestSavedFilesAreTheCampaignsOwn(t *testing.T) {
	d := create(t, Options{Path: t.TempDir()})
	saved := []string{d.SaveBug("b1", BugInput, []byte("a")), d.SaveFile([]byte("b"))}
	check(t, d.Flush())
	for _, name := range saved {
		if got := OwnFile(d.Path(), d.abs(name)); got != d.abs(name) {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func BenchmarkAddQueue(b *testing.B) {
	d := create(b, Options{Path: b.TempDir()})
	input := strings.Repeat("x", 1000)
	for b.Loop() {
		enqueue(b, d, input)
	}
}
