package outdir

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestNames(t *testing.T) {
	const at = 1500 * time.Millisecond
	for name, e := range map[string]Entry{
		"id:000000,time:0,execs:0,orig:größe.png": {Origin: Origin{Seed: "größe.png"}},
		"id:000007,src:000001+000002,time:1500,execs:9,op:splice,rep:4,+cov": {ID: 7,
			Origin: Origin{Sources: []int{1, 2}, Time: at, Execs: 9, Op: "splice", Detail: "rep:4", NewEdge: true}},
		"id:000001,sig:06,src:000003,time:1500,execs:9,op:arith16,pos:2,val:be:+7": {ID: 1, Signal: 6,
			Origin: Origin{Sources: []int{3}, Time: at, Execs: 9, Op: "arith16", Detail: "pos:2,val:be:+7"}},
		"id:1234567,sync:main,src:000003,time:0,execs:0,+cov": {ID: 1234567, Origin: Origin{Peer: "main", Sources: []int{3}, NewEdge: true}},
		"id:000000,time:1500,execs:0,goal:parse.c:120":        {Goal: "parse.c:120", Origin: Origin{Time: at}},
	} {
		if got, ok := parseName(name); e.name() != name || !ok || !reflect.DeepEqual(got, e) {
			t.Errorf("%s: written as %s, read as %+v", name, e.name(), got)
		}
	}
	if e, _ := parseName("id:000002,1500,sig:11,src:000001,op:havoc,rep:2"); e.Origin.Time != at || e.Signal != 11 {
		t.Errorf("AFLGo's name is read as %+v", e)
	}
	for _, name := range []string{"README.txt", "id:", "id:-1", "id:1x", "id:99999999999"} {
		if _, ok := parseName(name); ok {
			t.Errorf("%s is read as an entry", name)
		}
	}
}

func FuzzName(f *testing.F) {
	long := strings.Repeat("é", 300)
	f.Add("", long, long, long, uint64(1<<63-1))
	f.Add(long, long, "", "", uint64(1<<63-1))
	f.Add("../$(x) `y`'\"\n\x1b[0m\xff,+cov", "a/b", "", "", uint64(0))
	f.Add("id:000001,time:5,src:1+2,op:x,y", "", "", "", uint64(0))
	f.Fuzz(func(t *testing.T, seed, peer, op, detail string, execs uint64) {
		parseName(seed)
		parseStats(seed)
		e := Entry{ID: 1 << 30, Signal: 64, Origin: Origin{
			Seed: seed, Peer: peer, Sources: []int{1 << 30, 1 << 30, 3}, Time: 1 << 59, Execs: execs >> 1, Op: op, Detail: detail, NewEdge: true,
		}}
		name := e.name()
		if len(name) > 255 || strings.ContainsAny(name, "/\x00\n\x1b $`'\"*;&|<>()\\") {
			t.Errorf("%q is unsafe", name)
		}
		if got, ok := parseName(name); !ok || got.ID != e.ID || got.Origin.Execs != e.Origin.Execs {
			t.Errorf("%q is read as %+v", name, got)
		}
	})
}
