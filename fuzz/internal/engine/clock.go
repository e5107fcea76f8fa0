package engine

import (
	"sync/atomic"
	"time"
)

// Clock is a campaign's time. Every decision that depends on time reads it.
type Clock interface {
	// Now returns the time since the campaign began. It goes on across a resume.
	Now() time.Duration
	// Spend says that a run, or some other work, has taken this long.
	Spend(work time.Duration)
}

// WallClock returns the clock on the wall, which showed zero at began.
func WallClock(began time.Time) Clock { return wallClock{began} }

type wallClock struct{ began time.Time }

func (c wallClock) Now() time.Duration { return time.Since(c.began) }
func (wallClock) Spend(time.Duration)  {}

// WorkClock returns a clock that only Spend moves on from start. With a Runner that
// counts work, and one worker, a campaign then repeats exactly.
func WorkClock(start time.Duration) Clock {
	c := new(workClock)
	c.Spend(start)
	return c
}

type workClock struct{ spent atomic.Int64 }

func (c *workClock) Now() time.Duration       { return time.Duration(c.spent.Load()) }
func (c *workClock) Spend(work time.Duration) { c.spent.Add(int64(work)) }
