package cluster

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// Every later release must read these messages and give them the same keys.
var format1 = map[string]Message{
	"f9e1790829fe634cd2deed5858344ffd": {Kind: Input, Data: []byte("GIF89a\n\x00\xff")},
	"77b48c84f2d8528ff3a4a5301b9b7179": {Kind: Bug, Name: "9f8e7d6c", Detail: "heap-buffer-overflow in parse at parse.c:120", Data: []byte("boom")},
	"77d01dc684fb5c5111044c3aa7132523": {Kind: Goal, Name: "parse.c:120", Detail: "crashed", Data: []byte("boom")},
	"e21af899582ed438e4bbc323dd5d4cb1": {Kind: Stop, Name: "NONCE", Detail: "a goal crashed", Data: []byte{}},
}

func fixture(t testing.TB, kind Kind) []byte {
	return must[[]byte](t)(os.ReadFile(filepath.Join("testdata", "format1", string(kind))))
}

func TestFormat1(t *testing.T) {
	for wantKey, want := range format1 {
		want.Node, want.Build = "host-1a2b3c", "0123456789abcdef"
		got := must[header](t)(decode(fixture(t, want.Kind))).Message
		if !reflect.DeepEqual(got, want) || got.key().String() != wantKey {
			t.Errorf("got %+v with key %v", got, got.key())
		}
	}
}

func TestLongTextsFitTheHeader(t *testing.T) {
	long := strings.Repeat("\x01", 5000)
	m := Message{Kind: Bug, Node: long, Build: long, Name: long, Detail: "\xff" + strings.Repeat("é", 5000)}.shortened()
	if got := must[header](t)(decode(encode(m))); got.key() != m.key() {
		t.Error("the key changed on the way")
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range format1 {
		f.Add(fixture(f, m.Kind))
	}
	f.Add(header{Format: 1, Message: Message{Kind: split}, Size: 1000, Hash: digest(nil), PartSize: 500}.line())
	f.Fuzz(func(t *testing.T, stored []byte) {
		h, err := decode(stored)
		if err != nil {
			return
		}
		if h.Kind == split {
			if subject := (address{campaign: "c"}).partSubject(h, 0); strings.Count(subject, ".") != 3 || strings.ContainsAny(subject, " *>") {
				t.Errorf("subject %q", subject)
			}
		} else if again, err := decode(encode(h.Message)); err != nil || again.key() != h.key() || !bytes.Equal(again.Data, h.Data) {
			t.Errorf("%+v came back as %+v: %v", h, again, err)
		}
	})
}
