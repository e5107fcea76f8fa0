package solve

import "sync"

// A search of a table has both outcomes covered as soon as one entry has matched, so
// the other entries get a few jobs each. The memory of them is bounded.
const (
	lookupJobs = 3
	maxLookups = 1 << 16
)

// Memory holds what earlier jobs have tried, so that later ones turn to something
// else. The solvers of all workers share one. The zero value is empty.
type Memory struct {
	mu       sync.Mutex
	attempts map[siteKey]int  // jobs that spent runs on a site
	lookups  map[lookup]uint8 // jobs that tried an entry of a table
}

// Forget gives everything another chance.
func (m *Memory) Forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.attempts, m.lookups = nil, nil
}

func (m *Memory) attemptsAt(key siteKey) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.attempts[key]
}

func (m *Memory) countAttempt(key siteKey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.attempts == nil {
		m.attempts = map[siteKey]int{}
	}
	m.attempts[key]++
}

func (m *Memory) lookedUp(l lookup) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lookups[l] >= lookupJobs
}

func (m *Memory) countLookup(l lookup) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lookups == nil || len(m.lookups) >= maxLookups {
		m.lookups = map[lookup]uint8{}
	}
	m.lookups[l] = min(m.lookups[l]+1, lookupJobs)
}
