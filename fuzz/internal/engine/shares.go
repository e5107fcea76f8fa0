package engine

import "time"

// The table of time shares. Work beside plain mutation may go on while its account has
// had no more than this part of a worker's time. Where rows name one account, the work
// of each counts against all, so the likelier case may go on when the others must wait.
var (
	// A crash that took no new edge is nearly always a known bug, but only its stack can tell.
	ReplayCrash = Share{crashes, 0.02}
	// One that passed a goal which has not crashed yet may be the answer.
	ReplayGoalCrash = Share{crashes, 0.25}
	// Asking another build about a crash costs about what the crash did, so nearly all can be asked about.
	AskReference = Share{references, 0.3}
	// Once a run has made all of a report's calls and was not under its path, most others are not either.
	ConfirmPath = Share{paths, 0.03}

	// A second for each run that timed out would eat the campaign, and most show nothing new.
	RetrySlow = Share{hangs, 0.01}
	// One with an edge that no such run had may be a new hang.
	RetryNewHang = Share{hangs, 0.03}
	// One with an edge that no run at all had may be a seed that is only slow.
	RetryNewEdge = Share{hangs, 0.06}
	// One that entered a goal's block may be the answer, as may a new hang in a gate for hangs.
	RetryAtGoal = Share{hangs, 0.5}
	// An input that outlasted its second try needs the whole time-out to be called a hang.
	ConfirmHang = Share{confirmations, 0.03}
	// While the queue is not growing, little is lost by confirming the first one early.
	ConfirmFirstHang = Share{confirmations, 0.3}

	// A failing input whose new blocks lead to a goal is the nearest that the search has come.
	RescueTowardsGoal = Share{rescues, 0.4}
	// Any other hang with new blocks is only worth coverage.
	RescueHang = Share{rescues, 0.06}

	// An input that crashes at a goal in the wrong way may be one value from the right one.
	NearMiss = Share{nearMisses, 0.15}

	// A new path through a goal is where the sanitized build most likely sees the bug.
	SanitizeNewPathAtGoal = Share{sanitizing, 0.3}
	// An overflow may depend on a value alone, so a known path through a goal gets time too.
	SanitizeAtGoal = Share{sanitizing, 0.2}
	// Away from the goals, a crash matters only to a gate or an undirected campaign.
	SanitizeNewPath = Share{sanitizing, 0.12}
	// A known path there is the least likely to show one.
	SanitizeAny = Share{sanitizing, 0.04}

	// Solving all of a seed's comparisons finds most new code at first, and little later.
	SolveAll = Share{solving, 0.3}
	// Once every goal is reached, new code is worth less than more runs at the goals.
	SolveAllAfterReach = Share{solving, 0.15}
	// A frontier block's first seed is always solved. Later ones mostly fail the same way.
	Unblock = Share{unblocking, 0.12}
	// A seed that misses a reached goal mostly needs the same few values as those that reach it.
	Approach = Share{approaching, 0.06}
	// Margins are the only guide that there is once a goal is reached.
	CloseMargins = Share{closingMargins, 0.1}
	// Growing each word of a text takes a run, and most texts have one or two dozen.
	Stretch = Share{stretching, 0.06}
	// A fix's own check says what the bug needs.
	TurnFixCheck = Share{turningFix, 0.15}
	// Local coverage begins only where a frontier block has stalled, so it may have more.
	SolveLocally = Share{solvingLocally, 0.12}

	// A program has few checksums, and its first seeds show most of them.
	FindChecksums = Share{findingChecksums, 0.03}

	// A program has few tables, and each entry may open a parser of its own.
	WalkTables = Share{walkingTables, 0.2}

	// A short seed is faster to run and to solve, and nearly every change to it counts.
	Reduce = Share{reducing, 0.05}

	// Most seeds inherit their length fields.
	FindFrames = Share{findingFrames, 0.05}

	// Restoring that goes wrong does so for many seeds, so checking a few of them is enough.
	AuditRestore = Share{audits, 0.02}
	// auto needs no exact hit counts itself; only its reports show them.
	ProfileSeed = Share{profiling, 0.02}
)

type account uint8

const (
	crashes account = iota
	references
	paths
	hangs
	confirmations
	rescues
	nearMisses
	sanitizing
	solving
	unblocking
	approaching
	closingMargins
	stretching
	turningFix
	findingFrames
	reducing
	walkingTables
	solvingLocally
	findingChecksums
	audits
	profiling
	accounts
)

// Share is a row of the table.
type Share struct {
	account account
	part    float64
}

// Times returns the share scaled by a factor.
func (s Share) Times(factor float64) Share { return Share{s.account, s.part * factor} }

// Budget keeps one worker's accounts.
type Budget struct {
	clock Clock
	began time.Duration
	spent [accounts]time.Duration
}

// Spare returns the time that a share may still take. It is negative once that is overdrawn.
func (b *Budget) Spare(s Share) time.Duration {
	return time.Duration(s.part*float64(b.clock.Now()-b.began)) - b.spent[s.account]
}

// Allows reports whether work under a share may begin.
func (b *Budget) Allows(s Share) bool { return b.Spare(s) >= 0 }

// Charge counts the time since began against a share's account, as in
//
//	defer e.Budget.Charge(share, e.Now())
func (b *Budget) Charge(s Share, began time.Duration) { b.spent[s.account] += b.clock.Now() - began }
