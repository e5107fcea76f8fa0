package outdir

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/status"
)

// maxSavedSize bounds the reading of any file in the folder.
const maxSavedSize = launch.MaxInput

// Saved is what an earlier campaign left. Inputs may be newer than Result, so
// the campaign runs Reached, Bugs and Crashes again to learn what they show.
type Saved struct {
	Queue, Crashes, Hangs, Reached []Entry // by id
	Bugs                           []Bug
	// Result is the last result.json, or nil if there is none.
	Result *status.Result
	// Stats is the last fuzzer_stats. Its Elapsed and Execs are the highest that
	// the folder shows anywhere, so the campaign goes on from these.
	Stats Stats
	// PendingSeeds is Options.Seeds of a campaign that ended before SeedsDone.
	PendingSeeds string
	// Notices tell the user what was found amiss.
	Notices []string
}

// Bug is one input in bugs/.
type Bug struct {
	ID   string
	Path string
	Data []byte
}

// Resume opens the folder of an earlier campaign, fgo's or AFL's.
func Resume(o Options) (*Dir, *Saved, error) {
	path, err := o.instance()
	if err != nil {
		return nil, nil, err
	}
	if !isInstance(path) {
		if err := o.checkNeighbours(); err != nil {
			return nil, nil, err
		}
		return nil, nil, fmt.Errorf("%s holds no campaign to continue; start one with -i and a seed folder", path)
	}
	d, err := lock(o, path)
	if err != nil {
		return nil, nil, err
	}
	saved, err := d.resume()
	if err != nil {
		return nil, nil, errors.Join(err, d.lock.Close())
	}
	return d, saved, nil
}

func (d *Dir) resume() (*Saved, error) {
	ours, err := checkFormat(d.path)
	if err != nil {
		return nil, err
	}
	s := &Saved{}
	s.Stats, _ = ReadStats(d.path) // a campaign that ended early has none
	if !ours {
		for _, name := range replacedFiles {
			if err := d.setAside(name, ".afl"); err != nil {
				return nil, err
			}
		}
	}
	for _, step := range []func(*Saved) error{
		d.loadResult,
		func(*Saved) error { return d.prepare() },
		func(*Saved) error { return d.mendPlot() },
		d.loadQueue,
		d.loadFindings,
	} {
		if err := step(s); err != nil {
			return nil, err
		}
	}
	if seeds, _, err := readRegular(d.abs(seedsFile), maxSavedSize); err == nil {
		s.PendingSeeds = string(seeds)
	}
	s.advanceClock()
	d.names.counts = Counts{Found: s.Stats.Found, Imported: s.Stats.Imported, Crashes: len(s.Crashes), Hangs: len(s.Hangs)}
	return s, nil
}

// setAside renames a file, if it exists, to a name that is not taken.
func (d *Dir) setAside(name, suffix string) error {
	if !exists(d.abs(name)) {
		return nil
	}
	to := name + suffix
	for n := 2; exists(d.abs(to)); n++ {
		to = name + suffix + "." + strconv.Itoa(n)
	}
	return explain(os.Rename(d.abs(name), d.abs(to)))
}

func (d *Dir) loadResult(s *Saved) error {
	result, err := status.Load(d.path)
	if s.Result = result; err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var head struct{ Format int }
	text, _, unreadable := readRegular(d.abs(status.ResultFile), maxSavedSize)
	if unreadable != nil || json.Unmarshal(text, &head) == nil && head.Format > status.Format {
		return err
	}
	s.Notices = append(s.Notices, fmt.Sprintf("%v; it is kept as %s.damaged and made again from the saved inputs", err, status.ResultFile))
	return d.setAside(status.ResultFile, ".damaged")
}

// load reads a shelf's entries and sets its next id. It also returns the ids in use.
func (d *Dir) load(from *shelf, s *Saved) (entries []Entry, ids map[int]bool, others []string, err error) {
	listed, others, err := listEntries(d.abs(from.dir))
	if err != nil {
		return nil, nil, nil, fmt.Errorf("cannot read the earlier campaign: %w", err)
	}
	ids = map[int]bool{}
	for _, e := range listed {
		ids[e.ID] = true
		from.next = e.ID + 1
		if isPlaceholder(e.Path) {
			continue
		}
		e.Path = from.dir + "/" + e.Path
		if e.Data, err = d.readSaved(e.Path, s); err == nil {
			entries = append(entries, e)
		}
	}
	return entries, ids, others, nil
}

