package par

// These have each loop's elided path inlined into the user's function; plet/inline.go says how.
func inlineFor(body func())    { body() }
func inlineMap(body func())    { body() }
func inlineFilter(body func()) { body() }

// These let generic code inline, wherever it is compiled; plet/inline.go says why.
var (
	_ = Reduce[int, int]
	_ = Sort[[]int]
	_ = Map[int, int]
	_ = Filter[int]
)
