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
	PendingSeeds []string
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
	saved, err := (&loader{Dir: d}).resume()
	if err != nil {
		return nil, nil, errors.Join(err, d.lock.Close())
	}
	return d, saved, nil
}

// loader reads what an earlier campaign left in a folder, and mends what it can.
type loader struct {
	*Dir
	saved Saved
}

func (l *loader) resume() (*Saved, error) {
	ours, err := checkFormat(l.path)
	if err != nil {
		return nil, err
	}
	l.saved.Stats, _ = ReadStats(l.path) // a campaign that ended early has none
	if !ours {
		for _, name := range replacedFiles {
			if err := l.setAside(name, ".afl"); err != nil {
				return nil, err
			}
		}
	}
	for _, step := range []func() error{l.loadResult, l.prepare, l.mendPlot, l.loadQueue, l.loadFindings} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if seeds, _, err := readRegular(l.abs(seedsFile), maxSavedSize); err == nil {
		l.saved.PendingSeeds = strings.FieldsFunc(string(seeds), func(r rune) bool { return r == 0 })
	}
	l.saved.advanceClock()
	l.names.counts = Counts{Found: l.saved.Stats.Found, Imported: l.saved.Stats.Imported, Crashes: len(l.saved.Crashes), Hangs: len(l.saved.Hangs)}
	return &l.saved, nil
}

func (l *loader) loadResult() error {
	result, err := status.Load(l.path)
	if l.saved.Result = result; err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var head struct{ Format int }
	text, _, unreadable := readRegular(l.abs(status.ResultFile), maxSavedSize)
	if unreadable != nil || json.Unmarshal(text, &head) == nil && head.Format > status.Format {
		return err
	}
	l.saved.Notices = append(l.saved.Notices, fmt.Sprintf("%v; it is kept as %s.damaged and made again from the saved inputs", err, status.ResultFile))
	return l.setAside(status.ResultFile, ".damaged")
}

// load reads a shelf's entries and sets its next id. It also returns the ids in use.
func (l *loader) load(from *shelf) (entries []Entry, ids map[int]bool, others []string, err error) {
	listed, others, err := listEntries(l.abs(from.dir))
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
		if e.Data, err = l.readSaved(e.Path); err == nil {
			entries = append(entries, e)
		}
	}
	return entries, ids, others, nil
}

// readSaved reads an input, and adds a notice if it cannot.
func (l *loader) readSaved(name string) ([]byte, error) {
	data, info, err := readRegular(l.abs(name), maxSavedSize)
	if err == nil && info.Size() > maxSavedSize {
		err = fmt.Errorf("it is larger than %d MiB", maxSavedSize>>20)
	}
	if err != nil {
		l.saved.Notices = append(l.saved.Notices, fmt.Sprintf("%q is left out: %s", name, cause(err)))
	}
	return data, err
}

func (l *loader) loadQueue() error {
	entries, ids, others, err := l.load(&l.names.queue)
	if err != nil {
		return err
	}
	l.saved.Queue = entries
	if err := l.fillGaps(ids); err != nil {
		return err
	}
	// Files that the user dropped into queue/ become seeds.
	for _, name := range others {
		data, err := l.readSaved(queueDir + "/" + name)
		if err != nil {
			continue
		}
		e := Entry{ID: l.names.queue.next, Origin: Origin{Seed: name}, Data: data}
		e.Path = queueDir + "/" + e.name()
		if err := os.Rename(l.abs(queueDir+"/"+name), l.abs(e.Path)); err != nil {
			return markDiskFull(err)
		}
		l.names.queue.next++
		l.saved.Queue = append(l.saved.Queue, e)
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
func (l *loader) fillGaps(ids map[int]bool) error {
	if l.options.ID == "" {
		return nil
	}
	// AFL++ compares six digits of an id, so larger ones cannot be helped.
	const limit = 1_000_000
	for _, peer := range l.peers() {
		if next := readCursor(filepath.Join(filepath.Dir(l.path), peer, syncedDir, l.options.ID)); next < limit {
			l.names.queue.next = max(l.names.queue.next, next)
		}
	}
	if l.names.queue.next > limit {
		return nil
	}
	for id := range l.names.queue.next {
		if !ids[id] {
			if err := l.write(fmt.Sprintf("%s/id:%06d%s", queueDir, id, placeholderSuffix), nil, cached); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) loadFindings() (err error) {
	if l.saved.Crashes, _, _, err = l.load(&l.names.crashes); err != nil {
		return err
	}
	if l.saved.Hangs, _, _, err = l.load(&l.names.hangs); err != nil {
		return err
	}
	if l.saved.Reached, _, _, err = l.load(&l.names.reached); err != nil {
		return err
	}
	for _, e := range l.saved.Reached {
		l.names.goalInputs[goalInput{e.Goal, sha256.Sum256(e.Data)}] = e.Path
	}
	ids, err := visibleNames(l.abs(bugsDir))
	for _, id := range ids {
		names, _ := visibleNames(l.abs(bugsDir + "/" + id)) // a file among the folders is not a bug
		for _, name := range names {
			kind, _, _ := strings.Cut(name, ".")
			if kind != string(BugInput) && kind != string(BugMinimized) {
				continue
			}
			path := bugsDir + "/" + id + "/" + name
			data, err := l.readSaved(path)
			if l.names.bugFiles[path] = sha256.Sum256(data); err == nil && kind == string(BugInput) {
				l.saved.Bugs = append(l.saved.Bugs, Bug{ID: id, Path: path, Data: data})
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
