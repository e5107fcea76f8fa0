package passes

import (
	"encoding/binary"
	"hash/fnv"

	"fgo/internal/summary"
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/model"
)

// cellKind is the first part of the description that is hashed to a cell. Objects
// built at different times must agree on cells, so these values are part of the format.
type cellKind byte

const (
	fieldCell        cellKind = 'f' // an offset in a named struct
	untypedCell      cellKind = 'l' // written at an offset in a struct whose name is not known
	offsetCell       cellKind = 'o' // an offset in any struct
	variableCell     cellKind = 'g' // a global pointer, or array of pointers
	tableCell        cellKind = 't' // a column of a constant table
	virtualCell      cellKind = 'v' // a vtable slot
	paramCell        cellKind = 'p'
	resultCell       cellKind = 'r'
	indirectArgsCell cellKind = 'u' // what a function's indirect callers pass it
	mergeCell        cellKind = 'x' // a phi, a select or a local variable
)

func cellOf(kind cellKind, name string, numbers ...int64) summary.Cell {
	description := append(append(make([]byte, 0, 128), byte(kind)), name...)
	for _, n := range numbers {
		description = binary.LittleEndian.AppendUint64(description, uint64(n))
	}
	h := fnv.New64a()
	_, _ = h.Write(description)        // a hash never fails
	return summary.Cell(h.Sum64() | 1) // never UnknownCell
}

// cellIn returns a cell that belongs to a global. Two units with one source
// name share the cells of their local symbols, which can only add callees.
func (u *unit) cellIn(g model.Global, kind cellKind, a, b int64) summary.Cell {
	var scope int64
	if model.IsLocal(g) {
		scope = int64(cellOf(kind, u.summary.Source))
	}
	return cellOf(kind, model.Name(g), scope, a, b)
}

// source is a function's address, or else whatever a cell holds.
type source struct {
	function model.Global
	cell     summary.Cell
}

// unknownSource may be any function whose address is taken.
var unknownSource = source{cell: summary.UnknownCell}

// flowSet collects flows without repeats.
type flowSet struct {
	list *[]summary.Flow
	seen map[flowKey]bool
}

type flowKey struct {
	from source
	to   summary.Cell
}

func newFlowSet(list *[]summary.Flow) *flowSet { return &flowSet{list, map[flowKey]bool{}} }

func (s *flowSet) add(from source, to summary.Cell) {
	if from == (source{cell: to}) || s.seen[flowKey{from, to}] {
		return
	}
	s.seen[flowKey{from, to}] = true
	flow := summary.Flow{From: from.cell, To: to}
	if from.function != nil {
		flow.Func = symbolOf(from.function)
	}
	*s.list = append(*s.list, flow)
}

// writeMember records that from is put in a struct's member or a vtable slot.
func (s *flowSet) writeMember(from source, loc memloc.Location) {
	switch loc.Kind {
	case memloc.Field:
		field := cellOf(fieldCell, loc.Struct, loc.Offset)
		s.add(from, field)
		s.add(source{cell: field}, cellOf(offsetCell, "", loc.Offset))
	case memloc.Anonymous, memloc.Raw:
		s.add(from, cellOf(untypedCell, "", loc.Offset))
	case memloc.Virtual:
		s.add(from, cellOf(virtualCell, "", loc.Offset))
	}
}

// readMember returns the cell of a struct's member. What was written at its
// offset without the struct's name may be in it too.
func (s *flowSet) readMember(loc memloc.Location) summary.Cell {
	cell := cellOf(offsetCell, "", loc.Offset)
	if loc.Kind == memloc.Field {
		cell = cellOf(fieldCell, loc.Struct, loc.Offset)
	}
	s.add(source{cell: cellOf(untypedCell, "", loc.Offset)}, cell)
	return cell
}
