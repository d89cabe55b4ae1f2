package journal

import (
	"cmp"
	"sync"
	"time"
)

// soonDelay is the longest that the values of [Journal.PutSoon] wait for their write to begin.
const soonDelay = 100 * time.Millisecond

// A delayedWrite is the state of the write that PutSoon has arranged.
type delayedWrite struct {
	mu      sync.Mutex
	timer   *time.Timer // nil unless a write is arranged
	err     error       // of the first such write that failed
	running sync.WaitGroup
}

// PutSoon is like [Journal.PutLater], but the values are written within a tenth of a second. It is for records that
// cost less to make again than to sync one by one. If that write fails, a later PutSoon and Close say so.
func (j *Journal) PutSoon(values map[string]any) error {
	err, d := j.PutLater(values), &j.delayed
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer == nil && j.wal != nil {
		d.running.Add(1)
		d.timer = time.AfterFunc(soonDelay, j.writeDelayed)
	}
	return cmp.Or(err, d.err)
}

func (j *Journal) writeDelayed() {
	d := &j.delayed
	defer d.running.Done()
	d.mu.Lock()
	d.timer = nil
	d.mu.Unlock()
	err := j.Put(nil)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = cmp.Or(d.err, err)
}

// stop cancels the write that is arranged, waits for any that has begun, and returns the first error.
func (d *delayedWrite) stop() error {
	d.mu.Lock()
	if d.timer != nil && d.timer.Stop() {
		d.timer = nil
		d.running.Done()
	}
	d.mu.Unlock()
	d.running.Wait()
	return d.err
}
