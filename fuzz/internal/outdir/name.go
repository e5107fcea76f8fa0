package outdir

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Origin says where an input came from. It is stored in the entry's name.
type Origin struct {
	Seed    string        // the seed's file name, for a seed
	Peer    string        // the instance or node that sent it, for an import
	Sources []int         // the one or two queue entries it was made from; the peer's id for an import
	Time    time.Duration // the campaign's time; kept to the millisecond
	Execs   uint64        // the campaign's runs so far
	Op      string        // the stage or mutator, such as havoc
	Detail  string        // comma-separated fields, such as rep:4 or pos:3,val:+1
	NewEdge bool          // it took a new edge, not just an old one more often
}

// Entry is a numbered input.
type Entry struct {
	ID     int
	Path   string // relative to the instance
	Origin Origin
	Signal int    // for a crash
	Goal   string // for an entry of reached/; changed if it cannot be part of a file name
	Data   []byte // filled by Resume
}

// These limits keep any name within NAME_MAX, 255 bytes.
const (
	maxWord = 32
	maxText = 100
)

// name returns the entry's file name in AFL++'s form.
func (e Entry) name() string {
	o := e.Origin
	b := fmt.Appendf(nil, "id:%06d", e.ID)
	if e.Signal != 0 {
		b = fmt.Appendf(b, ",sig:%02d", e.Signal)
	}
	if o.Peer != "" {
		b = append(b, ",sync:"+word(o.Peer)...)
	}
	for i, source := range o.Sources[:min(len(o.Sources), 2)] {
		b = fmt.Appendf(b, "%s%06d", [...]string{",src:", "+"}[i], max(source, 0))
	}
	b = fmt.Appendf(b, ",time:%d,execs:%d", max(o.Time.Milliseconds(), 0), o.Execs)
	switch {
	case e.Goal != "":
		return string(b) + ",goal:" + safe(e.Goal)
	case o.Seed != "":
		return string(b) + ",orig:" + safe(o.Seed)
	case o.Op != "":
		b = append(b, ",op:"+word(o.Op)...)
		if o.Detail != "" {
			b = append(b, ","+clean(o.Detail, maxWord, ":+,")...)
		}
	}
	if o.NewEdge {
		b = append(b, ",+cov"...)
	}
	return string(b)
}

// parseName reads a name that fgo, AFL, AFLGo or AFL++ gave to an entry.
func parseName(name string) (e Entry, ok bool) {
	rest, ok := strings.CutPrefix(name, "id:")
	if !ok {
		return Entry{}, false
	}
	field, rest, _ := strings.Cut(rest, ",")
	if e.ID, ok = number(field); !ok {
		return Entry{}, false
	}
	o := &e.Origin
	for rest != "" {
		if seed, found := strings.CutPrefix(rest, "orig:"); found {
			o.Seed = seed
			break
		}
		if goal, found := strings.CutPrefix(rest, "goal:"); found {
			e.Goal = goal
			break
		}
		field, rest, _ = strings.Cut(rest, ",")
		e.parseField(field)
	}
	return e, true
}

func (e *Entry) parseField(field string) {
	o := &e.Origin
	key, value, keyed := strings.Cut(field, ":")
	switch {
	case field == "+cov":
		o.NewEdge = true
	case o.Op != "":
		o.Detail = strings.TrimPrefix(o.Detail+","+field, ",")
	case !keyed: // AFLGo's time has no key
		o.Time = milliseconds(field)
	case key == "time":
		o.Time = milliseconds(value)
	case key == "execs":
		if execs, err := strconv.ParseUint(value, 10, 63); err == nil {
			o.Execs = execs
		}
	case key == "sig":
		e.Signal, _ = number(value)
	case key == "sync":
		o.Peer = value
	case key == "op":
		o.Op = value
	case key == "src":
		for text := range strings.SplitSeq(value, "+") {
			if id, ok := number(text); ok {
				o.Sources = append(o.Sources, id)
			}
		}
	}
}

func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, false
	}
	return int(n), true
}

func milliseconds(text string) time.Duration {
	n, err := strconv.ParseUint(text, 10, 40) // 34 years
	if err != nil {
		return 0
	}
	return time.Duration(n) * time.Millisecond
}

// safe makes a user's text fit to be part of a file name that is shown in a
// terminal or pasted into a shell.
func safe(text string) string { return clean(text, maxText, ":+=@") }

func word(text string) string { return clean(text, maxWord, "") }

// clean keeps letters, digits, "._-" and the extra characters, puts _ for each
// other one, and cuts the text to limit bytes.
func clean(text string, limit int, extra string) string {
	var b []byte
	for _, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r) && !strings.ContainsRune(extra, r) {
			r = '_'
		}
		if len(b)+utf8.RuneLen(r) > limit {
			break
		}
		b = utf8.AppendRune(b, r)
	}
	return string(b)
}
