package dispatch

import "context"

// orphans holds the running attempts of earlier submitters that have been neither claimed nor aborted. It is guarded
// by Dispatcher.mu.
type orphans struct {
	byName  map[name]*Attempt
	claimed map[name]bool   // an attempt that is reported after a claim of its name comes too late
	everHad map[string]bool // the keys of all the orphans so far
}

// A name is a Spec.Key or a Spec.Job, with the other field empty.
type name struct{ key, job string }

func newOrphans() orphans {
	return orphans{byName: map[name]*Attempt{}, claimed: map[name]bool{}, everHad: map[string]bool{}}
}

func (s Spec) names() (names []name) {
	if s.Key != "" {
		names = append(names, name{key: s.Key})
	}
	if s.Job != "" {
		names = append(names, name{job: s.Job})
	}
	return names
}

func (o orphans) remove(a *Attempt) {
	for _, n := range a.spec.names() {
		if o.byName[n] == a {
			delete(o.byName, n)
		}
	}
}

// adopt decides what becomes of a running attempt that the submitter did not know. It stays as an orphan if a
// job may yet claim it, and is otherwise aborted. Of two attempts with one name, the later stays.
func (d *Dispatcher) adopt(a *Attempt) {
	names := a.spec.names()
	claimable := a.ID.Term != d.term && a.spec.Key != ""
	for _, n := range names {
		rival := d.orphans.byName[n]
		claimable = claimable && !d.orphans.claimed[n] && (rival == nil || rival.ID.Before(a.ID))
	}
	if !claimable {
		a.aborted = true // the answer to the status drops it
		return
	}
	for _, n := range names {
		if rival := d.orphans.byName[n]; rival != nil {
			rival.abortLocked()
		}
		d.orphans.byName[n] = a
	}
	d.orphans.everHad[a.spec.Key] = true
}

// Claim returns the attempt that an earlier submitter started under spec.Key, or nil if none is running. The caller
// must call its Wait or Abort. Claim aborts any other attempt at spec.Job, which is out of date, and waits until that
// has ended or its worker is lost.
//
// Claim first waits until each worker of the earlier submitters has reported, or has been silent for a lease. So if
// it returns nil, any such attempt on a live worker has finished.
func (d *Dispatcher) Claim(ctx context.Context, spec Spec) (*Attempt, error) {
	if spec.Key != "" {
		select {
		case <-d.allHeard:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	claimed, outdated := d.claimNow(spec)
	if outdated != nil {
		select {
		case <-outdated.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx) // Close aborts the claimed attempt
		}
	}
	return claimed, nil
}

// claimNow takes the orphan under spec.Key, and aborts any other at spec.Job. Either result may be nil.
func (d *Dispatcher) claimNow(spec Spec) (claimed, outdated *Attempt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, n := range spec.names() {
		d.orphans.claimed[n] = true
	}
	if claimed = d.orphans.byName[name{key: spec.Key}]; claimed != nil {
		claimed.wanted = true
		d.orphans.remove(claimed)
	}
	if outdated = d.orphans.byName[name{job: spec.Job}]; outdated != nil {
		outdated.abortLocked()
	}
	return claimed, outdated
}

// HadOrphan reports whether an earlier submitter's attempt under a key has run in this submitter's time.
func (d *Dispatcher) HadOrphan(key string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.orphans.everHad[key]
}

// HasOrphans reports whether an earlier submitter's attempt is running that no job has claimed.
func (d *Dispatcher) HasOrphans() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.orphans.byName) > 0
}

// AbortOrphans aborts the attempts of earlier submitters that no job has claimed.
func (d *Dispatcher) AbortOrphans() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, a := range d.orphans.byName {
		a.abortLocked()
	}
}
