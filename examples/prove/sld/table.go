package sld

import (
	"hash/maphash"
	"sync"
)

// A branch is the goals that remain to be solved for one answer to a call. A branch with no goals is an answer.
type branch struct {
	table *table // the call's table
	code  code
}

// A table holds the answers to one call, and the branches that wait for those answers.
//
// A worker that adds to one list reads the other list under the same lock. So each answer is combined with each
// branch exactly once, whichever arrives first. The lists only grow, so a worker may keep reading its snapshot
// without the lock.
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

// A store holds the tables of a search, and the set of the branches seen so far. It is sharded so that workers
// seldom contend.
type store struct {
	seed   maphash.Seed
	shards [256]shard
}

type shard struct {
	mu     sync.Mutex
	tables map[code]*table
	seen   map[branch]struct{}
}

// lock locks and returns the shard for c.
func (s *store) lock(c code) *shard {
	sh := &s.shards[maphash.String(s.seed, string(c))%uint64(len(s.shards))]
	sh.mu.Lock()
	if sh.tables == nil {
		sh.tables, sh.seen = map[code]*table{}, map[branch]struct{}{}
	}
	return sh
}

// table returns the table of a call, and reports whether it created that table.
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

// remember records b, and reports whether b is new.
func (s *store) remember(b branch) bool {
	sh := s.lock(b.code)
	defer sh.mu.Unlock()
	before := len(sh.seen)
	sh.seen[b] = struct{}{}
	return len(sh.seen) > before
}
