package stage

import (
	"sync"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/solve"
)

// learned is what the solving stages of all workers know.
type learned struct {
	memory solve.Memory

	mu     sync.Mutex
	paths  map[engine.Part]pathBytes // it has one once SolveAll has begun on it
	styles map[attempt]mutate.Style
}

func learnedOf(env *engine.Env) *learned {
	return engine.Shared(env, func() *learned {
		return &learned{paths: map[engine.Part]pathBytes{}, styles: map[attempt]mutate.Style{}}
	})
}

// pathBytes holds the bytes that a seed's path depends on, which its children mostly share.
type pathBytes struct {
	length int
	frozen []mutate.Range
}

// attempt is one stage's work on a seed at a frontier block.
type attempt struct {
	stage string
	part  engine.Part
	block analysis.BlockID
}

// claim returns what an attempt has taught. If no worker has made it, and may is set, it
// reports that the caller is to. Old attempts are forgotten, and so made again.
func (l *learned) claim(a attempt, may bool) (style mutate.Style, claimed bool) {
	const most = 4096
	l.mu.Lock()
	defer l.mu.Unlock()
	style, made := l.styles[a]
	if made || !may {
		return style, false
	}
	if len(l.styles) >= most {
		clear(l.styles)
		l.memory.Forget()
	}
	l.styles[a] = style
	return style, true
}

func (l *learned) setStyle(a attempt, style mutate.Style) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.styles[a] = style
}

// claimSeed reports whether the caller is the first to ask for a seed.
func (l *learned) claimSeed(id engine.Part) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, taken := l.paths[id]
	if !taken {
		l.paths[id] = pathBytes{length: -1}
	}
	return !taken
}

func (l *learned) setFrozen(t *engine.Turn, frozen []mutate.Range) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.paths[t.Part()] = pathBytes{len(t.Data), frozen}
}

// frozen returns the bytes that a seed's path is known to depend on, or its parent's.
func (l *learned) frozen(t *engine.Turn) []mutate.Range {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range []engine.Part{t.Part(), {Seed: t.Seed.Parent, Layer: t.Part().Layer}} {
		if known, ok := l.paths[id]; ok && known.length == len(t.Data) {
			return known.frozen
		}
	}
	return nil
}
