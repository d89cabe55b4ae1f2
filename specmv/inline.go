package specmv

// These let generic code inline, wherever it is compiled; plet/inline.go says why.
var (
	_ = Let[int, int]
	_ = First[int, int]
)
