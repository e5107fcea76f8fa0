package corpus

import "golang.org/x/sys/cpu"

var (
	useAVX2 = cpu.X86.HasAVX2
	// VBMI leaves out the first AVX-512 processors, which slow their clock for it.
	useAVX512 = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI
)

// skipKnown returns the length of a prefix of whole strides that holds no news.
func skipKnown(counters, unseen []byte) int {
	n := len(counters) &^ (stride - 1)
	switch {
	case n == 0:
	case useAVX512:
		return skipKnownAVX512(&counters[0], &unseen[0], n)
	case useAVX2:
		return skipKnownAVX2(&counters[0], &unseen[0], n)
	}
	return 0
}

// bucketAll writes the buckets of src to dst and reports whether any is not 0.
func bucketAll(dst, src []byte) bool {
	n := len(src) &^ 63
	if !useAVX2 || n == 0 {
		return bucketBytes(dst, src)
	}
	head := bucketAVX2(&dst[0], &src[0], n)
	return bucketBytes(dst[n:], src[n:]) || head
}

//go:noescape
func skipKnownAVX512(counters, unseen *byte, n int) int

//go:noescape
func skipKnownAVX2(counters, unseen *byte, n int) int

//go:noescape
func bucketAVX2(dst, src *byte, n int) bool
