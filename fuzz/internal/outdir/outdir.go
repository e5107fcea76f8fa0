// Package outdir keeps a campaign's folder, in AFL's layout with a few additions.
//
// An instance is the folder of one driver: OUT, or OUT/ID when several fuzzers
// share OUT. Its peers are the other instances in OUT. An entry is a numbered
// input in queue/, crashes/, hangs/ or reached/, whose name tells its origin.
// A finding is any saved input outside queue/.
//
// Every file is written elsewhere and then renamed, so it appears whole or not
// at all, whenever the driver dies. Findings and result.json are also flushed to
// the disk; queue entries are not, so a power cut can cost the newest of them.
// No finding is ever replaced or removed.
package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/status"
	"fgo/internal/shell"
)

// Format is the version of the folder's layout.
const Format = 1

const (
	queueDir   = "queue"
	crashesDir = "crashes"
	hangsDir   = "hangs"
	reachedDir = "reached"
	bugsDir    = "bugs"
	filesDir   = "files"
	syncedDir  = ".synced"
	scratchDir = ".fgo-scratch" // emptied whenever the folder is opened or closed

	formatFile  = "fgo_format"
	seedsFile   = ".fgo-seeds" // names the seeds until all of them have been tried
	statsFile   = "fuzzer_stats"
	plotFile    = "plot_data"
	bitmapFile  = "fuzz_bitmap"
	cmdlineFile = "cmdline"
	setupFile   = "fuzzer_setup"
	mainFile    = "is_main_node"
)

