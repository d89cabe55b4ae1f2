package future

// These instantiations let the compiler inline the generic code in any package that uses it; plet/inline.go says
// why.
var (
	_ = New[int]
	_ = (*Future[int]).Read
	_ = (*Future[int]).Abort
)
