package specmv

// These have each combinator inlined into the user's function; plet/inline.go says how.
func inlineLet(body func())       { body() }
func inlineLetOn(body func())     { body() }
func inlineLet2(body func())      { body() }
func inlineFirst(body func())     { body() }
func inlineFirstOn(body func())   { body() }
func inlineUntil(body func())     { body() }
func inlineUntilOn(body func())   { body() }
func inlineBacktrack(body func()) { body() }

// These let generic code inline, wherever it is compiled; plet/inline.go says why.
var (
	_ = Let[int, int]
	_ = First[int, int]
)
