package cluster

import (
	"context"
	"encoding/hex"
	"maps"
	"slices"
)

// A key is a hash that tells one effect from others.
type key [16]byte

func (k key) String() string { return hex.EncodeToString(k[:]) }

// An effect is something that an attempt released before it had completed, and so cannot be taken back.
type effect struct {
	_    struct{} `cbor:",toarray"`
	Role string
	Kind string // of a unit
	Key  key    // a hash of the content, or the id of a unit that was asked
	Blob string // the id of the object that was made, or of an update's upload
}

const (
	putRole     = "p"
	askedRole   = "a"
	createdRole = "c"
	updatedRole = "u"
)

// An effectGroup is the effects that a message would name together.
type effectGroup struct{ role, kind string }

// An effectSet is what earlier attempts at a unit released, and the present one has yet to repeat.
// The zero value is empty.
type effectSet struct {
	counts  map[effectGroup]map[key]int // no group is empty
	blobs   map[key][]string            // in the order of their release
	format1 bool                        // some are units of format 1
}

func (set *effectSet) add(effects ...effect) {
	for _, e := range effects {
		if set.counts == nil {
			set.counts, set.blobs = map[effectGroup]map[key]int{}, map[key][]string{}
		}
		group := effectGroup{e.Role, e.Kind}
		if set.counts[group] == nil {
			set.counts[group] = map[key]int{}
		}
		if set.counts[group][e.Key]++; e.Blob != "" {
			set.blobs[e.Key] = append(set.blobs[e.Key], e.Blob)
		}
	}
}

// repeat removes the effect that e repeats, if there is one, and returns its blob.
func (set *effectSet) repeat(e effect) (blob string, found bool) {
	group := effectGroup{e.Role, e.Kind}
	counts := set.counts[group]
	if counts[e.Key] == 0 {
		return "", false
	}
	if counts[e.Key]--; counts[e.Key] == 0 {
		delete(counts, e.Key)
	}
	if len(counts) == 0 {
		delete(set.counts, group)
	}
	if blobs := set.blobs[e.Key]; len(blobs) > 0 {
		blob, set.blobs[e.Key] = blobs[0], blobs[1:]
	}
	return blob, true
}

// has reports whether an effect with one of these roles is left.
func (set *effectSet) has(roles ...string) bool {
	for group := range set.counts {
		if slices.Contains(roles, group.role) {
			return true
		}
	}
	return false
}

// snapshot returns a copy of the counts.
func (set *effectSet) snapshot() map[effectGroup]map[key]int {
	counts := maps.Clone(set.counts)
	for group := range counts {
		counts[group] = maps.Clone(counts[group])
	}
	return counts
}

// A history is what a chain holds.
type history struct {
	closed   map[int]bool     // the owner's units that are done or handed back, by index
	released map[int][]effect // by those that are not, in order
}

// stepsBack visits an owner's steps that follow a sequence, the latest first. Each names the one before it,
// which spares the server a search.
func (l *runLog) stepsBack(ctx context.Context, owner string, after uint64, visit func(*record) error) error {
	r, err := l.last(ctx, stepSubject("*", owner))
	for err == nil && r != nil && r.sequence > after {
		if err = visit(r); err != nil || r.previous <= after {
			break
		}
		r, err = l.at(ctx, r.previous)
	}
	return err
}

// catchUp tells learn of each step that this holder did not know, the latest first, and finishes the work of that one.
func (c *chain) catchUp(ctx context.Context, learn func(step)) error {
	known := c.last.Load()
	return c.s.stepsBack(ctx, c.owner, known, func(r *record) error {
		st, err := c.s.stepOf(ctx, r)
		if err == nil && c.last.CompareAndSwap(known, r.sequence) {
			err = c.carryOut(ctx, st)
		}
		learn(st)
		return err
	})
}

// takeOver reads the chain of an owner with so many units. Unless they are all closed, it adds a step that
// fences off the earlier holders.
func (c *chain) takeOver(ctx context.Context, units int) (h history, err error) {
	h = history{map[int]bool{}, map[int][]effect{}}
	for fenced := false; !fenced && err == nil; {
		var releases []step
		err = c.catchUp(ctx, func(st step) {
			for _, index := range st.Closed {
				h.closed[index] = true
			}
			releases = append(releases, step{Releaser: st.Releaser, Released: st.Released})
		})
		for _, st := range slices.Backward(releases) {
			h.released[st.Releaser] = append(h.released[st.Releaser], st.Released...)
		}
		if err != nil || len(h.closed) == units {
			break
		}
		fenced, err = c.tryAdd(ctx, record{}, step{}, nil)
	}
	return h, err
}

// askedBy returns the ids of the units that any attempt at a unit has asked.
func (l *runLog) askedBy(ctx context.Context, owner string) (ids []string, err error) {
	note := func(r *record) {
		if r.status == statusAsked {
			ids = append(ids, r.parcel)
		}
	}
	err = l.stepsBack(ctx, owner, 0, func(r *record) error {
		if note(r); r.parts == 0 {
			return nil
		}
		st, err := l.stepOf(ctx, r)
		for _, out := range st.Outbox {
			note(l.parse(out.Subject, 0, out.Header, nil))
		}
		return err
	})
	if err == nil {
		err = l.format1Children(ctx, owner, func(r *record) error { note(r); return nil })
	}
	return ids, err
}
