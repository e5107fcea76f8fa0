package executor

import (
	"bytes"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"fgo/analysis"
	"fgo/fuzz/internal/launch"
	"fgo/rt"
)

// memory is what the driver shares with the program. It has no name, so it
// ends with the last process that maps it.
type memory struct {
	file    *os.File
	whole   []byte
	initial rt.Control // what control holds when a program starts

	control                  *rt.Control
	counters, guards, before []byte // cut to the slots that are in use
	hits                     []uint32
	ticks                    []uint64
	log                      []rt.Comparison
	input, other             []byte
}

func newMemory(spec launch.Spec, p *analysis.Program, maxInput int) (*memory, error) {
	m := &memory{}
	c := &m.initial
	if len(p.Modules) > rt.MaxModules {
		return nil, fmt.Errorf("the program has %d instrumented files, and the limit is %d", len(p.Modules), rt.MaxModules)
	}
	slots := 0
	for i, module := range p.Modules {
		var file unix.Stat_t
		if err := unix.Stat(spec.Pinned(module.Path), &file); err != nil {
			return nil, &os.PathError{Op: "stat", Path: module.Path, Err: err}
		}
		c.Modules[i] = rt.Placement{Device: file.Dev, Inode: file.Ino, Base: uint32(module.Base), Size: uint32(module.Size)}
		slots = max(slots, int(module.Base)+module.Size)
	}
	c.Version, c.ModuleCount, c.MaxInput = rt.Version, uint32(len(p.Modules)), uint32(maxInput)
	reserve := func(bytes int) uint64 {
		at := c.Size
		c.Size += uint64(roundUp(bytes, rt.PageSize))
		return at
	}
	reserve(int(unsafe.Sizeof(*c)))
	c.Counters, c.Guards = reserve(slots), reserve(slots)
	c.Hits, c.Ticks = reserve(4*slots), reserve(8*slots)
	c.Log = reserve(rt.LogSize * int(unsafe.Sizeof(rt.Comparison{})))
	c.Input, c.Other = reserve(maxInput), reserve(maxInput)
	used := Slots(p)
	c.Before, c.BeforeSize = reserve(used), uint32(used)
	if err := m.allocate(); err != nil {
		return nil, fmt.Errorf("cannot make %d bytes of shared memory: %w", c.Size, err)
	}

	m.before = view[byte](m, c.Before, used)
	m.control = &view[rt.Control](m, 0, 1)[0]
	m.counters, m.guards = view[byte](m, c.Counters, used), view[byte](m, c.Guards, used)
	m.hits, m.ticks = view[uint32](m, c.Hits, used), view[uint64](m, c.Ticks, used)
	m.log = view[rt.Comparison](m, c.Log, rt.LogSize)
	m.input, m.other = view[byte](m, c.Input, maxInput), view[byte](m, c.Other, maxInput)
	return m, nil
}

// Slots returns the length of a program's counters and guards: its last block
// and the padding up to a multiple of 64.
func Slots(p *analysis.Program) int {
	n := len(p.Blocks)
	for n > 0 && p.Blocks[n-1].Func == analysis.NoFunc {
		n--
	}
	return roundUp(max(n, rt.ReservedSlots), 64)
}

func (m *memory) allocate() error {
	fd, err := unix.MemfdCreate("fgo", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	m.file = os.NewFile(uintptr(fd), "shared memory")
	if err = m.file.Truncate(int64(m.initial.Size)); err == nil {
		m.whole, err = unix.Mmap(fd, 0, int(m.initial.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		_ = m.file.Close()
	}
	return err
}

func (m *memory) close() {
	_ = unix.Munmap(m.whole)
	_ = m.file.Close()
}

func view[T any](m *memory, offset uint64, n int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&m.whole[offset])), n)
}

// canary fills the guards' padding, so that an overflow of zeros shows too.
var canary = head(bytes.Repeat([]byte{0x80}, rt.ReservedSlots))

type head = [rt.ReservedSlots]byte

// scribbled reports whether the program has written where no probe does. The
// counters and guards follow its globals, so an overflow of one arrives here.
func (m *memory) scribbled() bool {
	return head(m.counters) != head{} || head(m.guards) != canary
}

// intact reports whether the control block still holds the settings that the
// driver writes only once, and on which every later run depends.
func (m *memory) intact(inputPath string) bool {
	const from, to = unsafe.Offsetof(m.initial.Size), unsafe.Offsetof(m.initial.Features)
	c, settings := m.control, (*[to - from]byte)(unsafe.Pointer(&m.initial.Size))
	return c.Version == rt.Version && c.CompareLimit == m.initial.CompareLimit && [to - from]byte(m.whole[from:to]) == *settings &&
		string(c.InputPath[:len(inputPath)]) == inputPath && c.InputPath[len(inputPath)] == 0
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
