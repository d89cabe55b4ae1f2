package par

// These let generic code inline, wherever it is compiled; plet/inline.go says why.
var (
	_ = Reduce[int, int]
	_ = Sort[[]int]
	_ = Filter[int]
)
