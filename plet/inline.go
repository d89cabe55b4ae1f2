package plet

// A combinator's elided path is fast only if it is inlined into the user's function, and it is too large for
// the compiler to inline directly. But the compiler does not count a closure's body against the function that
// contains the closure, and it inlines a closure that is called once even if the closure is large. So each
// combinator passes its body to one of these functions. They cannot share one, because a function is never
// inlined into itself, and combinators nest.
//
// This relies on a heuristic of the compiler. The code is correct without it, and a test notices if it stops
// working.
//
// For the same reason, each combinator spells out its own serial program, even where two look alike: Let2 and
// specmv.Let, specmv.First and Any, or Fold and specmv.BacktrackFold. A shared version would need an adapter or
// a flag for the different signatures and rules, and would either exceed the inliner's budget or add a call or
// a test to every item. The published paths are shared: they all go through core.Let or core.Loop.
func inlineArgs2(body func()) { body() }
func inlineLet2(body func())  { body() }
func inlineLet3(body func())  { body() }
func inlineFold(body func())  { body() }

// A generic function is compiled in the package that instantiates it. There it can inline only those functions
// of core that this package has inlined itself. These instantiations make this package inline them.
var (
	_ = Args2[int, int]
	_ = Let2[int, int]
	_ = Fold[int, int, int]
	_ = Bind[int]
	_ = Plus[int]
)
