package stage

import (
	"bytes"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/layer"
)

// depart returns the part of a mutant in which it departs from the turn's Data, and that part
// of the Data. If it is the contents of a compressed stream, it becomes the turn's Layer.
func depart(mutant []byte, t *engine.Turn, opener *layer.Opener) (part, base []byte) {
	parents := opener.Open(t.Data)
	for _, own := range opener.Open(mutant) {
		for _, other := range parents {
			if own.Start == other.Start && !bytes.Equal(own.Contents, other.Contents) {
				t.Layer = own
				return own.Contents, other.Contents
			}
		}
	}
	return mutant, t.Data
}

func sharedPrefix(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
