package specmv

// These make the compiler inline each combinator into the user's function. plet/inline.go explains how, and why
// the combinators do not share their inlined loops.
func inlineLet(body func())           { body() }
func inlineLetOn(body func())         { body() }
func inlineLet2(body func())          { body() }
func inlineFirst(body func())         { body() }
func inlineFirstOn(body func())       { body() }
func inlineUntil(body func())         { body() }
func inlineUntilOn(body func())       { body() }
func inlineBacktrack(body func())     { body() }
func inlineAny(body func())           { body() }
func inlineAnyOn(body func())         { body() }
func inlineBacktrackAny(body func())  { body() }
func inlineBacktrackFold(body func()) { body() }

// noState exists only to instantiate BacktrackFold below.
type noState struct{}

func (noState) Mark() noState  { return noState{} }
func (noState) Undo(noState)   {}
func (noState) Clone() noState { return noState{} }

// These let generic code inline functions of core, wherever it is compiled. See plet/inline.go.
var (
	_ = Let[int, int]
	_ = First[int, int]
	_ = BacktrackFold[noState, noState, int, int]
)
