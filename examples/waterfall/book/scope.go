package book

import (
	"github.com/tarai/tarai/examples/waterfall/immutable"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A scope holds everything that has been defined and proved. Every field is an immutable value, so a copy of the
// struct is a snapshot that later events do not affect.
type scope struct {
	world     *prover.World
	constants immutable.Map[string, *term.Term]
	theorems  immutable.Map[string, *theorem]
	definitions
	refused   immutable.Map[string, bool] // functions that were not admitted
	skipped   immutable.Map[string, int]  // for each name, the line of the unsupported event that would have defined it
	inPrelude bool

	ranks         int // how many functions have been created
	constantsSize int // the conses and bits of all the constants so far
}
