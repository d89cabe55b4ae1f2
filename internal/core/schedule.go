package core

// A Schedule says which waiting work a scheduler's workers run next.
type Schedule uint8

const (
	// Default steals the oldest non-speculative work, and otherwise takes the leftmost. See leftmost.go.
	Default Schedule = iota
	// WorkStealing always steals the oldest fork.
	WorkStealing
	// DepthFirst takes the leftmost of all work.
	DepthFirst
	// BreadthFirst runs the operand that has been ready longest. See breadthfirst.go.
	BreadthFirst
)
