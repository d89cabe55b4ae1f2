package book

import (
	"github.com/tarai/tarai/examples/waterfall/immutable"
	"github.com/tarai/tarai/examples/waterfall/lisp"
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
	refused    immutable.Map[string, bool] // functions that were not admitted, and theorems that were not proved
	skipped    immutable.Map[string, int]  // for each name, the line of the unsupported event that defines it
	isIncluded bool                        // the events come from an included book
	inPrelude  bool
	builtIn    *scope // the scope at the end of the prelude

	theories immutable.Map[string, *prover.Theory]
	labels   immutable.Map[string, bool]          // the names of labels and theories
	worlds   immutable.Map[string, *prover.World] // the world just after the event that defined each name

	constraints  immutable.Map[*term.Function, []*term.Term] // the axioms of each function that has no definition
	partlyKnown  immutable.Map[*term.Function, bool]         // the functions that may have other axioms too
	constrainers immutable.Map[uint32, []lisp.Value]         // the events that made constraints, by hash
	constraining []*term.Function                            // what the enclosing encapsulates are constraining
	stated       []*term.Term                                // the theorems since the outermost of those began
	discharged   term.Set                                    // the obligations of hints that have been proved

	packages       *lisp.Packages
	guessed        immutable.Map[string, bool]       // the packages whose imports are not known
	currentPackage string                            // empty after an in-package that failed in a portcullis
	included       immutable.Map[string, loadedBook] // by canonical path
	folders        immutable.Map[string, string]     // by the keyword that :dir takes

	missingFile   string // the latest file that an ld command did not find
	booksCutShort int    // how many times a portcullis has loaded only a part of a book, for want of a package

	equivalences immutable.Map[string, string] // the theorem that says that a function is one
	tables       immutable.Map[string, *table]
	expansions   []expansion // those of the current book so far, without the local ones

	origins      immutable.Map[string, int] // the number of the book that defined each function, macro and constant
	currentBook  int                        // 0 for the outermost book
	lastBook     int                        // the highest number so far
	visibleBooks *bookSet                   // the current book, and those that it has included so far

	hasLocals    bool // it may have something from a local event
	hasStaleBook bool // an included book has changed since it was certified, so no certificate's expansions are used
	hasGap       bool // an event of an included book has failed, so names that it would define may be missing
	hasClash     bool // an included book has another definition of a name, so its theorems may be false here

	ranks         int // how many functions have been created
	constantsSize int // the conses and bits of all the constants so far
}
