package outdir

import "sync"

// writer saves inputs in the background, in the order in which they were given,
// so that no worker waits for the disk. The zero value is idle.
type writer struct {
	mu      sync.Mutex
	jobs    []func() error
	running bool
	err     error // the first that a job returned
}

// later queues a job. It never waits.
func (w *writer) later(job func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.jobs = append(w.jobs, job); !w.running {
		w.running = true
		go w.drain()
	}
}

func (w *writer) drain() {
	for {
		w.mu.Lock()
		jobs := w.jobs
		w.jobs, w.running = nil, len(jobs) > 0
		w.mu.Unlock()
		if len(jobs) == 0 {
			return
		}
		for _, job := range jobs {
			if err := job(); w.err == nil {
				w.err = err
			}
		}
	}
}

// Flush waits for the inputs that have been added so far to be in their files.
// Once one could not be written, it always returns that error.
func (in *inputs) Flush() error {
	done := make(chan error, 1)
	in.writer.later(func() error {
		done <- in.writer.err
		return nil
	})
	return <-done
}