// readSaved reads an input, and adds a notice if it cannot.
func (d *Dir) readSaved(name string, s *Saved) ([]byte, error) {
	data, info, err := readRegular(d.abs(name), maxSavedSize)
	if err == nil && info.Size() > maxSavedSize {
		err = fmt.Errorf("it is larger than %d MiB", maxSavedSize>>20)
	}
	if err != nil {
		s.Notices = append(s.Notices, fmt.Sprintf("%q is left out: %s", name, cause(err)))
	}
	return data, err
}

func (d *Dir) loadQueue(s *Saved) error {
	entries, ids, others, err := d.load(&d.names.queue, s)
	if err != nil {
		return err
	}
	s.Queue = entries
	if err := d.fillGaps(ids); err != nil {
		return err
	}
	// Files that the user dropped into queue/ become seeds.
	for _, name := range others {
		data, err := d.readSaved(queueDir+"/"+name, s)
		if err != nil {
			continue
		}
		e := Entry{ID: d.names.queue.next, Origin: Origin{Seed: name}, Data: data}
		e.Path = queueDir + "/" + e.name()
		if err := os.Rename(d.abs(queueDir+"/"+name), d.abs(e.Path)); err != nil {
			return explain(err)
		}
		d.names.queue.next++
		s.Queue = append(s.Queue, e)
	}
	return nil
}

// A placeholder is an empty file with the id of a queue entry that was removed.
const placeholderSuffix = ",removed"

func isPlaceholder(name string) bool {
	id, found := strings.CutSuffix(name, placeholderSuffix)
	if !found || !strings.HasPrefix(id, "id:") {
		return false
	}
	_, ok := number(id[len("id:"):])
	return ok
}

// fillGaps keeps the queue readable for AFL++, which looks for the exact id at
// which it stopped, and skips empty files. Renumbering would hide entries from
// peers, as would the reuse of an id that they have passed.
func (d *Dir) fillGaps(ids map[int]bool) error {
	if d.options.ID == "" {
		return nil
	}
	// AFL++ compares six digits of an id, so larger ones cannot be helped.
	const limit = 1_000_000
	for _, peer := range d.peers() {
		if next := readCursor(filepath.Join(filepath.Dir(d.path), peer, syncedDir, d.options.ID)); next < limit {
			d.names.queue.next = max(d.names.queue.next, next)
		}
	}
	if d.names.queue.next > limit {
		return nil
	}
	for id := range d.names.queue.next {
		if !ids[id] {
			if err := d.write(fmt.Sprintf("%s/id:%06d%s", queueDir, id, placeholderSuffix), nil, cached); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Dir) loadFindings(s *Saved) (err error) {
	if s.Crashes, _, _, err = d.load(&d.names.crashes, s); err != nil {
		return err
	}
	if s.Hangs, _, _, err = d.load(&d.names.hangs, s); err != nil {
		return err
	}
	if s.Reached, _, _, err = d.load(&d.names.reached, s); err != nil {
		return err
	}
	for _, e := range s.Reached {
		d.names.goalInputs[goalInput{e.Goal, sha256.Sum256(e.Data)}] = e.Path
	}
	ids, err := visibleNames(d.abs(bugsDir))
	for _, id := range ids {
		names, _ := visibleNames(d.abs(bugsDir + "/" + id)) // a file among the folders is not a bug
		for _, name := range names {
			kind, _, _ := strings.Cut(name, ".")
			if kind != string(BugInput) && kind != string(BugMinimized) {
				continue
			}
			path := bugsDir + "/" + id + "/" + name
			data, err := d.readSaved(path, s)
			if d.names.bugFiles[path] = sha256.Sum256(data); err == nil && kind == string(BugInput) {
				s.Bugs = append(s.Bugs, Bug{ID: id, Path: path, Data: data})
			}
		}
	}
	return err
}

func (s *Saved) advanceClock() {
	advance := func(o Origin) {
		s.Stats.Elapsed, s.Stats.Execs = max(s.Stats.Elapsed, o.Time), max(s.Stats.Execs, o.Execs)
	}
	if r := s.Result; r != nil {
		advance(Origin{Time: milliseconds(strconv.FormatFloat(r.ElapsedS*1000+0.5, 'f', 0, 64)), Execs: r.Execs})
	}
	for _, e := range slices.Concat(s.Queue, s.Crashes, s.Hangs, s.Reached) {
		advance(e.Origin)
	}
}
