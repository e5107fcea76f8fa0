package executor

import (
	"fmt"
	"strings"
	"time"
	"unsafe"

	"fgo/fuzz/internal/parts"
	"fgo/rt"
)

// deliverOptions puts an input's options where the runtime looks for them, and returns its file.
func (e *Executor) deliverOptions(input []byte) []byte {
	if !e.config.Launch.VaryOptions {
		return input
	}
	file, options := parts.Split(input)
	c := e.memory.control
	c.ArgumentsAt, c.ArgumentsSize = e.memory.initial.ArgumentsAt, uint32(e.server.input.Arguments(c.Arguments[:], options))
	return file
}

func (e *Executor) checkOptions() error {
	if e.config.Launch.VaryOptions && e.server.features&rt.FeatureOptions == 0 {
		return fmt.Errorf("%s was linked by an older fgo-cc, and cannot take --vary-options; link it again", e.config.Launch.Path)
	}
	return nil
}

// Getopt runs an input, and returns what the program passed to getopt and its kin.
// Each entry starts with one of rt's Getopt constants.
func (e *Executor) Getopt(input []byte, timeout time.Duration) ([]string, error) {
	if err := e.ready(); err != nil {
		return nil, err
	}
	m := e.memory
	m.control.ReportsGetopt, m.control.GetoptSize = 1, 0
	_, err := e.Run(input, Options{Timeout: timeout})
	m.control.ReportsGetopt = 0
	report := view[byte](m, m.initial.Log, min(int(m.control.GetoptSize), rt.LogSize*int(unsafe.Sizeof(rt.Comparison{}))))
	return strings.FieldsFunc(string(report), func(r rune) bool { return r == 0 }), err
}
