package plet

// A combinator's elided path is quick only if it is inlined into the user's function, and it is too large for
// that. But the compiler does not count a closure's body against the function that holds it, and it inlines a
// closure that is called once even if that is large. So each combinator passes its body to one of these.
// They cannot share one, since a function is never inlined into itself, and combinators nest.
//
// This is a heuristic of the compiler. The code is right without it, and a test notices if it stops working.
func inlineArgs2(body func()) { body() }
func inlineLet2(body func())  { body() }
func inlineLet3(body func())  { body() }
func inlineFold(body func())  { body() }

// A generic function is compiled in the package that uses it, and can inline there only
// those functions of core that this package has inlined itself. These see to that.
var (
	_ = Args2[int, int]
	_ = Let2[int, int]
	_ = Fold[int, int, int]
	_ = Bind[int]
	_ = Plus[int]
)
