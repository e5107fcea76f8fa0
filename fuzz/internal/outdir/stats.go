package outdir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Stats is what AFL's tools show of a campaign. Counters go on across a resume.
type Stats struct {
	Elapsed            time.Duration
	Execs              uint64
	ExecsPerSecond     float64 // lately, for the plot
	Cycles             int     // passes over the queue
	CyclesWithoutFinds int
	Queue              int
	Favored            int
	Counts
	MaxDepth       int
	Current        int // the entry being fuzzed
	Pending        int // entries not fuzzed yet
	PendingFavored int
	Edges          int
	TotalEdges     int
	UnstableEdges  int
	Timeout        time.Duration
}

// plotPeriod is AFL's spacing of the rows in plot_data.
const plotPeriod = 5 * time.Second

const plotHeader = "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, map_size, " +
	"saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n"

// progress keeps fuzzer_stats and plot_data.
type progress struct {
	*folder
	options Options

	mu       sync.Mutex
	lastPlot time.Duration // the campaign's time in the last row of plot_data, or -1
	latest   *Stats        // for the last row
}

// WriteStats replaces fuzzer_stats and, if one is due, adds a row to plot_data.
// Call it every few seconds: it also reports a disk that filled up meanwhile.
func (p *progress) WriteStats(s Stats) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	// afl-whatsup divides by these two.
	if s.Queue > 0 && s.Execs > 0 {
		if err := p.write(statsFile, p.formatStats(s, time.Now()), cached); err != nil {
			return err
		}
	}
	if p.latest = &s; p.lastPlot >= 0 && s.Elapsed < p.lastPlot+plotPeriod {
		return p.fullError()
	}
	return p.attempt(plotFile, cached, p.plot)
}

