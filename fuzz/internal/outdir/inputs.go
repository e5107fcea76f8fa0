package outdir

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"regexp"
	"strconv"
	"sync"
	"time"

	"fgo/internal/shell"
)

// inputs saves queue entries and findings. Its methods name an input's file and return
// at once; Flush waits for the writing. They keep data, which the caller must not change.
type inputs struct {
	*folder
	commandLine []string
	names       names
	writer      writer
}

func newInputs(f *folder, commandLine []string) *inputs {
	return &inputs{folder: f, commandLine: commandLine, names: names{
		queue: shelf{dir: queueDir}, crashes: shelf{dir: crashesDir}, hangs: shelf{dir: hangsDir}, reached: shelf{dir: reachedDir},
		goalInputs: map[goalInput]string{}, bugFiles: map[string][sha256.Size]byte{},
	}}
}

// names hands out the names of inputs. Its lock is never held across a system call.
type names struct {
	sync.Mutex
	queue, crashes, hangs, reached shelf
	goalInputs                     map[goalInput]string
	bugFiles                       map[string][sha256.Size]byte // by path
	counts                         Counts
}

// shelf numbers the entries of one folder.
type shelf struct {
	dir  string
	next int
}

// Counts says what a campaign has saved. They go on across a resume.
type Counts struct {
	Found, Imported               int // queue entries made here, and by peers
	Crashes, Hangs                int
	LastFind, LastCrash, LastHang time.Time // zero if not in this invocation
}

// Counts returns the counts so far.
func (in *inputs) Counts() Counts {
	in.names.Lock()
	defer in.names.Unlock()
	return in.names.counts
}

// add gives an entry the next id. in.names is locked.
func (in *inputs) add(s *shelf, data []byte, e Entry, how durability) Entry {
	e.ID = s.next
	e.Path = s.dir + "/" + e.name()
	s.next++
	in.writer.later(func() error {
		if how == cached && in.writer.err != nil {
			return nil // AFL++ stops reading a peer's queue at a gap
		}
		return in.write(e.Path, data, how)
	})
	return e
}

// AddQueue saves an input in queue/.
func (in *inputs) AddQueue(data []byte, origin Origin) Entry {
	in.names.Lock()
	defer in.names.Unlock()
	if c := &in.names.counts; origin.Peer != "" {
		c.Imported++
	} else if origin.Seed == "" {
		c.Found, c.LastFind = c.Found+1, time.Now()
	}
	return in.add(&in.names.queue, data, Entry{Origin: origin}, cached)
}

// ReplaceQueue replaces the queue entry at an Entry.Path with its trimmed form.
func (in *inputs) ReplaceQueue(entry string, data []byte) {
	in.writer.later(func() error {
		if path.Dir(entry) != queueDir {
			return fmt.Errorf("%q is not a queue entry", entry)
		}
		if in.writer.err != nil {
			return nil // the entry itself may be missing
		}
		return in.write(entry, data, cached)
	})
}

// AddCrash saves an input in crashes/.
func (in *inputs) AddCrash(data []byte, signal int, origin Origin) Entry {
	in.names.Lock()
	defer in.names.Unlock()
	in.names.counts.Crashes++
	in.names.counts.LastCrash = time.Now()
	e := in.add(&in.names.crashes, data, Entry{Origin: origin, Signal: signal}, flushed)
	in.writer.later(func() error {
		if readme := crashesDir + "/README.txt"; !exists(in.abs(readme)) {
			_ = in.write(readme, in.crashesReadme(), cached) // a courtesy that must not cost the campaign
		}
		return nil
	})
	return e
}

func (in *inputs) crashesReadme() []byte {
	return []byte("These inputs crashed the program under this command:\n\n" + shell.Join(in.commandLine...) +
		"\n\nSeveral may show the same bug. ../bugs has one folder for each distinct bug.\n")
}

// AddHang saves an input in hangs/.
func (in *inputs) AddHang(data []byte, origin Origin) Entry {
	in.names.Lock()
	defer in.names.Unlock()
	in.names.counts.Hangs++
	in.names.counts.LastHang = time.Now()
	return in.add(&in.names.hangs, data, Entry{Origin: origin}, flushed)
}

type goalInput struct {
	goal string
	hash [sha256.Size]byte
}

// AddReached saves the input that reached a goal in reached/ and returns its
// path. Saving the same input for the same goal again returns the same path.
func (in *inputs) AddReached(goal string, data []byte, origin Origin) string {
	goal = path.Base(goal)
	key := goalInput{safe(goal), sha256.Sum256(data)}
	in.names.Lock()
	defer in.names.Unlock()
	if in.names.goalInputs[key] == "" {
		in.names.goalInputs[key] = in.add(&in.names.reached, data, Entry{Origin: origin, Goal: goal}, flushed).Path
	}
	return in.names.goalInputs[key]
}

// BugFile names one of the files in bugs/ID.
type BugFile string

// The files of a bug.
const (
	BugInput     BugFile = "input"
	BugMinimized BugFile = "minimized"
	BugReport    BugFile = "report.txt"
)

var validBugID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// SaveBug saves one file of a bug and returns its path. A report replaces the
// earlier one. An input that differs from the earlier one, as after a rebuild,
// is saved beside it as input.2 and so on.
func (in *inputs) SaveBug(id string, file BugFile, data []byte) string {
	dir, hash := bugsDir+"/"+id, sha256.Sum256(data)
	name := dir + "/" + string(file)
	in.names.Lock()
	defer in.names.Unlock()
	for n := 2; file != BugReport; n++ {
		old, taken := in.names.bugFiles[name]
		if !taken {
			in.names.bugFiles[name] = hash
			break
		} else if old == hash {
			return name
		}
		name = dir + "/" + string(file) + "." + strconv.Itoa(n)
	}
	in.writer.later(func() error {
		if !validBugID.MatchString(id) {
			return fmt.Errorf("%q cannot name a bug's folder", id)
		}
		if !exists(in.abs(dir)) {
			if err := in.attempt(dir, flushed, func() error { return os.MkdirAll(in.abs(dir), 0o777) }); err != nil {
				return err
			}
			flushFolder(in.abs(bugsDir))
		}
		return in.write(name, data, flushed)
	})
	return name
}

// SaveFile saves a finding's file without its options, under its hash, and returns its path.
func (in *inputs) SaveFile(data []byte) string {
	name := fmt.Sprintf("%s/%.8x", filesDir, sha256.Sum256(data))
	in.writer.later(func() error {
		if err := in.attempt(filesDir, flushed, func() error { return os.MkdirAll(in.abs(filesDir), 0o777) }); err != nil {
			return err
		}
		return in.write(name, data, flushed)
	})
	return name
}
