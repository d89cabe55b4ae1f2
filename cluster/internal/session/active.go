package session

import (
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
)

// activeAttempts is the set of attempts whose handlers have started in this process and have not returned.
type activeAttempts struct {
	log           *runlog.Log
	commits       *committer
	processID     string
	workerNumbers []int

	mu       sync.Mutex
	attempts map[*attempt]struct{}
	awaited  map[*askedUnit]struct{} // the units whose answers something is waiting for
}

func newActiveAttempts(log *runlog.Log, commits *committer, workerNumbers []int) *activeAttempts {
	return &activeAttempts{
		log: log, commits: commits, processID: rand.Text(), workerNumbers: workerNumbers,
		attempts: map[*attempt]struct{}{}, awaited: map[*askedUnit]struct{}{},
	}
}

func (s *activeAttempts) add(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts[a] = struct{}{}
}

func (s *activeAttempts) remove(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.attempts, a)
}

func (s *activeAttempts) all() []*attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.attempts))
}

func (s *activeAttempts) setAwaited(u *askedUnit, awaited bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if awaited {
		s.awaited[u] = struct{}{}
	} else {
		delete(s.awaited, u)
	}
}

// snapshot returns this process's heartbeat.
func (s *activeAttempts) snapshot() heartbeat {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := heartbeat{Process: s.processID, Numbers: s.workerNumbers, Counts: map[string]remote.Counts{}}
	begun, finished := s.commits.counts()
	idle := begun == finished
	for a := range s.attempts {
		waiting := a.isWaiting()
		idle = idle && waiting && a.children.isEmpty()
		if a.kind < 0 {
			continue
		}
		counts := h.Counts[a.delivery.record.Kind]
		if waiting {
			counts.Waiting++
		} else {
			counts.Running++
		}
		h.Counts[a.delivery.record.Kind] = counts
	}
	if idle {
		h.Waits = map[string][]string{}
		for u := range s.awaited {
			if _, active := s.attempts[u.parent]; active {
				waiter := u.parent.steps.Owner() + "/" + strconv.Itoa(u.parent.index)
				h.Waits[waiter] = append(h.Waits[waiter], u.id)
			}
		}
	}
	h.Latest = s.log.LastWritten()
	return h
}
