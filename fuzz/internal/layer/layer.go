// Package layer opens the zlib, gzip and deflate streams in an input, and closes them again
// around other contents. It closes them as stored blocks, which costs only a copy.
package layer

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"
	"slices"

	"fgo/fuzz/internal/mutate"
)

// MaxContents is the most that a stream may hold. Mutating more would hardly change anything.
const MaxContents = 256 << 10

type format uint8

const (
	zlibStream format = iota // Adler-32 follows
	gzipStream               // CRC-32 and the size follow
	zipEntry                 // its header has those
)

// Layer is one stream of an input.
type Layer struct {
	Contents   []byte
	Start, End int // of the deflated bytes and their trailer

	input  []byte
	format format
	fields []field
	packed []byte
}

// field is a 32-bit number outside the stream that goes with its size or its contents.
type field struct {
	at        int
	bigEndian bool
	of        func(contents []byte, packedSize int) uint32
	extra     uint32 // the headers that it counts too
}

func packedSize(_ []byte, size int) uint32       { return uint32(size) }
func contentsSize(contents []byte, _ int) uint32 { return uint32(len(contents)) }
func contentsCRC(contents []byte, _ int) uint32  { return crc32.ChecksumIEEE(contents) }

// Opener keeps a decompressor, so each worker needs one. The zero value is ready.
type Opener struct{ inflater io.ReadCloser }

// Open returns the first few streams of an input, which must not change while they are in use.
func (o *Opener) Open(input []byte) (layers []*Layer) {
	const most, mostTries = 8, 256
	for at, tries := 0, 0; at+6 < len(input) && len(layers) < most && tries < mostTries; at++ {
		format, header := headerAt(input[at:])
		if header == 0 {
			continue
		}
		tries++
		if l := o.inflate(input, at+header, format); l != nil {
			l.findFields(at)
			layers, at = append(layers, l), l.End-1
		}
	}
	return layers
}

// headerAt returns the length of the header with which data starts, or 0.
func headerAt(data []byte) (format, int) {
	const zipHeader, deflated = 30, 8
	switch {
	case data[0]&0x8f == deflated && data[1]&0x20 == 0 && binary.BigEndian.Uint16(data)%31 == 0:
		return zlibStream, 2
	case data[0] == 0x1f && data[1] == 0x8b:
		rest := bytes.NewReader(data)
		if _, err := gzip.NewReader(rest); err == nil {
			return gzipStream, len(data) - rest.Len()
		}
	case data[0] == 'P' && len(data) > zipHeader && string(data[:4]) == "PK\x03\x04" && data[8] == deflated:
		return zipEntry, min(zipHeader+int(binary.LittleEndian.Uint16(data[26:]))+int(binary.LittleEndian.Uint16(data[28:])), len(data))
	}
	return 0, 0
}

// inflate returns nil unless the bytes are too plainly a stream to be one by chance.
func (o *Opener) inflate(input []byte, start int, format format) *Layer {
	const leastUnchecked = 64
	rest := bytes.NewReader(input[start:])
	if o.inflater == nil {
		o.inflater = flate.NewReader(rest)
	} else if o.inflater.(flate.Resetter).Reset(rest, nil) != nil {
		return nil
	}
	contents, err := io.ReadAll(io.LimitReader(o.inflater, MaxContents+1))
	l := &Layer{Contents: contents, Start: start, End: len(input) - rest.Len(), input: input, format: format}
	trailer := l.trailer(nil, contents)
	checked := err == nil && bytes.HasPrefix(input[l.End:], trailer)
	if len(contents) > MaxContents || !checked && (len(contents) < leastUnchecked || err != nil && !errors.Is(err, io.ErrUnexpectedEOF)) {
		return nil
	}
	l.End = min(l.End+len(trailer), len(input))
	return l
}

func (l *Layer) trailer(to, contents []byte) []byte {
	switch l.format {
	case zlibStream:
		return binary.BigEndian.AppendUint32(to, adler32.Checksum(contents))
	case gzipStream:
		return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(to, crc32.ChecksumIEEE(contents)), uint32(len(contents)))
	}
	return to
}

// findFields takes a number just before the header for a size if it is one, give or take a
// few bytes. A zip file has its sizes and the CRC in several places, and the offset of its directory.
func (l *Layer) findFields(header int) {
	const reach, mostExtra, zipDirectoryField = 12, 16, 16
	from, to, orders := max(header-reach, 0), header, []bool{false, true}
	measures := []func([]byte, int) uint32{packedSize, contentsSize}
	if l.format == zipEntry {
		from, to, orders, measures = header, len(l.input), orders[:1], append(measures, contentsCRC)
	}
	if end := bytes.LastIndex(l.input, []byte("PK\x05\x06")); l.format == zipEntry && end >= l.End && end+zipDirectoryField+4 <= len(l.input) {
		at := end + zipDirectoryField
		l.fields = append(l.fields, field{at, false, packedSize, binary.LittleEndian.Uint32(l.input[at:]) - uint32(l.End-l.Start)})
	}
	for _, of := range measures {
		value := of(l.Contents, l.End-l.Start)
		for at := from; at+4 <= to; at++ {
			for _, bigEndian := range orders {
				extra := uint32(mutate.Load(l.input[at:at+4], bigEndian)) - value
				if (at+4 <= l.Start || at >= l.End) && (extra == 0 || extra <= mostExtra && l.format != zipEntry) && !l.hasField(at) {
					l.fields = append(l.fields, field{at, bigEndian, of, extra})
				}
			}
		}
	}
}

func (l *Layer) hasField(at int) bool {
	return slices.ContainsFunc(l.fields, func(f field) bool { return f.at-4 < at && at < f.at+4 })
}

// Pack returns the input with other contents in the stream, cut to at most limit bytes.
// The result lasts until the next call.
func (l *Layer) Pack(contents []byte, limit int) []byte {
	const blockSize = 0xffff
	out := append(l.packed[:0], l.input[:l.Start]...)
	for rest, last := contents, false; !last; {
		n := min(len(rest), blockSize)
		if out, last = append(out, 0), n == len(rest); last {
			out[len(out)-1] = 1
		}
		out = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(out, uint16(n)), ^uint16(n))
		out, rest = append(out, rest[:n]...), rest[n:]
	}
	out = l.trailer(out, contents)
	end := len(out)
	out = append(out, l.input[l.End:]...)
	for _, f := range l.fields {
		at := f.at
		if at >= l.End {
			at += end - l.End
		}
		mutate.Store(out[at:at+4], uint64(f.of(contents, end-l.Start)+f.extra), f.bigEndian)
	}
	l.packed = out
	return out[:min(len(out), limit)]
}
