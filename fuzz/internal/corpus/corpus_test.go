package corpus

import (
	"maps"
	"math"
	"sync"
	"testing"

	"fgo/analysis"
	"fgo/fuzz/internal/rng"
)

func TestBuckets(t *testing.T) {
	for count, want := range map[byte]byte{0: 0, 1: 1, 2: 2, 3: 4, 4: 8, 7: 8, 8: 16, 15: 16, 16: 32, 31: 32, 32: 64, 127: 64, 128: 128, 255: 128} {
		if got := Bucket(count); got != want {
			t.Errorf("Bucket(%d) = %d, want %d", count, got, want)
		}
	}
}

// checkSeen compares Seen with a set of (block, bucket) pairs.
func checkSeen(t *testing.T) {
	r := rng.New(1)
	for _, size := range []int{1, 64, 192, 256, 320, 1000, 4096 + 64} {
		seen, pairs, edges := NewSeen(size), map[[2]int]bool{}, map[int]bool{}
		counters := make([]byte, size)
		for range 4000 {
			if r.OneIn(20) {
				clear(counters)
			}
			counters[r.Intn(size)] = byte(r.Uint64()) >> r.Intn(8)
			counters[r.Intn(size)] |= byte(r.Intn(2))
			want := NoNews
			for i, count := range counters {
				if pair := [2]int{i, int(Bucket(count))}; count != 0 && !pairs[pair] {
					want = max(want, NewBucket)
					if !edges[i] {
						want = NewEdge
					}
					pairs[pair], edges[i] = true, true
				}
			}
			if a, b, c := seen.Novel(counters), seen.Add(counters), seen.Novel(counters); a != want || b != want || c != NoNews {
				t.Fatalf("size %d: Novel, Add, Novel = %d, %d, %d, want %d twice and then none", size, a, b, c, want)
			}
		}
		if seen.Edges() != len(edges) {
			t.Errorf("size %d: %d edges, want %d", size, seen.Edges(), len(edges))
		}
	}
}

func TestIgnore(t *testing.T) {
	seen, counters := NewSeen(512), make([]byte, 512)
	counters[300] = 9
	seen.Ignore(300)
	if seen.Novel(counters) != NoNews || !seen.Covered(300) || seen.Covered(301) {
		t.Error("an ignored block must be covered and never news")
	}
}

func TestHashTellsBucketsAndPlacesApart(t *testing.T) {
	counters := make([]byte, 3*2048+64)
	paths := map[uint64][2]int{Hash(counters): {-1, 0}}
	for at := 0; at < len(counters); at += 32 {
		for count := 1; count < 256; count++ {
			counters[at] = byte(count)
			hash, path := Hash(counters), [2]int{at, int(Bucket(byte(count)))}
			if other, ok := paths[hash]; ok && other != path {
				t.Fatalf("%v and %v have one hash", other, path)
			}
			paths[hash] = path
		}
		counters[at] = 0
	}
	if want := 1 + 8*len(counters)/32; len(paths) != want {
		t.Errorf("%d hashes, want %d", len(paths), want)
	}
}

func TestTraceRoundTrip(t *testing.T) {
	r := rng.New(2)
	for range 300 {
		size := 1 + r.Intn(1<<r.Intn(17))
		exact, counters := make([]uint32, size), make([]byte, size)
		want, capped := map[analysis.BlockID]uint32{}, map[analysis.BlockID]uint32{}
		for range r.Intn(40) {
			i, n := analysis.BlockID(r.Intn(size)), max(1, uint32(r.Uint64())>>r.Intn(40))
			exact[i], counters[i], want[i], capped[i] = n, byte(min(n, 255)), n, min(n, 255)
		}
		if trace := ExactTrace(exact); trace.Len() != len(want) || !maps.Equal(maps.Collect(trace.All()), want) {
			t.Fatalf("ExactTrace = %v, want %v", maps.Collect(trace.All()), want)
		}
		if got := maps.Collect(TraceOf(counters).All()); !maps.Equal(got, capped) {
			t.Fatalf("TraceOf = %v, want %v", got, capped)
		}
	}
}

func TestDistanceIsWeightedByExactHits(t *testing.T) {
	trace := ExactTrace([]uint32{0, 1, 999, 7})
	if got := trace.Distance([]float64{5, 10, 20, analysis.NoDistance}); math.Abs(got-19.99) > 1e-9 {
		t.Errorf("distance %v, want 19.99", got)
	}
	if got := trace.Distance(nil); got != analysis.NoDistance {
		t.Errorf("undirected distance %v, want none", got)
	}
}

func TestDonorsWhileTheQueueGrows(t *testing.T) {
	var q Queue
	if data, id := q.Donor(rng.New(1)); data != nil || id != NoParent {
		t.Fatal("an empty queue gave a donor")
	}
	q.Add(&Seed{Data: []byte{0}})
	var readers sync.WaitGroup
	for worker := range uint64(3) {
		readers.Go(func() {
			r := rng.New(worker)
			for range 20000 {
				if data, id := q.Donor(r); data[0] != byte(id) {
					t.Errorf("donor %d holds %v", id, data)
					return
				}
			}
		})
	}
	for i := 1; i < 5000; i++ {
		s := &Seed{Data: []byte{byte(i), 1}}
		q.Add(s)
		q.Replace(s, []byte{byte(i)})
	}
	readers.Wait()
	if q.Len() != 5000 || q.Seeds()[4999].ID != 4999 {
		t.Errorf("%d seeds", q.Len())
	}
}

// sparseMap has clusters of hit blocks, as the functions of a run leave them.
func sparseMap(size int) []byte {
	r, counters := rng.New(3), make([]byte, size)
	for range size / 1500 {
		at := r.Intn(size - 100)
		for range 25 {
			counters[at+r.Intn(100)] = byte(r.Uint64())
		}
	}
	return counters
}

func TestScansDoNotAllocate(t *testing.T) {
	counters, seen := sparseMap(1<<14), NewSeen(1<<14)
	if n := testing.AllocsPerRun(10, func() { seen.Novel(counters); Hash(counters) }); n != 0 {
		t.Errorf("%v allocations per run", n)
	}
}

func BenchmarkHash(b *testing.B) {
	counters := sparseMap(1 << 16)
	for b.Loop() {
		Hash(counters)
	}
}
