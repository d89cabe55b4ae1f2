package specmv

// These have each combinator inlined into the user's function; plet/inline.go says how.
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

// noState is here to instantiate BacktrackFold.
type noState struct{}

func (noState) Mark() noState  { return noState{} }
func (noState) Undo(noState)   {}
func (noState) Clone() noState { return noState{} }

// These let generic code inline, wherever it is compiled; plet/inline.go says why.
var (
	_ = Let[int, int]
	_ = First[int, int]
	_ = BacktrackFold[noState, noState, int, int]
)
