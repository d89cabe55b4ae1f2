package executor

import (
	"sync"
	"time"
)

// Checking a tree takes a system call or two for each of its files. If each of many jobs checked a large input folder
// for itself, that would cost far more than the jobs. But a check serves everyone who asked before it began.

// sharedChecks batches the checks of one KnownFile.
type sharedChecks struct {
	mu   sync.Mutex
	next *sharedCheck // the one that callers join, or nil

	running   sync.Mutex // held during a check
	notBefore time.Time  // guarded by running
}

type sharedCheck struct {
	callers   int // guarded by sharedChecks.mu
	once      sync.Once
	unchanged bool
}

// UnchangedForAll is like [KnownFile.Unchanged], but concurrent callers share one check. While there are several, the
// checks take at most a fifth of the time. The caller that makes a check does so by calling run with it, and a check
// that run omits counts as failed.
func (f *KnownFile) UnchangedForAll(run func(check func())) bool {
	s := &f.checks
	s.mu.Lock()
	if s.next == nil {
		s.next = new(sharedCheck)
	}
	c := s.next
	c.callers++
	s.mu.Unlock()
	c.once.Do(func() {
		s.running.Lock()
		defer s.running.Unlock()
		time.Sleep(time.Until(s.notBefore))
		s.mu.Lock()
		s.next = nil
		s.mu.Unlock()
		var took time.Duration
		run(func() {
			began := time.Now()
			c.unchanged = f.Unchanged()
			took = time.Since(began)
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		if c.callers > 1 || s.next != nil {
			const longestRest = 2 * time.Second // it cannot be interrupted
			s.notBefore = time.Now().Add(min(4*took, longestRest))
		}
	})
	return c.unchanged
}
