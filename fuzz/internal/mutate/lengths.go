package mutate

// lengthField is a number near the head of an input that counts the bytes from
// its own end, or from before that, to the input's end.
type lengthField struct {
	at, width int
	bigEndian bool
	value     uint64
}

// findLengthFields appends what look like such fields, widest first.
func findLengthFields(fields []lengthField, input []byte) []lengthField {
	const head, most = 64, 4
	for _, width := range [...]int{4, 2} {
		for at := 0; at+width <= min(len(input), head) && len(fields) < most; at++ {
			for _, bigEndian := range [...]bool{false, true} {
				value := Load(input[at:at+width], bigEndian)
				if value > 0 && value <= uint64(len(input)) && int(value) >= len(input)-at-width {
					fields = append(fields, lengthField{at, width, bigEndian, value})
				}
			}
		}
	}
	return fields
}

// mendLength makes one such field agree with a mutant that has grown or shrunk.
// Without this, a format that checks its own length rejects every such mutant.
// The guess may be wrong, so one mutant in four is left as it is.
func (m *Mutator) mendLength() {
	growth := len(m.out.buf) - len(m.base)
	if growth == 0 || len(m.lengths) == 0 || m.r.OneIn(4) {
		return
	}
	f := m.lengths[m.r.Intn(1+m.r.Intn(len(m.lengths)))]
	if f.at+f.width <= len(m.out.buf) && Load(m.out.buf[f.at:f.at+f.width], f.bigEndian) == f.value {
		Store(m.out.buf[f.at:f.at+f.width], f.value+uint64(growth), f.bigEndian)
	}
}
