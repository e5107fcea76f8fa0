package fuzz

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLateWorkIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for takes, late := range map[time.Duration]bool{time.Second: false, 2400 * time.Millisecond: false, time.Minute: true} {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			done, err := unlessLate(ctx, func() (bool, error) {
				time.Sleep(takes)
				return true, nil
			})
			if cancel(); done == late || errors.Is(err, context.DeadlineExceeded) != late {
				t.Errorf("work of %v: %v, %v", takes, done, err)
			}
		}
		time.Sleep(time.Hour) // for what was abandoned
	})
}
