package executor

import "fgo/rt"

// deliver puts the input where the program will look for it. A restoring child
// simulates reads of the file, so the file need only exist.
func (e *Executor) deliver(input []byte, mode Mode) error {
	if err := e.server.input.Scratch.Sweep(); err != nil {
		return err
	}
	c := e.memory.control
	shared := e.server.features&rt.FeatureSharedInput != 0
	if shared || mode == Restore {
		c.InputSize = uint32(copy(e.memory.input, input))
	}
	var err error
	if !shared && mode != Restore {
		err, e.exposed = e.server.input.Deliver(input), true
	} else if e.exposed || e.config.Launch.InputFile != "" { // others write a fixed path too
		err, e.exposed = e.server.input.Deliver(nil), false
	}
	c.InputDevice, c.InputInode = e.server.input.Inode()
	return err
}