func (p *progress) formatStats(s Stats, now time.Time) []byte {
	var b []byte
	// put writes a value under AFL++'s key and, where that differs, under AFL's.
	put := func(value any, keys ...string) {
		for _, key := range keys {
			b = fmt.Appendf(b, "%-17s : %v\n", key, value)
		}
	}
	banner := "program"
	if len(p.options.Program) > 0 {
		banner = filepath.Base(p.options.Program[0])
	}
	put(now.Add(-s.Elapsed).Unix(), "start_time")
	put(now.Unix(), "last_update")
	put(int64(s.Elapsed.Seconds()), "run_time")
	put(os.Getpid(), "fuzzer_pid")
	put(s.Cycles, "cycles_done")
	put(s.CyclesWithoutFinds, "cycles_wo_finds")
	put(s.Execs, "execs_done")
	put(fmt.Sprintf("%.2f", float64(s.Execs)/max(s.Elapsed.Seconds(), 0.001)), "execs_per_sec")
	put(s.Queue, "corpus_count", "paths_total")
	put(s.Favored, "corpus_favored", "paths_favored")
	put(s.Found, "corpus_found", "paths_found")
	put(s.Imported, "corpus_imported", "paths_imported")
	put(s.MaxDepth, "max_depth")
	put(s.Current, "cur_item", "cur_path")
	put(s.PendingFavored, "pending_favs")
	put(s.Pending, "pending_total")
	put(fmt.Sprintf("%.2f%%", 100-percent(s.UnstableEdges, s.Edges)), "stability")
	put(fmt.Sprintf("%.2f%%", percent(s.Edges, s.TotalEdges)), "bitmap_cvg")
	put(s.Crashes, "saved_crashes", "unique_crashes")
	put(s.Hangs, "saved_hangs", "unique_hangs")
	put(unixOrZero(s.LastFind), "last_find", "last_path")
	put(unixOrZero(s.LastCrash), "last_crash")
	put(unixOrZero(s.LastHang), "last_hang")
	put(s.Timeout.Milliseconds(), "exec_timeout")
	put(s.Edges, "edges_found")
	put(s.TotalEdges, "total_edges")
	put(cmp.Or(word(banner), "program"), "afl_banner")
	put("fgo", "afl_version")
	// afl-whatsup runs the file as a shell script, with each value in double quotes.
	put(clean(strings.Join(p.options.CommandLine, " "), 4096, " /:+=@,%"), "command_line")
	return b
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func unixOrZero(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

// plot appends the latest stats in one write, and takes them back if only a part fits.
func (p *progress) plot() (err error) {
	s := p.latest
	if s == nil || s.Elapsed.Truncate(time.Second) <= p.lastPlot {
		return nil
	}
	f, err := os.OpenFile(p.abs(plotFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var row []byte
	if info.Size() == 0 {
		// With a row for the start, afl-plot takes even the shortest campaign.
		row = []byte(plotHeader + "0, 0, 0, 0, 0, 0, 0.00%, 0, 0, 0, 0.00, 0, 0\n")
	}
	row = fmt.Appendf(row, "%d, %d, %d, %d, %d, %d, %.2f%%, %d, %d, %d, %.2f, %d, %d\n",
		max(int64(s.Elapsed.Seconds()), 1), s.Cycles, s.Current, s.Queue, s.Pending, s.PendingFavored,
		percent(s.Edges, s.TotalEdges), s.Crashes, s.Hangs, s.MaxDepth, s.ExecsPerSecond, s.Execs, s.Edges)
	if _, err := f.Write(row); err != nil {
		_ = f.Truncate(info.Size()) // Resume mends the file otherwise
		return err
	}
	p.lastPlot = max(s.Elapsed, time.Second)
	return nil
}

// endPlot adds the last row, whether or not it is due.
func (p *progress) endPlot() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.plot()
}

// mendPlot drops a row that a kill cut short, and notes the time of the last whole one.
func (p *progress) mendPlot() error {
	text, _, err := readRegular(p.abs(plotFile), maxSavedSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	whole := text[:bytes.LastIndexByte(text, '\n')+1]
	rows := bytes.TrimSuffix(whole, []byte("\n"))
	first, _, _ := bytes.Cut(rows[bytes.LastIndexByte(rows, '\n')+1:], []byte(","))
	if seconds, ok := number(string(first)); ok {
		p.lastPlot = time.Duration(seconds) * time.Second
	}
	if len(whole) == len(text) {
		return nil
	}
	return os.Truncate(p.abs(plotFile), int64(len(whole)))
}

// ReadStats reads the fuzzer_stats of an instance of fgo, AFL or AFL++.
func ReadStats(instance string) (Stats, error) {
	text, _, err := readRegular(filepath.Join(instance, statsFile), 1<<20)
	return parseStats(string(text)), err
}

func parseStats(text string) Stats {
	values := map[string]int64{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		if n, err := strconv.ParseUint(strings.TrimSpace(value), 10, 62); err == nil {
			values[strings.TrimSpace(key)] = int64(n)
		}
	}
	count := func(key, aflKey string) int { return int(cmp.Or(values[key], values[aflKey])) }
	moment := func(key, aflKey string) time.Time {
		if seconds := count(key, aflKey); seconds != 0 {
			return time.Unix(int64(seconds), 0)
		}
		return time.Time{}
	}
	const longest = 1 << 30 // keeps a damaged value from overflowing a Duration
	seconds, ok := values["run_time"]
	if !ok {
		seconds = max(values["last_update"]-values["start_time"], 0)
	}
	return Stats{
		Elapsed: time.Duration(min(seconds, longest)) * time.Second,
		Execs:   uint64(values["execs_done"]),
		Cycles:  count("cycles_done", ""), CyclesWithoutFinds: count("cycles_wo_finds", ""),
		Queue: count("corpus_count", "paths_total"), Favored: count("corpus_favored", "paths_favored"),
		MaxDepth: count("max_depth", ""), Current: count("cur_item", "cur_path"),
		Pending: count("pending_total", ""), PendingFavored: count("pending_favs", ""),
		Edges: count("edges_found", ""), TotalEdges: count("total_edges", ""),
		Counts: Counts{
			Found: count("corpus_found", "paths_found"), Imported: count("corpus_imported", "paths_imported"),
			Crashes: count("saved_crashes", "unique_crashes"), Hangs: count("saved_hangs", "unique_hangs"),
			LastFind: moment("last_find", "last_path"), LastCrash: moment("last_crash", ""), LastHang: moment("last_hang", ""),
		},
		Timeout: time.Duration(min(values["exec_timeout"], longest)) * time.Millisecond,
	}
}
