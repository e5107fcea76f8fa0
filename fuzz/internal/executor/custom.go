package executor

import "fgo/rt"

// Mutator is a harness's own LLVMFuzzerCustomMutator, LLVMFuzzerCustomCrossOver or both.
type Mutator interface {
	// Defines reports which of the two the harness has.
	Defines() (mutates, crosses bool)
	// Mutate mutates an input or, if other is not nil, crosses the two. It appends the
	// outcome to into, and reports false if the harness did not come back.
	Mutate(into, input, other []byte, seed uint32, o Options) ([]byte, bool, error)
}

// Mutator returns the harness's own mutator, or nil if it has none.
func (e *Executor) Mutator() Mutator {
	if !e.server.traits.Harness || e.server.features&(rt.FeatureMutator|rt.FeatureCrossOver) == 0 {
		return nil
	}
	return mutator{e}
}

type mutator struct{ *Executor }

func (e mutator) Defines() (mutates, crosses bool) {
	return e.server.features&rt.FeatureMutator != 0, e.server.features&rt.FeatureCrossOver != 0
}

func (e mutator) Mutate(into, input, other []byte, seed uint32, o Options) ([]byte, bool, error) {
	if err := e.ready(); err != nil {
		return into, false, err
	}
	m := e.memory
	m.control.Custom, m.control.CustomSeed = rt.CustomMutate, seed
	if other != nil {
		m.control.Custom, m.control.OtherSize = rt.CustomCrossOver, uint32(copy(m.other, other))
	}
	o.Countdown = 0
	result, err := e.Run(input, o)
	m.control.Custom = rt.CustomNone
	size := int(m.control.InputSize)
	if err != nil || result.Status != Exited || size > len(m.input) {
		return into, false, err
	}
	return append(into, m.input[:size]...), true, nil
}
