package summary

import "encoding/binary"

// Version is the version of the encoding. Every record carries it, because the
// objects of one program may come from different releases of fgo-cc.
const Version = 2

// oldestVersion is the first that is still read. Its functions end before their tests and stores.
const oldestVersion = 1

// The summary section is a sequence of records. Each is a kind byte, a version
// byte, the length of the rest as a varint, and the rest:
//
//	unit:     strings, cells, source, files, scopes, unit-level facts
//	function: three 32-bit distances from the field itself to the function's
//	          counters, its guards and its unit's record; then the function
//
// Numbers are varints, and a list is its length followed by its elements.
// Strings and cells are indices into the tables of the unit's record.
const (
	unitRecord = 'U'
	funcRecord = 'F'

	linkBytes = 3 * 4
)

// Bits of the flag bytes of functions and calls.
const (
	funcWeak = 1 << iota
	funcNoProbes
)

const (
	callNoReturn = 1 << iota
	callNoUnwind
)

// An encoder writes the records of one unit and collects their shared tables.
type encoder struct {
	buf     []byte
	strings table[string]
	cells   table[Cell]
	last    Line // lines are stored as differences from the one before
}

// A table numbers values in the order of their first use.
type table[T comparable] struct {
	index  map[T]uint64
	values []T
}

func (t *table[T]) number(v T) uint64 {
	n, ok := t.index[v]
	if !ok {
		if t.index == nil {
			t.index = map[T]uint64{}
		}
		n = uint64(len(t.values))
		t.index[v] = n
		t.values = append(t.values, v)
	}
	return n
}

// encode returns the bodies of u's record and of the records of its functions.
func encode(u *Unit) (unit []byte, funcs [][]byte) {
	var e encoder
	for i := range u.Funcs {
		e.function(&u.Funcs[i])
		funcs = append(funcs, e.take())
	}
	e.unit(u)
	facts := e.take()
	putList(&e, e.strings.values, func(s string) { e.bytes([]byte(s)) })
	putList(&e, e.cells.values, func(c Cell) { e.buf = binary.LittleEndian.AppendUint64(e.buf, uint64(c)) })
	return append(e.take(), facts...), funcs
}

func header(kind byte, length int) []byte {
	return binary.AppendUvarint([]byte{kind, Version}, uint64(length))
}

func (e *encoder) take() []byte {
	b := e.buf
	e.buf, e.last = nil, Line{}
	return b
}

func putList[T any](e *encoder, list []T, put func(T)) {
	e.uint64(uint64(len(list)))
	for _, v := range list {
		put(v)
	}
}

func bit(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

func (e *encoder) uint64(v uint64) { e.buf = binary.AppendUvarint(e.buf, v) }
func (e *encoder) uint32(v uint32) { e.uint64(uint64(v)) }
func (e *encoder) string(s string) { e.uint64(e.strings.number(s)) }
func (e *encoder) cell(c Cell)     { e.uint64(e.cells.number(c)) }
func (e *encoder) symbol(s Symbol) { e.uint64(e.strings.number(s.Name)<<1 | bit(s.Local, 1)) }

func (e *encoder) bytes(b []byte) {
	e.uint64(uint64(len(b)))
	e.buf = append(e.buf, b...)
}

func (e *encoder) unit(u *Unit) {
	e.string(u.Source)
	putList(e, u.Files, e.string)
	putList(e, u.Scopes, func(s Scope) {
		e.string(s.Name)
		e.string(s.Linkage)
		e.uint32(s.File)
		e.uint32(s.Line)
	})
	putList(e, u.Aliases, func(a Alias) {
		e.symbol(a.Name)
		e.symbol(a.Target)
		e.uint64(bit(a.IFunc, 1))
	})
	putList(e, u.Ctors, e.symbol)
	putList(e, u.Dtors, e.symbol)
	putList(e, u.Taken, e.symbol)
	putList(e, u.Flows, e.flow)
}

func (e *encoder) flow(f Flow) {
	e.symbol(f.Func)
	e.cell(f.From)
	e.cell(f.To)
}

func (e *encoder) function(f *Func) {
	e.symbol(f.Symbol)
	e.string(f.Comdat)
	e.uint64(bit(f.Weak, funcWeak) | bit(f.NoProbes, funcNoProbes))
	e.uint32(uint32(f.Scope + 1))
	e.string(string(f.Sig))
	e.uint32(f.SourceType)
	putList(e, f.Taken, e.symbol)
	putList(e, f.Flows, e.flow)
	putList(e, f.Blocks, func(b Block) {
		e.uint64(uint64(b.Flags))
		putList(e, b.Succs, e.uint32)
		putList(e, b.Lines, e.line)
		putList(e, b.Calls, e.call)
		putList(e, b.Compares, e.compare)
	})
	putList(e, f.Tests, e.test)
	putList(e, f.Stores, func(s Store) {
		e.uint32(s.Block)
		e.cell(s.Cell)
		if e.uint64(bit(s.Known, 1)); s.Known {
			e.uint64(s.Value)
		}
	})
}

func (e *encoder) test(t Test) {
	e.uint32(t.Block)
	e.cell(t.Cell)
	e.uint64(uint64(t.Bits - 1))
	e.uint64(^t.Mask)
	e.string(t.Predicate)
	putList(e, t.Values, e.uint64)
	putList(e, t.Targets, e.uint32)
}

// line stores the change in line number and, only if they changed, file and scope.
func (e *encoder) line(l Line) {
	moved := l.File != e.last.File || l.Scope != e.last.Scope
	e.buf = binary.AppendVarint(e.buf, (int64(l.Line)-int64(e.last.Line))<<1|int64(bit(moved, 1)))
	if moved {
		e.uint32(l.File)
		e.uint32(l.Scope)
	}
	e.uint32(l.Column)
	e.last = l
}

func (e *encoder) call(c Call) {
	e.symbol(c.Callee)
	e.cell(c.Via)
	e.string(string(c.Sig))
	e.uint32(c.SourceType)
	e.uint64(bit(c.NoReturn, callNoReturn) | bit(c.NoUnwind, callNoUnwind))
	putList(e, c.Passes, e.symbol)
}

func (e *encoder) compare(c Compare) {
	e.uint64(uint64(c.Kind))
	e.uint64(uint64(c.Size))
	e.string(c.Predicate)
	putList(e, c.Values, e.uint64)
	putList(e, c.Targets, e.uint32)
	e.bytes(c.Token)
}
