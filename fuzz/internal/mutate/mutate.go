// Package mutate makes new inputs from old ones, as AFL and AFL++ do.
//
// Havoc applies a stack of random operators to a copy of an input. A span is the
// part of that copy which one operator may change. A token is a byte string worth
// trying whole: the user's come from dictionaries, automatic ones from the program's
// comparisons. A donor is another seed to splice from. The deterministic stage and
// trimming run their candidates through a callback, so nothing here knows a process.
package mutate

import "fgo/fuzz/internal/rng"

// DefaultMaxLen is AFL's limit on the length of an input.
const DefaultMaxLen = 1 << 20

// Donors gives the bytes and ID of a random seed. corpus.Queue is one.
type Donors interface {
	Donor(r *rng.Rand) (data []byte, id int)
	// EarlyDonor prefers the oldest seeds.
	EarlyDonor(r *rng.Rand) []byte
}

// Config is what a Mutator uses for a whole campaign. Every field is optional.
type Config struct {
	MaxLen  int      // no result is longer; DefaultMaxLen if 0
	User    [][]byte // tokens from dictionaries
	Auto    *Tokens  // automatic tokens, which may grow meanwhile
	Donors  Donors
	Changes *Changes // that have paid, which may grow meanwhile
}

// Stacking says how much one call of Havoc changes.
type Stacking uint8

// The ways to stack.
const (
	Normal Stacking = iota // AFL++: 1 to 2^k operators, k from 1 to 4; blocks are mostly short
	Gentle                 // 1 to 2^k operators, k from 0 to 2; blocks are short
	Heavy                  // AFL: 2^k operators, k from 1 to 7; blocks of every length
)

// Style is how one input is to be mutated.
type Style struct {
	Stacking Stacking
	Focus    *Focus   // optional; it must have been made for this input
	Tokens   [][]byte // optional; they get half of the draws for an automatic token
	// MendLengths updates what looks like the input's own length when that changes.
	MendLengths bool
	Frames      []Frame // of the input; they are kept right, in place of those guesses
	// KeepStructure changes text mostly by whole words and fragments.
	KeepStructure bool
	// Link lets other input be changed by whole records: those of its Frames, and those that its offsets point to.
	Link bool
	// Transplant makes most operators repeat one of the Changes.
	Transplant bool
}

// Mutator mutates in a buffer of its own, so each worker needs one.
type Mutator struct {
	r   *rng.Rand
	cfg Config

	input   []byte
	style   Style
	base    []byte // what Havoc starts from: input or spliced
	spliced []byte
	donor   int           // of spliced
	lengths []lengthField // of input, if the style mends them and base is input
	table   []*operator   // each as often as its weight

	out  mutant // has style.Focus, unless base is spliced
	step Step
}

// New returns a Mutator that draws from r.
func New(r *rng.Rand, cfg Config) *Mutator {
	if cfg.MaxLen <= 0 {
		cfg.MaxLen = DefaultMaxLen
	}
	if cfg.Auto == nil {
		cfg.Auto = NewTokens(0)
	}
	m := &Mutator{r: r, cfg: cfg, out: mutant{
		r: r, from: sources{user: cfg.User, auto: cfg.Auto, changes: cfg.Changes, donors: cfg.Donors}, maxLen: cfg.MaxLen,
		scratch: make([]byte, hugeBlock), edits: make([]edit, 0, 2*maxStack),
	}}
	m.Start(nil, Style{})
	return m
}

// Start makes input the subject of the following calls of Havoc and Splice. They do
// not change it, and neither may the caller.
func (m *Mutator) Start(input []byte, style Style) {
	m.input = input[:min(len(input), m.cfg.MaxLen)]
	m.base, m.style, m.donor = m.input, style, NoDonor
	m.out.stacking, m.out.focus, m.out.from.preferred = style.Stacking, style.Focus, style.Tokens
	if len(m.input) < len(input) {
		m.out.focus, m.style.Frames = nil, nil
	}
	if m.lengths = m.lengths[:0]; style.MendLengths && len(m.style.Frames) == 0 {
		m.lengths = findLengthFields(m.lengths, m.input)
	}
	m.table = binaryTable
	if style.Link {
		m.table = linkingTable
	}
	if m.out.text = IsText(m.input); m.out.text {
		if m.table = textTable; style.KeepStructure {
			m.table, m.style.Stacking, m.out.stacking = structureTable, Gentle, Gentle
		}
	}
}

// maxStack is the most operators that one call of Havoc applies.
const maxStack = 128

// Havoc returns a mutant, which is valid until the next call. It allocates only
// when its buffer must grow.
func (m *Mutator) Havoc() []byte {
	m.out.buf = append(m.out.buf[:0], m.base...)
	m.out.edits, m.out.frames = m.out.edits[:0], m.out.frames[:0]
	if m.donor == NoDonor {
		m.out.frames = m.out.frames.reset(m.style.Frames)
	}
	stack := m.stackSize()
	m.step = Step{Op: "havoc", Rep: stack, Donor: m.donor}
	if m.donor != NoDonor {
		m.step.Op = "splice"
	}
	// An operator that does not fit its span is drawn again. One always fits: a byte
	// can be inserted into an input that is empty, and changed in one that is not.
	for stack > 0 {
		lo, hi := 0, len(m.out.buf)
		if m.out.focus != nil {
			lo, hi = m.out.focusedSpan()
		}
		if m.style.Transplant && m.transplant() || m.table[m.r.Intn(len(m.table))].apply(&m.out, lo, hi) {
			stack--
		}
	}
	m.mendLength()
	m.out.frames.mend(m.out.buf)
	return m.out.buf
}

// transplant mostly tries some changes until one fits, and reports whether one did.
func (m *Mutator) transplant() bool {
	const tries, plainIn = 8, 4
	if m.cfg.Changes == nil || m.r.OneIn(plainIn) {
		return false
	}
	for range tries {
		if transplant(&m.out) {
			m.step.Op = "transplant"
			return true
		}
	}
	return false
}

func (m *Mutator) stackSize() int {
	switch m.style.Stacking {
	case Gentle:
		return 1 + m.r.Intn(1<<m.r.Intn(3))
	case Heavy:
		return 2 << m.r.Intn(7)
	default:
		return 1 + m.r.Intn(2<<m.r.Intn(4))
	}
}

// Splice is AFL's splicing: the following calls of Havoc start from the head of the
// input joined to the tail of a donor, cut where the two differ. It returns false,
// and they start from the input itself, if the donor that it drew is too similar.
func (m *Mutator) Splice() bool {
	m.Start(m.input, m.style)
	if m.cfg.Donors == nil {
		return false
	}
	donor, id := m.cfg.Donors.Donor(m.r)
	first, last := 0, min(len(donor), len(m.input))-1
	for first < last && donor[first] == m.input[first] {
		first++
	}
	for first < last && donor[last] == m.input[last] {
		last--
	}
	if first >= last {
		return false
	}
	cut := m.r.Between(first+1, last)
	m.spliced = append(append(m.spliced[:0], m.input[:cut]...), donor[cut:min(len(donor), m.cfg.MaxLen)]...)
	m.base, m.out.focus, m.donor, m.lengths = m.spliced, nil, id, m.lengths[:0]
	return true
}

// Last describes the latest candidate of Havoc or Deterministic.
func (m *Mutator) Last() Step { return m.step }
