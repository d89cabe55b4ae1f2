package runlog

import "context"

// AnswerOf returns the outcome of an asked unit, or nil if it has none yet. A unit that has been aborted has
// StatusAborted, whether or not its handler has stopped.
func (l *Log) AnswerOf(ctx context.Context, id string) (*Record, error) {
	if aborted, err := l.Last(ctx, AbortSubject(id)); aborted != nil || err != nil {
		return &Record{Status: StatusAborted}, err
	}
	return l.Last(ctx, AnswerSubject(id))
}

// Abort aborts an asked unit unless it has its answer, and then whatever is still running below it. The unit's
// own process would abort those descendants, but that process may be dead, and the descendants may be occupying
// every worker that could take over from it.
//
// If secondary is set, the caller is only passing on an abort whose author is traversing the whole tree. Abort
// then stops at units that are already aborted. Otherwise a chain of n units would take n² requests.
func (l *Log) Abort(ctx context.Context, id string, secondary bool) error {
	answer, err := l.Last(ctx, AnswerSubject(id))
	descend := answer != nil && answer.Number == LeftRunning
	if err == nil && answer == nil {
		var first bool
		first, err = l.AppendOnce(ctx, Record{Subject: AbortSubject(id)})
		descend = first || !secondary
	}
	if err != nil || !descend {
		return err
	}
	return l.AbortChildren(ctx, id, secondary)
}

// AbortChildren calls Abort on every unit that any attempt at the unit parent has asked.
func (l *Log) AbortChildren(ctx context.Context, parent string, secondary bool) error {
	asked, err := l.askedBy(ctx, parent)
	for _, id := range asked {
		if err == nil {
			err = l.Abort(ctx, id, secondary)
		}
	}
	return err
}

// askedBy returns the IDs of the units that any attempt at a unit has asked.
func (l *Log) askedBy(ctx context.Context, owner string) (ids []string, err error) {
	collect := func(r *Record) {
		if r.Status == StatusAsked {
			ids = append(ids, r.Batch)
		}
	}
	err = l.stepsBackward(ctx, owner, 0, func(r *Record) error {
		if collect(r); r.Parts == 0 {
			return nil
		}
		st, err := l.stepOf(ctx, r)
		for _, out := range st.Outbox {
			collect(l.Parse(out.Subject, 0, out.Header, nil))
		}
		return err
	})
	if err == nil {
		err = l.format1Children(ctx, owner, func(r *Record) error { collect(r); return nil })
	}
	return ids, err
}
