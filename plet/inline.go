package plet

// A generic function is compiled in the package that uses it, and can inline there only
// those functions of core that this package has inlined itself. These see to that.
var (
	_ = Args2[int, int]
	_ = Let2[int, int]
	_ = Bind[int]
	_ = Plus[int]
)
