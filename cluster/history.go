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

// A historyReader is told what a chain holds, in order.
type historyReader struct {
	closed   func(index int)
	released func(index int, e effect, format1 bool)
}

// readAfter reads the records of the chain's owner that follow a sequence, finishes the work of the last
// step, and returns the last sequence that it read.
func (c *chain) readAfter(ctx context.Context, after uint64, history historyReader) (uint64, error) {
	var last step
	err := c.s.scan(ctx, ownedBy(c.owner), after, withBodies, func(r *record) (err error) {
		switch after = r.sequence; {
		case r.isFormat1Unit():
			e, err := c.s.format1Effect(ctx, r)
			history.released(0, e, true)
			return err
		case r.token(roleToken) == stepRole:
			last, err = c.s.stepOf(ctx, r)
			for _, index := range last.Closed {
				history.closed(index)
			}
			for _, e := range last.Released {
				history.released(last.Releaser, e, false)
			}
			c.last.Store(r.sequence)
		}
		return err
	})
	if err == nil {
		err = c.carryOut(ctx, last)
	}
	return after, err
}

// takeOver reads the chain, which begins after that sequence. Unless settled then says that there is no
// need, it adds a step that fences off the earlier holders.
func (c *chain) takeOver(ctx context.Context, after uint64, history historyReader, settled func() bool) (err error) {
	for fenced := false; !fenced && err == nil; {
		if after, err = c.readAfter(ctx, after, history); err != nil || settled() {
			break
		}
		fenced, err = c.tryAdd(ctx, record{}, step{}, nil)
	}
	return err
}
