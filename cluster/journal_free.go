package cluster

import (
	"cmp"
	"context"
)

// A retry reads again what the attempt before it read and freed. So a Free takes effect for others only
// when there can be no retry.

func (j *journal) DeferFree(ctx context.Context, id string, size int64, updated bool) bool {
	j.mu.Lock()
	// A resumed seed can make again an object that it made, if nobody has updated that.
	unneeded := j.private[id] != nil || j.closed || j.made[id] && !updated
	delete(j.private, id)
	delete(j.made, id)
	j.mu.Unlock()
	if unneeded || j.a.isSeed() && !j.seedMayDefer(ctx, size) {
		return false
	}
	return j.freeLater(ctx, id, true) == nil
}

// seedMayDefer bounds the space that the seed has freed and not got back, since it may go on for the whole run.
func (j *journal) seedMayDefer(ctx context.Context, size int64) bool {
	const most, shareOfQuota = 1 << 30, 4
	if j.a.s.program.DropUnfinished { // it is never resumed
		return false
	}
	quota, err := j.quota(ctx)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err != nil || size > min(most, quota/shareOfQuota)-j.deferred {
		return false
	}
	j.deferred += size
	return true
}

// freeLater has an object freed when the handler commits. The seed's go with the run, since it may be
// resumed until then.
func (j *journal) freeLater(ctx context.Context, id string, asked bool) error {
	if j.a.isSeed() {
		if err := cmp.Or(j.log.ensureSweep(ctx), j.Adopt(ctx, id)); err != nil {
			return err
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return errReturned
	} else if j.frees == nil {
		j.frees = map[string]bool{}
	}
	j.frees[id] = asked
	return nil
}

func (j *journal) HasFreed(id string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.frees[id]
}

func (j *journal) noteMade(id string) {
	if !j.a.isSeed() {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.made == nil {
		j.made = map[string]bool{}
	}
	j.made[id] = true
}