var (
	inputDirs = []string{queueDir, crashesDir, hangsDir, reachedDir, bugsDir}
	// replacedFiles are rewritten as a campaign goes.
	replacedFiles = []string{status.ResultFile, status.QueueFile, "insight.json", "aim.json", statsFile, plotFile, bitmapFile, cmdlineFile, setupFile}
	// validID is AFL's rule for -M and -S.
	validID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,32}$`)
)

// Options says which folder to open and what to record in it.
type Options struct {
	Path        string   // -o
	ID          string   // -M or -S; empty for a campaign on its own
	Main        bool     // -M
	Seeds       []string // -i, for Create; see Saved.PendingSeeds
	Program     []string // the program and its arguments
	CommandLine []string // the driver's own arguments, free of credentials
}

// Dir is an open instance. Its methods may be called from several goroutines.
type Dir struct {
	options Options
	lock    *os.File
	*folder
	*inputs
	*progress

	syncMu sync.Mutex
}

// Create opens the folder for a new campaign. It refuses one that holds an
// earlier campaign; an attempt that ended before it saved an input is not one.
func Create(o Options) (*Dir, error) {
	path, err := o.instance()
	if err != nil {
		return nil, err
	}
	if err := o.checkNeighbours(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the output folder: %w", markDiskFull(err))
	}
	d, err := lock(o, path)
	if err != nil {
		return nil, err
	}
	if err := d.create(path); err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	return d, nil
}

func (d *Dir) create(shown string) error {
	if holdsInputs(d.path) {
		return fmt.Errorf("%s holds an earlier campaign; continue it with -i - or choose another folder with -o", shown)
	}
	ours, err := checkFormat(d.path)
	if err != nil {
		return err
	}
	for _, name := range replacedFiles {
		if !exists(d.abs(name)) {
			continue
		}
		if !ours {
			return fmt.Errorf("%s already has a %s that fgo did not write; choose another folder with -o", shown, name)
		}
		if err := os.Remove(d.abs(name)); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(d.abs(syncedDir)); err != nil {
		return err
	}
	if err := d.prepare(); err != nil {
		return err
	}
	if len(d.options.Seeds) == 0 {
		return d.SeedsDone()
	}
	var seeds []string
	for _, path := range d.options.Seeds {
		path, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		seeds = append(seeds, path)
	}
	return d.write(seedsFile, []byte(strings.Join(seeds, "\x00")), cached)
}

// instance returns the path of the instance's folder.
func (o Options) instance() (string, error) {
	switch {
	case o.Path == "":
		return "", errors.New("no output folder; name one with -o")
	case o.ID == "":
		return o.Path, nil
	case !validID.MatchString(o.ID):
		return "", fmt.Errorf("%q cannot name an instance; -M and -S take 1 to 32 letters, digits, _ and -", o.ID)
	}
	return filepath.Join(o.Path, o.ID), nil
}

// checkNeighbours keeps OUT from being both a campaign and a parent of instances.
func (o Options) checkNeighbours() error {
	if o.ID != "" {
		if isInstance(o.Path) && holdsInputs(o.Path) {
			return fmt.Errorf("%s holds an earlier campaign that ran without -M or -S; continue it with -i - and neither flag, or choose another folder with -o", o.Path)
		}
		return nil
	}
	if isInstance(o.Path) {
		return nil
	}
	for _, id := range instancesIn(o.Path) {
		if holdsInputs(filepath.Join(o.Path, id)) {
			return fmt.Errorf("%s holds an earlier campaign in %q; continue it with -i - -S %s, join it with -S and a new name, or choose another folder with -o", o.Path, id, safe(id))
		}
	}
	return nil
}

// lock takes the lock that AFL takes too, so neither enters the other's instance.
func lock(o Options, path string) (*Dir, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open the output folder: %w", err)
	}
	// A driver that has just been killed holds the lock until the kernel has torn it down.
	const tries, pause = 20, 25 * time.Millisecond
	for range tries {
		if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
		time.Sleep(pause)
	}
	if err != nil {
		_ = f.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, fmt.Errorf("%s is in use by another fuzzer; stop that one, or choose another folder with -o or another name with -S", path)
		}
		return nil, fmt.Errorf("cannot lock %s: %w; choose a folder on a local disk with -o", path, err)
	}
	files := &folder{path: absolute}
	return &Dir{
		options: o, lock: f, folder: files,
		inputs: newInputs(files, o.CommandLine), progress: &progress{folder: files, options: o, lastPlot: -1},
	}, nil
}

// checkFormat reports whether fgo made the instance, and refuses an unknown format.
func checkFormat(path string) (ours bool, err error) {
	name := filepath.Join(path, formatFile)
	text, _, err := readRegular(name, 64)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var format int
	if _, err := fmt.Sscanf(string(text), "%d", &format); err != nil || format < 1 {
		return false, fmt.Errorf("%s is damaged: it should hold the folder's format, such as %d", name, Format)
	}
	if format > Format {
		return false, fmt.Errorf("%s has format %d and this fgo reads up to %d; use a newer fgo", path, format, Format)
	}
	return true, nil
}

// prepare makes whatever the layout lacks and records this invocation.
func (d *Dir) prepare() error {
	if err := d.removeScratch(); err != nil {
		return err
	}
	if err := os.MkdirAll(d.WorkDir(), 0o777); err != nil {
		return fmt.Errorf("cannot write to the output folder: %w", markDiskFull(err))
	}
	if err := d.write(formatFile, fmt.Appendf(nil, "%d\n", Format), flushed); err != nil {
		return err
	}
	for _, dir := range slices.Concat(inputDirs, []string{queueDir + "/.state", syncedDir, inboxDir}) {
		if err := os.MkdirAll(d.abs(dir), 0o777); err != nil {
			return markDiskFull(err)
		}
	}
	if err := d.reserve(); err != nil {
		return err
	}
	if err := d.write(cmdlineFile, []byte(strings.Join(d.options.Program, "\n")+"\n"), cached); err != nil {
		return err
	}
	if err := d.write(setupFile, []byte("# command line:\n"+shell.Join(d.options.CommandLine...)+"\n"), cached); err != nil {
		return err
	}
	if d.options.Main {
		return d.write(mainFile, nil, cached)
	}
	return removeIfThere(d.abs(mainFile))
}

// Path returns the absolute path of the instance. The paths that other methods
// take and return are relative to it.
func (d *Dir) Path() string { return d.path }

// WorkDir returns an empty folder for files that need not outlive the driver.
func (d *Dir) WorkDir() string { return d.abs(scratchDir + "/work") }

// SeedsDone records that every seed has been tried.
func (d *Dir) SeedsDone() error {
	if err := d.Flush(); err != nil {
		return err
	}
	return removeIfThere(d.abs(seedsFile))
}

// Close ends the plot, removes the scratch files and lets another driver open the folder.
func (d *Dir) Close() error {
	return errors.Join(d.Flush(), d.removeScratch(), d.endPlot(), removeIfThere(d.abs(mainFile)), d.lock.Close())
}
