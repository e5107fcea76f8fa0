package summary

import (
	"encoding/binary"
	"math"

	"fgo/rt"
)

// A decoder reads the body of one record. After the first fault it yields zeros
// and empty lists, so its caller checks once, at the end.
type decoder struct {
	data []byte
	bad  bool
	*tables
	last Line
}

// tables holds what the records of a unit share.
type tables struct {
	strings []string
	cells   []Cell
	unit    *Unit
}

func (d *decoder) fail() {
	d.bad, d.data = true, nil
}

// done reports whether the body was well formed and is used up.
func (d *decoder) done() bool { return !d.bad && len(d.data) == 0 }

func (d *decoder) uint64() uint64 {
	v, n := binary.Uvarint(d.data)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.data = d.data[n:]
	return v
}

// below reads a number that must be less than limit.
func (d *decoder) below(limit int) uint32 {
	v := d.uint64()
	if v >= uint64(limit) {
		d.fail()
		return 0
	}
	return uint32(v)
}

func (d *decoder) uint32() uint32 { return d.below(math.MaxUint32 + 1) }
func (d *decoder) uint8() uint8   { return uint8(d.below(math.MaxUint8 + 1)) }

// count reads a length. No element is shorter than a byte.
func (d *decoder) count() int {
	n := d.uint64()
	if n > uint64(len(d.data)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.count()
	if n == 0 {
		return nil
	}
	b := d.data[:n:n]
	d.data = d.data[n:]
	return b
}

func getList[T any](d *decoder, get func() T) []T { return getN(d, d.count(), get) }

func getN[T any](d *decoder, n int, get func() T) []T {
	if n == 0 {
		return nil
	}
	list := make([]T, n)
	for i := range list {
		if list[i] = get(); d.bad {
			return nil
		}
	}
	return list
}

func pick[T any](d *decoder, table []T, i uint64) (v T) {
	if i >= uint64(len(table)) {
		d.fail()
		return v
	}
	return table[i]
}

func (d *decoder) string() string { return pick(d, d.strings, d.uint64()) }
func (d *decoder) cell() Cell     { return pick(d, d.cells, d.uint64()) }

func (d *decoder) symbol() Symbol {
	v := d.uint64()
	return Symbol{Name: pick(d, d.strings, v>>1), Local: v&1 != 0}
}

func (d *decoder) flow() Flow { return Flow{Func: d.symbol(), From: d.cell(), To: d.cell()} }

func (d *decoder) fixedCell() Cell {
	if len(d.data) < 8 {
		d.fail()
		return 0
	}
	c := binary.LittleEndian.Uint64(d.data)
	d.data = d.data[8:]
	return Cell(c)
}

func decodeUnit(body []byte) (*tables, bool) {
	u := &Unit{}
	d := &decoder{data: body, tables: &tables{unit: u}}
	d.strings = getList(d, func() string { return string(d.bytes()) })
	d.cells = getList(d, d.fixedCell)
	u.Source = d.string()
	u.Files = getList(d, d.string)
	u.Scopes = getList(d, func() Scope {
		return Scope{Name: d.string(), Linkage: d.string(), File: d.below(len(u.Files)), Line: d.uint32()}
	})
	u.Aliases = getList(d, func() Alias {
		return Alias{Name: d.symbol(), Target: d.symbol(), IFunc: d.below(2) == 1}
	})
	u.Ctors = getList(d, d.symbol)
	u.Dtors = getList(d, d.symbol)
	u.Taken = getList(d, d.symbol)
	u.Flows = getList(d, d.flow)
	return d.tables, d.done()
}

func decodeFunc(body []byte, version byte, t *tables) (Func, bool) {
	d := &decoder{data: body, tables: t}
	f := Func{Symbol: d.symbol(), Comdat: d.string()}
	flags := d.uint8()
	f.Weak, f.NoProbes = flags&funcWeak != 0, flags&funcNoProbes != 0
	f.Scope = int32(d.below(len(t.unit.Scopes)+1)) - 1
	f.Sig = Signature(d.string())
	f.SourceType = d.uint32()
	f.Taken = getList(d, d.symbol)
	f.Flows = getList(d, d.flow)
	n := d.count()
	block := func() uint32 { return d.below(n) }
	f.Blocks = getN(d, n, func() Block {
		return Block{
			Flags:    BlockFlags(d.uint8()),
			Succs:    getList(d, block),
			Lines:    getList(d, d.line),
			Calls:    getList(d, d.call),
			Compares: getList(d, func() Compare { return d.compare(block) }),
		}
	})
	if version > oldestVersion {
		f.Tests = getList(d, func() Test { return d.test(block) })
		f.Stores = getList(d, func() Store {
			s := Store{Block: block(), Cell: d.cell(), Known: d.below(2) == 1}
			if s.Known {
				s.Value = d.uint64()
			}
			return s
		})
	}
	return f, d.done() && n > 0
}

func (d *decoder) test(block func() uint32) Test {
	t := Test{Block: block(), Cell: d.cell(), Bits: uint8(d.below(64)) + 1, Mask: ^d.uint64(), Predicate: d.string(),
		Values: getList(d, d.uint64), Targets: getList(d, block)}
	if t.Targets != nil && len(t.Targets) != len(t.Values)+1 || t.Predicate != "" && len(t.Values) != 1 {
		d.fail()
	}
	return t
}

func (d *decoder) line() Line {
	v, n := binary.Varint(d.data)
	if n <= 0 {
		d.fail()
		return Line{}
	}
	d.data = d.data[n:]
	l := &d.last
	l.Line += uint32(v >> 1)
	if v&1 != 0 {
		l.File, l.Scope = d.uint32(), d.uint32()
	}
	l.Column = d.uint32()
	if int(l.File) >= len(d.unit.Files) || int(l.Scope) >= len(d.unit.Scopes) {
		d.fail()
	}
	return *l
}

func (d *decoder) call() Call {
	c := Call{Callee: d.symbol(), Via: d.cell(), Sig: Signature(d.string()), SourceType: d.uint32()}
	flags := d.uint8()
	c.NoReturn, c.NoUnwind = flags&callNoReturn != 0, flags&callNoUnwind != 0
	c.Passes = getList(d, d.symbol)
	return c
}

func (d *decoder) compare(block func() uint32) Compare {
	return Compare{
		Kind:      rt.CompareKind(d.uint8()),
		Size:      d.uint8(),
		Predicate: d.string(),
		Values:    getList(d, d.uint64),
		Targets:   getList(d, block),
		Token:     d.bytes(),
	}
}
