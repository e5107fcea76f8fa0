package status

// HarnessesDir is the folder in which fgo ci keeps a campaign for each harness.
const HarnessesDir = "harnesses"

// Harness is what fgo ci did with one of its harnesses.
type Harness struct {
	Name    string  `json:"name"`
	Outcome string  `json:"outcome"` // a GateOutcome, or one of those below
	Reason  string  `json:"reason"`  // for those below, and for a harness that never started
	Folder  string  `json:"folder"`  // of its campaign; empty if it has none
	Routed  int     `json:"routed"`  // goals to which it has a route
	Reached int     `json:"reached"`
	TimeS   float64 `json:"time_s"`
	Execs   uint64  `json:"execs"`
	Corpus  *int    `json:"corpus"` // the inputs in its corpus folder, if that was updated
}

// The outcomes of a harness beside those of a gate.
const (
	HarnessDropped = "dropped" // it can run none of the targets
	HarnessSkipped = "skipped" // another had failed the gate before its turn
	HarnessError   = "error"
)
