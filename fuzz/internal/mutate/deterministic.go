package mutate

import (
	"bytes"
	"iter"
	"slices"
)

// Constants of AFL's deterministic stage.
const (
	effectorBlock   = 8   // bytes that share one entry of the effector map
	effectorMinLen  = 128 // a shorter input counts as effective throughout
	effectorPercent = 90  // and so does one with more effective blocks than this
	maxUserTokens   = 200 // above this, tokens are sampled at each position
	maxAutoTokens   = 50
	minAutoTokenLen = 3
	maxAutoTokenLen = 32
)

// Deterministic is AFL's deterministic stage: it walks bit flips, byte flips, small
// sums, boundary values and tokens over input, and leaves out what an earlier walk has
// tried. The effector map marks the blocks in which a byte flip changed the path; later
// walks skip the others. Runs of bytes that change the path alike become automatic tokens.
//
// run gets each candidate, which it must not keep or change, and the step that Last
// describes. The hash that it returns identifies the candidate's path; input's own is
// path.
func (m *Mutator) Deterministic(input []byte, path uint64, run func(candidate []byte) (hash uint64, more bool)) {
	input = input[:min(len(input), m.cfg.MaxLen)]
	w := walker{m: m, input: input, buf: slices.Clone(input), path: path, run: run}
	w.flipBits(1, "flip1")
	w.flipBits(2, "flip2")
	w.flipBits(4, "flip4")
	w.mapEffectors()
	w.flipBytes(2, "flip16")
	w.flipBytes(4, "flip32")
	w.arith(1, "arith8")
	w.arith(2, "arith16")
	w.arith(4, "arith32")
	w.boundaries(1, "int8")
	w.boundaries(2, "int16")
	w.boundaries(4, "int32")
	w.overwriteTokens(m.cfg.User, "ext_UO")
	w.insertTokens(m.cfg.User, "ext_UI")
	auto := m.cfg.Auto.List()
	w.overwriteTokens(auto[max(0, len(auto)-maxAutoTokens):], "ext_AO")
}

type walker struct {
	m          *Mutator
	input, buf []byte // buf equals input between candidates
	path       uint64
	run        func([]byte) (uint64, bool)
	effective  []bool
	stopped    bool
}

// try runs buf, undoes the change to its width bytes at step.Pos, and returns the path.
func (w *walker) try(step Step, width int) uint64 {
	hash := w.offer(w.buf, step)
	copy(w.buf[step.Pos:step.Pos+width], w.input[step.Pos:])
	return hash
}

func (w *walker) offer(candidate []byte, step Step) uint64 {
	if w.stopped {
		return w.path
	}
	step.Donor = NoDonor
	w.m.step = step
	hash, more := w.run(candidate)
	w.stopped = !more
	return hash
}

func (w *walker) flipBits(n int, op string) {
	start, previous := 0, w.path
	for bit := 0; bit+n <= 8*len(w.buf) && !w.stopped; bit++ {
		for b := bit; b < bit+n; b++ {
			w.buf[b/8] ^= 0x80 >> (b % 8)
		}
		at := bit / 8
		hash := w.try(Step{Op: op, Pos: at}, (bit+n-1)/8-at+1)
		if n == 1 && bit%8 == 7 && hash != previous {
			w.collect(start, at, previous)
			start, previous = at, hash
		}
	}
	if !w.stopped {
		w.collect(start, len(w.input), previous)
	}
}

// collect keeps input[start:end] as a token if flipping the low bit of any of its bytes
// led to one other path, as it does in a keyword that is compared whole.
func (w *walker) collect(start, end int, hash uint64) {
	token := w.input[start:end]
	if hash != w.path && len(token) >= minAutoTokenLen && len(token) <= maxAutoTokenLen && bytes.Count(token, token[:1]) < len(token) {
		w.m.cfg.Auto.Add(token)
	}
}

// mapEffectors is the walk of single byte flips.
func (w *walker) mapEffectors() {
	w.effective = make([]bool, (len(w.buf)+effectorBlock-1)/effectorBlock)
	count := 0
	for at := 0; at < len(w.buf) && !w.stopped; at++ {
		w.buf[at] ^= 0xff
		changed := w.try(Step{Op: "flip8", Pos: at}, 1) != w.path
		block := at / effectorBlock
		if !w.effective[block] && (changed || block == 0 || block == len(w.effective)-1) {
			w.effective[block] = true
			count++
		}
	}
	if len(w.buf) < effectorMinLen || count*100 > effectorPercent*len(w.effective) {
		for i := range w.effective {
			w.effective[i] = true
		}
	}
}

// fields yields the offsets at which width bytes touch an effective block.
func (w *walker) fields(width int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; at+width <= len(w.buf) && !w.stopped; at++ {
			if slices.Contains(w.effective[at/effectorBlock:(at+width-1)/effectorBlock+1], true) && !yield(at) {
				return
			}
		}
	}
}

func (w *walker) flipBytes(width int, op string) {
	for at := range w.fields(width) {
		for i := range width {
			w.buf[at+i] ^= 0xff
		}
		w.try(Step{Op: op, Pos: at}, width)
	}
}

// orders returns the byte orders that differ at a width, as values of bigEndian.
func orders(width int) []bool { return []bool{false, true}[:min(width, 2)] }

func (w *walker) arith(width int, op string) {
	half := uint64(1)<<(4*width) - 1
	for at := range w.fields(width) {
		before, field := w.input[at:at+width], w.buf[at:at+width]
		for _, bigEndian := range orders(width) {
			old := Load(before, bigEndian)
			for delta := -maxArith; delta <= maxArith; delta++ {
				value := old + uint64(delta)
				if width > 1 && (value^old)&^half == 0 {
					continue // no carry, so the narrower walk has tried it
				}
				if Store(field, value, bigEndian); isFlip(before, field) {
					copy(field, before)
					continue
				}
				w.try(Step{Op: op, Pos: at, Val: delta, HasVal: true, BigEndian: bigEndian}, width)
			}
		}
	}
}

func (w *walker) boundaries(width int, op string) {
	for at := range w.fields(width) {
		before, field := w.input[at:at+width], w.buf[at:at+width]
		for _, value := range interesting(width) {
			for _, bigEndian := range orders(width) {
				Store(field, uint64(value), bigEndian)
				if isFlip(before, field) || isSum(before, field) || isBoundary(before, field, bigEndian) {
					copy(field, before)
					continue
				}
				w.try(Step{Op: op, Pos: at, Val: int(value), HasVal: true, BigEndian: bigEndian}, width)
			}
		}
	}
}

func (w *walker) overwriteTokens(tokens [][]byte, op string) {
	for _, token := range tokens {
		if len(token) == 0 {
			continue
		}
		for at := range w.fields(len(token)) {
			if w.m.r.Intn(len(tokens)) < maxUserTokens && !bytes.HasPrefix(w.input[at:], token) {
				copy(w.buf[at:], token)
				w.try(Step{Op: op, Pos: at}, len(token))
			}
		}
	}
}

func (w *walker) insertTokens(tokens [][]byte, op string) {
	var longer []byte
	for _, token := range tokens {
		for at := 0; at <= len(w.input) && len(w.input)+len(token) <= w.m.cfg.MaxLen && !w.stopped; at++ {
			longer = append(append(append(longer[:0], w.input[:at]...), token...), w.input[at:]...)
			w.offer(longer, Step{Op: op, Pos: at})
		}
	}
}
