package engine

import (
	"slices"

	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/rng"
)

// Rest is what a turn leaves alone of an input with options: those, or the file.
type Rest struct {
	before, after []byte
	offset        int // of Data in the options
}

// OnOptions reports whether the turn's Data is the text of options.
func (r *Rest) OnOptions() bool { return len(r.before) > 0 }

// Narrow makes the turn work on the options or on the file of an input, and returns that part.
// Data, which must be a whole input too, becomes its own such part.
func (t *Turn) Narrow(input []byte, onOptions bool) []byte {
	file, options := parts.Split(input)
	if !onOptions {
		t.Data, _ = parts.Split(t.Data)
		t.Rest = Rest{after: input[len(file):]}
		return file
	}
	_, t.Data = parts.Split(t.Data)
	t.Rest = Rest{before: append(file[:len(file):len(file)], parts.OptionsHead...)}
	return options
}

// Within makes a range of the options the turn's Data, while work runs.
func (t *Turn) Within(start, end int, work func()) {
	data, rest := t.Data, t.Rest
	t.Data, t.Rest = data[start:end], Rest{slices.Concat(rest.before, data[:start]), data[end:], start}
	work()
	t.Data, t.Rest = data, rest
}

// around returns the whole input for a part, which it makes in buffer if need be.
func (r *Rest) around(part []byte, buffer *[]byte, limit int) []byte {
	rest := len(r.before) + len(r.after)
	if rest == 0 {
		return part
	}
	*buffer = append(append(append((*buffer)[:0], r.before...), part[:max(0, min(len(part), limit-rest))]...), r.after...)
	for i := len(r.before); r.offset > 0 && i < len(*buffer)-len(r.after); i++ {
		if (*buffer)[i] == '\n' { // a value must stay one
			(*buffer)[i] = '\v'
		}
	}
	return (*buffer)[:min(len(*buffer), limit)]
}

// donors returns the seeds that mutants may borrow from.
func (env *Env) donors() mutate.Donors {
	if env.Options != nil {
		return files{env.Queue}
	}
	return env.Queue
}

// files are donors without their options.
type files struct{ mutate.Donors }

func (f files) Donor(r *rng.Rand) ([]byte, int) {
	input, id := f.Donors.Donor(r)
	file, _ := parts.Split(input)
	return file, id
}

func (f files) EarlyDonor(r *rng.Rand) []byte {
	file, _ := parts.Split(f.Donors.EarlyDonor(r))
	return file
}
