package core

// Schedule says which waiting work a pool's workers run next.
type Schedule uint8

const (
	// Default takes the leftmost of speculative work, and steals the oldest of the rest.
	Default Schedule = iota
	// WorkStealing always steals the oldest fork.
	WorkStealing
	// DepthFirst takes the leftmost of all work.
	DepthFirst
	// BreadthFirst runs the operand that has been ready longest.
	BreadthFirst
)
