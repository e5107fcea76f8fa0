package status

import "slices"

// MaxSamples bounds a History: about one sample per two pixels of a plot, and
// 40 KB of a file that is rewritten every second.
const MaxSamples = 256

// Sample is the state of a campaign at one moment.
type Sample struct {
	TimeS           float64  `json:"time_s"`
	ExecsPerS       float64  `json:"execs_per_s"`
	Edges           int      `json:"edges"`
	ClosestDistance *float64 `json:"closest_distance"`
}

// History is a campaign's samples in order of time. It always keeps the first
// and the latest, and thins the others evenly as the campaign grows.
type History []Sample

// Add returns h with s as its latest sample. It does not change h, so a Result
// that holds h may be in use elsewhere.
func (h History) Add(s Sample) History {
	for len(h) > 0 && h[len(h)-1].TimeS >= s.TimeS {
		h = h[:len(h)-1]
	}
	out := slices.Concat(h, History{s})
	for len(out) > MaxSamples {
		// Drop the sample whose loss leaves the smallest gap.
		drop := 1
		for i := 2; i < len(out)-1; i++ {
			if out[i+1].TimeS-out[i-1].TimeS < out[drop+1].TimeS-out[drop-1].TimeS {
				drop = i
			}
		}
		out = slices.Delete(out, drop, drop+1)
	}
	return out
}
