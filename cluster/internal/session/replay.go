package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarai/tarai/cluster/internal/runlog"
)

// A replay compares a retry with the earlier attempts at its unit. The retry must repeat the effects that they
// flushed, in any order. The zero value expects nothing.
//
// It is filled in before the handler starts, and is guarded by childBuffer.mu from then on.
type replay struct {
	expected map[effectGroup]map[runlog.Key]int // the effects that have yet to be repeated; no group is empty
	blobIDs  map[runlog.Key][]string            // the Blob fields of those effects, in the order of flushing
	format1  bool                               // some of the effects are units in format 1

	newAskKinds map[string]bool // the kinds of which the retry has asked a unit that no earlier attempt asked
	newAsks     []runlog.Key    // those units; recorded only for the seed
}

// An effectGroup is the effects that an error message counts together.
type effectGroup struct{ action, kind string }

func (r *replay) expect(effects []runlog.Effect) {
	for _, e := range effects {
		if r.expected == nil {
			r.expected, r.blobIDs = map[effectGroup]map[runlog.Key]int{}, map[runlog.Key][]string{}
		}
		group := effectGroup{e.Action, e.Kind}
		if r.expected[group] == nil {
			r.expected[group] = map[runlog.Key]int{}
		}
		r.expected[group][e.Key]++
		if e.Blob != "" {
			r.blobIDs[e.Key] = append(r.blobIDs[e.Key], e.Blob)
		}
	}
}

// match removes the expected effect that e repeats, if there is one, and returns its Blob.
func (r *replay) match(e runlog.Effect) (blobID string, found bool) {
	group := effectGroup{e.Action, e.Kind}
	counts := r.expected[group]
	if counts[e.Key] == 0 {
		return "", false
	}
	if counts[e.Key]--; counts[e.Key] == 0 {
		delete(counts, e.Key)
	}
	if len(counts) == 0 {
		delete(r.expected, group)
	}
	if ids := r.blobIDs[e.Key]; len(ids) > 0 {
		blobID, r.blobIDs[e.Key] = ids[0], ids[1:]
	}
	return blobID, true
}

// expects reports whether an effect with one of these actions has yet to be repeated.
func (r *replay) expects(actions ...string) bool {
	for group := range r.expected {
		if slices.Contains(actions, group.action) {
			return true
		}
	}
	return false
}

func (r *replay) recordNewAsk(c child, bySeed bool) {
	if r.newAskKinds == nil {
		r.newAskKinds = map[string]bool{}
	}
	r.newAskKinds[c.Kind] = true
	if bySeed {
		r.newAsks = append(r.newAsks, c.key)
	}
}

// unrepeated returns copies of the replay's expected and newAskKinds.
func (b *childBuffer) unrepeated() (expected map[effectGroup]map[runlog.Key]int, newAskKinds map[string]bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	expected = maps.Clone(b.replay.expected)
	for group := range expected {
		expected[group] = maps.Clone(expected[group])
	}
	return expected, maps.Clone(b.replay.newAskKinds)
}

// checkReplay is called when the handler of a retry has returned. It describes what earlier attempts flushed
// and this attempt has not repeated, or returns "" if they agree. The description calls this attempt who.
//
// Which units a handler asks may depend on how soon other answers arrive, so a retry may ask fewer units, and
// checkReplay aborts the ones that it omitted. But if the retry has asked a new unit of the same kind, that may
// be the same work a second time, and counts as a divergence.
func (a *attempt) checkReplay(ctx context.Context, who string) (divergence string, err error) {
	log := a.session.log
	unrepeated, newAskKinds := a.children.unrepeated()
	var differences []string
	var omittedAsks []runlog.Key
	for group, counts := range unrepeated {
		n := 0
		for k, count := range counts {
			if group.action != runlog.ActionAsk {
				n += count
			} else if aborted, err := log.Last(ctx, runlog.AbortSubject(k.String())); err != nil {
				return "", err
			} else if aborted == nil {
				n, omittedAsks = n+1, append(omittedAsks, k)
			}
		}
		switch {
		case n == 0:
		case group.action == runlog.ActionPut:
			differences = append(differences, fmt.Sprintf("%d units that %s does not put, of the kind %q", n, who, group.kind))
		case group.action == runlog.ActionAsk && newAskKinds[group.kind]:
			differences = append(differences, fmt.Sprintf("%d units that %s does not ask, of the kind %q", n, who, group.kind))
		case group.action == runlog.ActionUpdateBlob:
			differences = append(differences, fmt.Sprintf("%d updates of blobs that %s does not make", n, who))
		}
	}
	if len(differences) > 0 {
		slices.Sort(differences)
		return strings.Join(differences, ", and "), nil
	}
	for _, k := range omittedAsks {
		if err := log.Abort(ctx, k.String(), false); err != nil {
			return "", err
		}
	}
	return "", nil
}

func errRetryDiverged(kind, divergence string) error {
	return fmt.Errorf("cluster: a unit of the kind %q lost its worker after it had flushed %s: "+
		"what a handler does before it waits or pauses must be the same each time, with no clock or random numbers in it",
		kind, divergence)
}

// checkSeedReplay rejects a resumed seed that has not repeated the earlier seeds. The run is then kept, so that
// the right seed can still resume it.
func (a *attempt) checkSeedReplay(ctx context.Context) error {
	life := a.session.life
	divergence, err := a.checkReplay(ctx, "this seed")
	if err != nil || divergence == "" {
		return err
	}
	life.keepRun.Store(true)
	_, _ = a.children.close()
	// Abort the units that only this seed asked, so that the right seed does not have to repeat them.
	for _, k := range a.children.replay.newAsks {
		if _, err := life.log.AppendOnce(ctx, runlog.Record{Subject: runlog.AbortSubject(k.String())}); err != nil {
			return err
		}
	}
	return fmt.Errorf("cluster: the unfinished run %q was begun with %s: give it the same input, or use another name", life.log.Name, divergence)
}
