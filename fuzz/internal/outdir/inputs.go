package outdir

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"regexp"
	"strconv"
	"time"

	"fgo/internal/shell"
)

// The methods of this file name an input's file and return at once; Flush waits for
// the writing. They keep data, which the caller must not change.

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
func (d *Dir) Counts() Counts {
	d.names.Lock()
	defer d.names.Unlock()
	return d.names.counts
}

// add gives an entry the next id. d.names is locked.
func (d *Dir) add(s *shelf, data []byte, e Entry, how durability) Entry {
	e.ID = s.next
	e.Path = s.dir + "/" + e.name()
	s.next++
	d.writer.later(func() error {
		if how == cached && d.writer.err != nil {
			return nil // AFL++ stops reading a peer's queue at a gap
		}
		return d.write(e.Path, data, how)
	})
	return e
}

// AddQueue saves an input in queue/.
func (d *Dir) AddQueue(data []byte, origin Origin) Entry {
	d.names.Lock()
	defer d.names.Unlock()
	if c := &d.names.counts; origin.Peer != "" {
		c.Imported++
	} else if origin.Seed == "" {
		c.Found, c.LastFind = c.Found+1, time.Now()
	}
	return d.add(&d.names.queue, data, Entry{Origin: origin}, cached)
}

// ReplaceQueue replaces the queue entry at an Entry.Path with its trimmed form.
func (d *Dir) ReplaceQueue(entry string, data []byte) {
	d.writer.later(func() error {
		if path.Dir(entry) != queueDir {
			return fmt.Errorf("%q is not a queue entry", entry)
		}
		if d.writer.err != nil {
			return nil // the entry itself may be missing
		}
		return d.write(entry, data, cached)
	})
}

// AddCrash saves an input in crashes/.
func (d *Dir) AddCrash(data []byte, signal int, origin Origin) Entry {
	d.names.Lock()
	defer d.names.Unlock()
	d.names.counts.Crashes++
	d.names.counts.LastCrash = time.Now()
	e := d.add(&d.names.crashes, data, Entry{Origin: origin, Signal: signal}, flushed)
	d.writer.later(func() error {
		if readme := crashesDir + "/README.txt"; !exists(d.abs(readme)) {
			_ = d.write(readme, d.crashesReadme(), cached) // a courtesy that must not cost the campaign
		}
		return nil
	})
	return e
}

func (d *Dir) crashesReadme() []byte {
	return []byte("These inputs crashed the program under this command:\n\n" + shell.Join(d.options.CommandLine...) +
		"\n\nSeveral may show the same bug. ../bugs has one folder for each distinct bug.\n")
}

// AddHang saves an input in hangs/.
func (d *Dir) AddHang(data []byte, origin Origin) Entry {
	d.names.Lock()
	defer d.names.Unlock()
	d.names.counts.Hangs++
	d.names.counts.LastHang = time.Now()
	return d.add(&d.names.hangs, data, Entry{Origin: origin}, flushed)
}

type goalInput struct {
	goal string
	hash [sha256.Size]byte
}

// AddReached saves the input that reached a goal in reached/ and returns its
// path. Saving the same input for the same goal again returns the same path.
func (d *Dir) AddReached(goal string, data []byte, origin Origin) string {
	goal = path.Base(goal)
	key := goalInput{safe(goal), sha256.Sum256(data)}
	d.names.Lock()
	defer d.names.Unlock()
	if d.names.goalInputs[key] == "" {
		d.names.goalInputs[key] = d.add(&d.names.reached, data, Entry{Origin: origin, Goal: goal}, flushed).Path
	}
	return d.names.goalInputs[key]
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
func (d *Dir) SaveBug(id string, file BugFile, data []byte) string {
	dir, hash := bugsDir+"/"+id, sha256.Sum256(data)
	name := dir + "/" + string(file)
	d.names.Lock()
	defer d.names.Unlock()
	for n := 2; file != BugReport; n++ {
		old, taken := d.names.bugFiles[name]
		if !taken {
			d.names.bugFiles[name] = hash
			break
		} else if old == hash {
			return name
		}
		name = dir + "/" + string(file) + "." + strconv.Itoa(n)
	}
	d.writer.later(func() error {
		if !validBugID.MatchString(id) {
			return fmt.Errorf("%q cannot name a bug's folder", id)
		}
		if !exists(d.abs(dir)) {
			if err := d.attempt(dir, flushed, func() error { return os.MkdirAll(d.abs(dir), 0o777) }); err != nil {
				return err
			}
			flushFolder(d.abs(bugsDir))
		}
		return d.write(name, data, flushed)
	})
	return name
}
