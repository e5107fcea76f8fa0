package fuzz

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
)

// reload runs again all that the folder holds. The program may have been
// rebuilt, so a verdict stands only if it is seen anew; it then keeps its time.
func (w *worker) reload(saved *outdir.Saved) {
	c := w.campaign
	harmless := w.reloadVerdicts(saved)
	if _, err := c.control.State(); err != nil || c.control.Interrupted() {
		return
	}
	c.findings.Complete(&c.before.result, saved.Bugs, c.sameBuild())
	c.control.Enter(engine.Seeding)
	w.reloadQueue(saved.Queue)
	c.findings.CheckEnd(false)
	w.reloadHangs(saved.Hangs)
	// After a fix, the inputs that used to crash are the closest seeds there are.
	for _, entry := range harmless {
		if !w.Stopped() {
			w.offer(entry.Data, engine.Origin{Given: &outdir.Origin{Seed: "earlier-finding"}})
		}
	}
}

// reloadVerdicts runs the inputs on which a verdict rests, whatever the budget, and
// then the other crashes. It returns those that the program gets through.
func (w *worker) reloadVerdicts(saved *outdir.Saved) (harmless []outdir.Entry) {
	c := w.campaign
	// These go first, since a goal keeps the first input that reaches it.
	for _, entry := range saved.Reached {
		if o := w.runSaved(&entry, w.Exec.Fresh()); o.Status == executor.Exited && o.AtGoal {
			w.objective.Reach(o, nil, w.Evaluator)
		}
	}
	bugs := slices.Clone(saved.Bugs)
	for _, t := range c.before.result.Targets {
		if t.CrashInput == nil || slices.ContainsFunc(bugs, func(b outdir.Bug) bool { return b.Path == *t.CrashInput }) {
			continue
		}
		if data, err := os.ReadFile(filepath.Join(c.dir.Path(), filepath.Clean("/"+*t.CrashInput))); err == nil {
			bugs = append(bugs, outdir.Bug{Path: *t.CrashInput, Data: data})
		}
	}
	for _, bug := range bugs {
		entry := outdir.Entry{Path: bug.Path, Data: bug.Data, Origin: outdir.Origin{Time: w.Now(), Execs: c.control.Counts().Runs, Op: "resume"}}
		w.objective.Replay(w.runSaved(&entry, w.Exec.Fresh()), true, w.Evaluator)
	}
	for i, entry := range slices.Concat(saved.Reached, saved.Crashes) {
		if i >= len(saved.Reached) && w.Stopped() {
			break // reloadQueue says that the result is incomplete
		}
		if w.offer(entry.Data, engine.Origin{Saved: &entry}).Status == executor.Exited {
			harmless = append(harmless, entry)
		}
	}
	return harmless
}

// runSaved runs as much of a saved input as -G allows. The observation has all of it.
func (w *worker) runSaved(entry *outdir.Entry, options executor.Options) engine.Observation {
	o := w.Exec.Run(w.campaign.config.fitted(entry.Data), engine.Origin{Saved: entry}, options)
	o.Input = entry.Data
	return o
}

func (w *worker) reloadQueue(queue []outdir.Entry) {
	for i, entry := range queue {
		if w.Stopped() {
			w.campaign.warnOfBudget(fmt.Sprintf("the budget ran out after %d of the queue's %d inputs, so this result is incomplete; resume with a higher -E or -V", i, len(queue)))
			return
		}
		o := w.offer(entry.Data, engine.Origin{Saved: &entry, Queued: true})
		w.sortSeed(outdir.Seed{Path: filepath.Join(w.campaign.dir.Path(), entry.Path), Name: "earlier-input", Data: entry.Data}, o)
	}
	w.campaign.before.unloaded.Store(false)
}

// reloadHangs learns the edges of the saved hangs, so that they are not saved again. A gate
// for hangs judges them anew.
func (w *worker) reloadHangs(hangs []outdir.Entry) {
	const glimpse = 5 * engine.LeastTimeout
	c := w.campaign
	judges := c.gate.failOn.Has(status.OnHang)
	for i, entry := range hangs {
		if w.Stopped() {
			if judges && !c.findings.FailsGate() {
				c.gate.block("%s from the folder hangs did not run again; resume with a higher -E or -V.", words.Count(len(hangs)-i, "input"))
			}
			return
		}
		if judges {
			w.checkWaited(filepath.Join(c.dir.Path(), entry.Path), w.offer(entry.Data, engine.Origin{Saved: &entry}).Status)
		} else if o := w.runSaved(&entry, w.Exec.Uncut(min(glimpse, c.engine.Timeouts.Hang()))); o.Status == executor.TimedOut {
			c.findings.Hung.Add(o.Counters)
			c.findings.TimedOut.Add(o.Counters)
		}
	}
}
