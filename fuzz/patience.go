package fuzz

import (
	"context"
	"time"
)

// unlessLate returns what work does, or the context's error if work is still going half a
// second after that has ended. Work is then left to itself, so it must only read.
func unlessLate[T any](ctx context.Context, work func() (T, error)) (T, error) {
	const grace = time.Second / 2
	type answer struct {
		value T
		err   error
	}
	first := make(chan answer, 2)
	go func() {
		value, err := work()
		first <- answer{value, err}
	}()
	defer context.AfterFunc(ctx, func() {
		time.Sleep(grace)
		first <- answer{err: ctx.Err()}
	})()
	a := <-first
	return a.value, a.err
}
