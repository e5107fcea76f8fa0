package solve

import (
	"cmp"
	"math"
	"slices"

	"fgo/rt"
)

// unreached is the distance of an input that does not get to the execution.
const unreached = math.MaxUint64

// objective measures how far an execution's operands are from turning its branch.
type objective struct {
	*execution
	wishes []wish // for a switch, the cases still wanted; otherwise only their target counts
}

// newObjective returns nil if nothing is wanted of the execution.
func (t *siteTable) newObjective(e *execution) *objective {
	o := &objective{execution: e}
	if e.isInteger() {
		if o.wishes = t.wishes(e, 0); len(o.wishes) == 0 {
			return nil
		}
	}
	if o.distance(&e.seen) == 0 {
		return nil
	}
	return o
}

// aim returns integer operands; for a switch the right one is the nearest wanted case.
func (o *objective) aim(c *rt.Comparison) [2]uint64 {
	v := o.operands(c)
	if o.Kind == rt.CompareSwitch && len(o.wishes) > 0 {
		v[1] = slices.MinFunc(o.wishes, func(a, b wish) int {
			return cmp.Compare(magnitude(a.value-v[0], o.size()), magnitude(b.value-v[0], o.size()))
		}).value
	}
	return v
}

// distance is 0 if the branch has turned, and otherwise grows with the operands' difference.
func (o *objective) distance(c *rt.Comparison) (sum uint64) {
	if !o.isInteger() {
		for i := range min(int(c.Size), len(c.Left)) {
			sum += magnitude(uint64(c.Left[i]-c.Right[i]), 1)
		}
		return sum
	}
	v := o.aim(c)
	switch {
	case o.Kind == rt.CompareSwitch:
		return magnitude(v[0]-v[1], o.size())
	case o.holds(v) != o.holds(o.operands(&o.seen)):
		return 0
	case o.isSigned():
		a, b := signed(v[0], o.size()), signed(v[1], o.size())
		sum = uint64(max(a, b) - min(a, b))
	case o.isEquality():
		sum = magnitude(v[0]-v[1], o.size())
	default:
		sum = max(v[0], v[1]) - min(v[0], v[1])
	}
	return min(sum, unreached-2) + 1
}

// descent searches the hot bytes of one goal.
type descent struct {
	*work
	goal     *objective
	hot      []int
	solved   bool
	best     []byte // the nearest input so far
	nearest  uint64 // its distance
	observed rt.Comparison
}

// descend gives each unsolved goal, in turn, up to half of the runs that are left.
func (w *work) descend(goals []*execution) {
	goals = slices.DeleteFunc(goals, func(e *execution) bool { return len(e.hot) == 0 || e.settled })
	solved := map[*site]bool{}
	for i, e := range goals {
		goal := w.sites.newObjective(e)
		if w.reserve = 0; goal == nil || solved[e.site] {
			continue
		}
		if i < len(goals)-1 {
			w.reserve = w.left() / 2
		}
		start := goal.distance(&e.seen)
		d := descent{work: w, goal: goal, hot: e.hot[:min(len(e.hot), maxHotBytes)], best: slices.Clone(w.Input), nearest: start}
		d.search()
		if solved[e.site] = d.solved; !d.solved && d.nearest < start && w.result.Closest == nil {
			w.result.Closest = d.best
		}
	}
}

// search goes from the methods that take a few runs to those that take hundreds.
func (d *descent) search() {
	if d.goal.isInteger() {
		fields := d.hotFields()
		for _, f := range fields {
			d.solveLinear(f)
		}
		d.solveBitwise()
		for _, f := range fields {
			d.followSlope(f)
		}
	}
	for d.stepBytes() || d.sweepBytes() {
	}
}

// done reports whether to give up. One run is kept for trying a solution.
func (d *descent) done() bool { return d.solved || d.left() < 2 }

// measure returns the distance of an input and leaves its operands in observed.
// It hands an input that turns the branch to Try.
func (d *descent) measure(input []byte) uint64 {
	if d.done() || len(input) > d.cfg.MaxLen {
		return unreached
	}
	c := d.goal.find(d.log(input), d.goal.nth)
	if c == nil {
		return unreached
	}
	d.observed = *c
	distance := d.goal.distance(c)
	switch {
	case distance == 0:
		d.try(input)
		d.succeed()
	case distance < d.nearest && len(input) == len(d.Input): // hot offsets must stay valid
		d.best, d.nearest = append(d.best[:0], input...), distance
	}
	return distance
}

// succeed ends the descent, unless a switch has more cases to reach.
func (d *descent) succeed() {
	g := d.goal
	reached := g.operands(&d.observed)[0]
	if g.Kind == rt.CompareSwitch {
		g.wishes = slices.DeleteFunc(g.wishes, func(x wish) bool { return x.value == reached || d.sites.covered(x.target) })
	}
	if d.solved = g.Kind != rt.CompareSwitch || len(g.wishes) == 0; !d.solved {
		d.best, d.nearest = append(d.best[:0], d.Input...), g.distance(&g.seen)
	}
}

// improves sets one byte of the best input, and reports whether that brought it nearer.
func (d *descent) improves(at int, b byte) bool {
	before := d.nearest
	d.buf = append(d.buf[:0], d.best...)
	d.buf[at] = b
	return d.measure(d.buf) < before
}

// stepBytes moves each hot byte by powers of two, which solves sums of several fields.
func (d *descent) stepBytes() (progress bool) {
	for _, at := range d.hot {
		for step := byte(128); step > 0 && !d.done(); step /= 2 {
			progress = d.improves(at, d.best[at]+step) || d.improves(at, d.best[at]-step) || progress
		}
	}
	return progress && !d.done()
}

// sweepBytes tries every value of each hot byte, which solves lookups in tables.
func (d *descent) sweepBytes() (progress bool) {
	for _, at := range d.hot {
		for b := 0; b < 256 && !d.done(); b++ {
			progress = d.improves(at, byte(b)) || progress
		}
	}
	return progress && !d.done()
}
