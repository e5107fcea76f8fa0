package cluster

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Format is the version of the messages.
const Format = 1

// Kind says what a message tells.
type Kind string

// The kinds that Next returns.
const (
	Input Kind = "input" // Data went into the sender's queue
	Bug   Kind = "bug"   // Data crashes the program; Name is the bug's id and Detail describes it
	Goal  Kind = "goal"  // Data got to the goal Name; Detail is "reached" or "crashed"
	Stop  Kind = "stop"  // the sender met its --until; Detail says how
)

const (
	hello Kind = "hello" // the sender has joined, with this build
	split Kind = "split" // stands for a message that is too large for the server
)

// Message is what one node tells the others. All of it is the sender's claim,
// and its texts may hold any character.
type Message struct {
	Kind   Kind   `json:"kind"`
	Node   string `json:"node"`
	Build  string `json:"build"`
	Name   string `json:"name,omitempty"`
	Detail string `json:"detail,omitempty"`
	Data   []byte `json:"-"`
}

// header is the first line of a stored message. Data follows it as it is.
type header struct {
	Format int `json:"format"`
	Message
	Size     int    `json:"size"`                // of Data; for a split message, of the whole that it stands for
	Hash     string `json:"sha256"`              // of the same bytes
	PartSize int    `json:"part_size,omitempty"` // for a split message
}

const (
	maxText   = 1 << 10  // for each text of a message
	maxHeader = 32 << 10 // four texts, if JSON spends six bytes on every byte
	// minPartSize bounds the number of requests that one message can cause.
	minPartSize = 256
)

var errNewerFormat = errors.New("it comes from a newer fgo")

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// key is the same for messages that tell the same thing. Half of a SHA-256 is
// ample, and the server keeps each key in memory.
type key [16]byte

func (k key) String() string { return hex.EncodeToString(k[:]) }

func (m Message) key() key {
	about := []string{string(m.Kind)}
	if m.Kind != Input {
		about = append(about, m.Build, m.Name, m.Detail)
	}
	if m.Kind == hello {
		about = append(about, m.Node)
	}
	h := sha256.New()
	h.Write(fmt.Appendf(nil, "%q\n", about))
	h.Write(m.Data)
	return key(h.Sum(nil))
}

// shortened returns m with texts that survive encoding unchanged.
func (m Message) shortened() Message {
	for _, text := range []*string{&m.Node, &m.Build, &m.Name, &m.Detail} {
		*text = strings.ToValidUTF8((*text)[:min(len(*text), maxText)], "?")
	}
	return m
}

func encode(m Message) []byte {
	return append(header{Format: Format, Message: m, Size: len(m.Data), Hash: digest(m.Data)}.line(), m.Data...)
}

func (h header) line() []byte {
	line, _ := json.Marshal(h) // strings and integers cannot fail
	return append(line, '\n')
}

// decode checks a stored message's form, size and hash. Data shares stored's memory.
func decode(stored []byte) (header, error) {
	end := bytes.IndexByte(stored[:min(len(stored), maxHeader)], '\n')
	if end < 0 {
		return header{}, errors.New("it has no header")
	}
	var version struct{ Format int }
	if json.Unmarshal(stored[:end], &version) == nil && version.Format > Format {
		return header{}, fmt.Errorf("%w, with message format %d where this one reads %d", errNewerFormat, version.Format, Format)
	}
	var h header
	if json.Unmarshal(stored[:end], &h) != nil || h.Format < 1 {
		return header{}, errors.New("its header is damaged")
	}
	h.Data = stored[end+1:]
	h.Message = h.shortened()
	switch h.Kind {
	case split:
		if hash, err := hex.DecodeString(h.Hash); err != nil || len(hash) != sha256.Size || h.Size <= 0 || h.PartSize < minPartSize {
			return header{}, errors.New("its list of parts is damaged")
		}
	case Input, Bug, Goal, Stop, hello:
		if h.Size != len(h.Data) || h.Hash != digest(h.Data) {
			return header{}, errors.New("its contents do not match their size and hash")
		}
	default:
		return header{}, errors.New("its kind is unknown")
	}
	return h, nil
}
