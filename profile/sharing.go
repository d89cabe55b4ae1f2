package profile

import (
	"reflect"
	"unsafe"

	"github.com/tarai/tarai/profile/internal/heapwalk"
)

// A prediction takes each operand to do the same work whenever it runs. This file looks for evidence that one
// does not, because it reads a bound or a table that those before it have changed. See [Sharing].

const (
	// inspectedForks is how many forks of each kind are inspected. As many again are, if they are near the root.
	inspectedForks = 256
	// watchedOperands is how many operands of an inspected fork are.
	watchedOperands = 64
	// minForking is how many operands must have forked to show that all which do so change a variable.
	minForking = 16
)

// sharedState is what the inspected forks of one kind have shown.
type sharedState struct {
	inspected int
	operands  int              // after which the variables were compared
	forking   int              // those of them that forked
	variables []variableCounts // in the order in which an inspection finds them
	table     bool
	results   bool // see SharedResults
}

type variableCounts struct {
	changes   int
	byForking int  // those that were made by operands that forked, if it is a plain number
	evident   bool // one of the changes was evidence
}

// A watch has the variables that the operands of one fork can reach.
type watch struct {
	heapwalk.Variables
	state        *sharedState
	closure      unsafe.Pointer
	values, last []uintptr
	telling      []bool // whether the next change of each word is evidence
	begun        int    // operands
	forked       bool   // the last of them did
}

// An identity is the function and the argument of an operand. It is zero if those are not known.
type identity struct {
	closure  unsafe.Pointer
	argument any
}

// sharing has the identities of the inspected operands that forked.
type sharing map[identity]bool

func (t *thread) Inspecting() bool {
	t.r.Lock()
	defer t.r.Unlock()
	f, limit := t.top(), inspectedForks
	if f.depth <= 1 {
		limit *= 2
	}
	return f.fork.watch != nil || t.r.memory != nil && f.fork.kind != nil && f.fork.kind.shared.inspected < limit && heapwalk.Supported()
}

func (t *thread) Inspect(function, data any) {
	t.r.Lock()
	defer t.r.Unlock()
	fork := &t.top().fork
	w := &watch{state: &fork.kind.shared, closure: heapwalk.ClosureOf(function)}
	if data != nil {
		w.AddGuarded(data)
	}
	guarded := len(w.Words)
	w.AddCaptured(fork.Task, &t.r.memory.shapes, function)
	// These are too large for the allocator to pack beside a variable that is being watched.
	n, room := len(w.Words), max(len(w.Words), 32)
	w.values, w.last, w.telling = make([]uintptr, n, room), make([]uintptr, n, room), make([]bool, n, room)
	// An unguarded word that a loop changes only once may be where one item stores its own result.
	for i := range w.telling {
		w.telling[i] = i < guarded || !fork.Loop
	}
	w.state.inspected++
	w.state.table = w.state.table || w.Table
	if missing := len(w.Words) - len(w.state.variables); missing > 0 {
		w.state.variables = append(w.state.variables, make([]variableCounts, missing)...)
	}
	if fork.watch = w; t.level == 0 && t.future == nil {
		t.r.sharing = nil // the program may have changed anything since its last fork
	}
}

// compare is called as each operand begins. w may be nil.
func (w *watch) compare() {
	if w == nil || w.begun > watchedOperands {
		return
	}
	copy(w.last, w.values)
	w.Read(w.values)
	if w.begun++; w.begun == 1 {
		return
	}
	if w.state.operands++; w.forked {
		w.state.forking++
	}
	for i, value := range w.values {
		if value == w.last[i] {
			continue
		}
		counts, word := &w.state.variables[i], w.Words[i]
		if counts.changes++; w.forked && word.Plain {
			counts.byForking++
		}
		if !word.Doubtful || overwrites(w.last[i], value) {
			counts.evident, w.telling[i] = counts.evident || w.telling[i], true
		}
	}
}

// overwrites reports whether a byte that was not zero has changed. Setting up a new object does not do that.
func overwrites(old, value uintptr) bool {
	for ; old != 0; old, value = old>>8, value>>8 {
		if byte(old) != 0 && byte(old) != byte(value) {
			return true
		}
	}
	return false
}

// noteEnd is called as each operand ends. w may be nil.
func (w *watch) noteEnd(operand *frame) {
	if w != nil {
		w.forked = operand.forks > 0
	}
}

func (t *thread) Identify(argument any) {
	t.r.Lock()
	defer t.r.Unlock()
	// The operands of other lets have different functions.
	if fork := &t.top().fork; fork.watch != nil && t.r.sites.list[fork.site].Call == "plet.Args2" && isPlainValue(reflect.TypeOf(argument)) {
		fork.next = identity{fork.watch.closure, argument}
	}
}

// isPlainValue reports whether equal values of type t, which may be nil, are alike in every way.
func isPlainValue(t reflect.Type) bool {
	if t == nil {
		return false
	}
	switch t.Kind() {
	case reflect.Array:
		return isPlainValue(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !isPlainValue(f.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
}

// noteOperand is called when f has ended.
func (s *sharing) noteOperand(f *frame) {
	switch {
	case f.identity.closure == nil:
	case f.forks > 0:
		if *s == nil {
			*s = sharing{}
		}
		(*s)[f.identity] = true
	case (*s)[f.identity]:
		f.kind.shared.results = true
	}
}

// judgeSharing gives each site the strongest evidence that there is for it.
func (r *recorder) judgeSharing() {
	for _, k := range r.kinds {
		site := &r.sites.list[k.site]
		site.Sharing = max(site.Sharing, k.shared.evidence())
	}
}

func (s *sharedState) evidence() Sharing {
	if s.results {
		return SharedResults
	}
	for _, v := range s.variables {
		// A count of nodes is changed by every operand, or by every one that is not skipped.
		isCounter := 10*v.changes > 9*s.operands || s.forking >= minForking && v.byForking == s.forking
		if v.evident && !isCounter {
			return SharedVariable
		}
	}
	if s.table {
		return SharedVariable
	}
	return NoSharing
}
