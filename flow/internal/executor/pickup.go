package executor

import "context"

// StillRunning reports whether a worker is running an earlier submitter's attempt under job.Key.
func (e *Executor) StillRunning(context.Context, *Job) (bool, error) { return false, nil }

// PickUp returns the result of an earlier submitter's attempt under job.Key.
func (e *Executor) PickUp(context.Context, *Job) (Result, bool, error) { return Result{}, false, nil }

// Withdraw aborts an earlier submitter's attempt at the job.
func (e *Executor) Withdraw(context.Context, *Job) error { return nil }
