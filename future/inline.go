package future

// These let generic code inline, wherever it is compiled; plet/inline.go says why.
var (
	_ = New[int]
	_ = (*Future[int]).Read
	_ = (*Future[int]).Abort
)
