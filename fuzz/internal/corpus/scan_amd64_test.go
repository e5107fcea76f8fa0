package corpus

import "testing"

// eachScan calls f once for each implementation that this processor can run.
func eachScan(f func(name string)) {
	defer func(a, b bool) { useAVX2, useAVX512 = a, b }(useAVX2, useAVX512)
	if useAVX512 {
		f("avx512")
	}
	if useAVX512 = false; useAVX2 {
		f("avx2")
	}
	useAVX2 = false
	f("go")
}

func TestSeenAgreesWithASet(t *testing.T) {
	eachScan(func(name string) { t.Run(name, checkSeen) })
}

func TestEveryCountInEveryLane(t *testing.T) {
	eachScan(func(name string) {
		counters := make([]byte, 2*stride)
		for lane := range stride {
			seen := NewSeen(len(counters))
			for count := 1; count < 256; count++ {
				counters[stride+lane] = byte(count)
				if got, want := seen.Add(counters) != NoNews, Bucket(byte(count)) != Bucket(byte(count-1)); got != want {
					t.Fatalf("%s: count %d in lane %d: news is %v", name, count, lane, got)
				}
			}
			counters[stride+lane] = 0
		}
	})
}

func TestHashIsTheSameOnEveryProcessor(t *testing.T) {
	counters := sparseMap(1<<16 + 77)
	want := Hash(counters)
	eachScan(func(name string) {
		if got := Hash(counters); got != want {
			t.Errorf("%s: hash %x, want %x", name, got, want)
		}
	})
}

func BenchmarkNovel(b *testing.B) {
	counters, seen := sparseMap(1<<16), NewSeen(1<<16)
	seen.Add(counters)
	eachScan(func(name string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				seen.Novel(counters)
			}
		})
	})
}
