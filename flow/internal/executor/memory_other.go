//go:build !linux

package executor

// memory returns 0, because a running attempt is not measured on these systems.
func (*attempt) memory() int64 { return 0 }
