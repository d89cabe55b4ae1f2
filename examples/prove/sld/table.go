package sld

import (
	"hash/maphash"
	"sync"
)

// A branch is what remains to be shown for one answer to a call. One with no goals is that answer.
type branch struct {
	table *table // of the call
	code  code
}

// A table brings the answers to one call together with the branches that wait for them.
//
// Whoever adds to one list takes the other under the same lock, so each pair meets exactly once, whichever comes
// first. The lists only grow, so what was taken may be read without the lock.
type table struct {
	mu      sync.Mutex
	answers []code
	waiting []branch
}

func (t *table) addAnswer(answer code) (waiting []branch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answers = append(t.answers, answer)
	return t.waiting
}

func (t *table) addWaiting(b branch) (answers []code) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = append(t.waiting, b)
	return t.answers
}

// A store is the tables of a search and all that is in them, in shards so that workers seldom meet.
type store struct {
	seed   maphash.Seed
	shards [256]shard
}

type shard struct {
	mu     sync.Mutex
	tables map[code]*table
	seen   map[branch]struct{}
}

func (s *store) lock(c code) *shard {
	sh := &s.shards[maphash.String(s.seed, string(c))%uint64(len(s.shards))]
	sh.mu.Lock()
	if sh.tables == nil {
		sh.tables, sh.seen = map[code]*table{}, map[branch]struct{}{}
	}
	return sh
}

// table returns the table of a call, and reports whether it had to be made.
func (s *store) table(call code) (t *table, made bool) {
	sh := s.lock(call)
	defer sh.mu.Unlock()
	if t = sh.tables[call]; t != nil {
		return t, false
	}
	t = &table{}
	sh.tables[call] = t
	return t, true
}

// remember reports whether b is new.
func (s *store) remember(b branch) bool {
	sh := s.lock(b.code)
	defer sh.mu.Unlock()
	before := len(sh.seen)
	sh.seen[b] = struct{}{}
	return len(sh.seen) > before
}
