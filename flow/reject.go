package flow

import "context"

// Reject tells the run that an app's result is of no use, for example because a file is missing from it. If the result
// came from the journal, the app runs again, since the cause may have been mended, and Reject reports true.
// [File.Listing] then describes the new result. If the app has run in this run, Reject does nothing.
//
// A dry run reports that the app would run for the given reason, and Reject then returns [ErrBlocked].
func (l *Listing) Reject(ctx context.Context, reason string) (ranAgain bool, err error) {
	taskOf(ctx, "Listing.Reject")
	e := l.stored.whole.maker
	e.lock(ctx)
	defer e.mu.Unlock()
	switch {
	case !e.skipped:
		return false, nil
	case e.flow.plan == nil:
		return true, e.remake(ctx)
	}
	if err := e.predict(ctx, true, []string{reason}); err != nil {
		return false, err
	}
	return false, blockCaller(ctx, l.file)
}
