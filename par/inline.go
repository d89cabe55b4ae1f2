package par

// These make the compiler inline each loop's elided path into the user's function. plet/inline.go explains how.
func inlineFor(body func())    { body() }
func inlineMap(body func())    { body() }
func inlineFilter(body func()) { body() }

// These let generic code inline functions of core, wherever it is compiled. See plet/inline.go.
var (
	_ = Reduce[int, int]
	_ = Sort[[]int]
	_ = Map[int, int]
	_ = Filter[int]
)
