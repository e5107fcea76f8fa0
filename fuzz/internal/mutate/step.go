package mutate

import "fmt"

// NoDonor is the Donor of a step that is not a splice.
const NoDonor = -1

// Step says how a candidate was made, in the terms of AFL's file names.
type Step struct {
	Op        string // havoc, splice, flip1, arith16, int32, ext_UO and so on
	Rep       int    // operators stacked; 0 in the deterministic stage
	Pos       int    // offset changed by the deterministic stage
	Val       int    // number that it added or wrote, if HasVal
	HasVal    bool
	BigEndian bool
	Donor     int // ID of the other seed of a splice, or NoDonor
}

// Detail returns "rep:R" or "pos:P[,val:[be:]±V]".
func (s Step) Detail() string {
	switch {
	case s.Rep > 0:
		return fmt.Sprintf("rep:%d", s.Rep)
	case !s.HasVal:
		return fmt.Sprintf("pos:%d", s.Pos)
	case s.BigEndian:
		return fmt.Sprintf("pos:%d,val:be:%+d", s.Pos, s.Val)
	default:
		return fmt.Sprintf("pos:%d,val:%+d", s.Pos, s.Val)
	}
}
