package outdir

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"sync"

	"fgo/internal/shell"
)

// shelf numbers the entries of one folder.
type shelf struct {
	dir  string
	mu   sync.Mutex
	next int
}

// add gives an entry the next id. Entries appear in the order of their ids and
// a failed write uses none, since AFL++ stops reading a peer at a gap.
func (d *Dir) add(s *shelf, data []byte, e Entry, how durability) (Entry, error) {
	temporary, err := d.stage(s.dir, data, how)
	if err != nil {
		return Entry{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e.ID = s.next
	e.Path = s.dir + "/" + e.name()
	if err := d.publish(temporary, e.Path, how); err != nil {
		return Entry{}, err
	}
	s.next++
	return e, nil
}

// AddQueue saves an input in queue/.
func (d *Dir) AddQueue(data []byte, origin Origin) (Entry, error) {
	return d.add(&d.queue, data, Entry{Origin: origin}, cached)
}

// ReplaceQueue replaces the queue entry at an Entry.Path with its trimmed form.
func (d *Dir) ReplaceQueue(entry string, data []byte) error {
	if path.Dir(entry) != queueDir {
		return fmt.Errorf("%q is not a queue entry", entry)
	}
	return d.write(entry, data, cached)
}

// AddCrash saves an input in crashes/.
func (d *Dir) AddCrash(data []byte, signal int, origin Origin) (Entry, error) {
	e, err := d.add(&d.crashes, data, Entry{Origin: origin, Signal: signal}, flushed)
	if readme := crashesDir + "/README.txt"; err == nil && !exists(d.abs(readme)) {
		_ = d.write(readme, d.crashesReadme(), cached) // a courtesy that must not cost the crash
	}
	return e, err
}

func (d *Dir) crashesReadme() []byte {
	return []byte("These inputs crashed the program under this command:\n\n" + shell.Join(d.options.CommandLine...) +
		"\n\nSeveral may show the same bug. ../bugs has one folder for each distinct bug.\n")
}

// AddHang saves an input in hangs/.
func (d *Dir) AddHang(data []byte, origin Origin) (Entry, error) {
	return d.add(&d.hangs, data, Entry{Origin: origin}, flushed)
}

type goalInput struct {
	goal string
	hash [sha256.Size]byte
}

// AddReached saves the input that reached a goal in reached/ and returns its
// path. Saving the same input for the same goal again returns the same path.
func (d *Dir) AddReached(goal string, data []byte, origin Origin) (string, error) {
	d.findingsMu.Lock()
	defer d.findingsMu.Unlock()
	goal = path.Base(goal)
	key := goalInput{safe(goal), sha256.Sum256(data)}
	if saved, ok := d.goalInputs[key]; ok {
		return saved, nil
	}
	e, err := d.add(&d.reached, data, Entry{Origin: origin, Goal: goal}, flushed)
	if err == nil {
		d.goalInputs[key] = e.Path
	}
	return e.Path, err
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
func (d *Dir) SaveBug(id string, file BugFile, data []byte) (string, error) {
	if !validBugID.MatchString(id) {
		return "", fmt.Errorf("%q cannot name a bug's folder", id)
	}
	d.findingsMu.Lock()
	defer d.findingsMu.Unlock()
	dir := bugsDir + "/" + id
	if !exists(d.abs(dir)) {
		if err := d.attempt(dir, flushed, func() error { return os.MkdirAll(d.abs(dir), 0o777) }); err != nil {
			return "", err
		}
		flushFolder(d.abs(bugsDir))
	}
	name := dir + "/" + string(file)
	for n := 2; file != BugReport; n++ {
		old, _, err := readRegular(d.abs(name), len(data)+1)
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return "", err
		} else if bytes.Equal(old, data) {
			return name, nil
		}
		name = dir + "/" + string(file) + "." + strconv.Itoa(n)
	}
	if err := d.write(name, data, flushed); err != nil {
		return "", err
	}
	return name, nil
}
