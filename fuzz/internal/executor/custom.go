package executor

import "fgo/rt"

// HasMutator reports whether the harness defines LLVMFuzzerCustomMutator.
func (e *Executor) HasMutator() bool { return e.hasCustom(rt.FeatureMutator) }

// HasCrossOver reports whether the harness defines LLVMFuzzerCustomCrossOver.
func (e *Executor) HasCrossOver() bool { return e.hasCustom(rt.FeatureCrossOver) }

func (e *Executor) hasCustom(feature uint32) bool { return e.traits.Harness && e.features&feature != 0 }

// Mutate has the harness mutate an input or, if other is not nil, cross the
// two. It appends the outcome to into, and reports false if the harness's
// mutator did not come back.
func (e *Executor) Mutate(into, input, other []byte, seed uint32, o Options) ([]byte, bool, error) {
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
