package profile

import (
	"reflect"
	"unsafe"

	"github.com/tarai/tarai/profile/internal/heapwalk"
)

// A simulation assumes that an operand does the same work whenever it runs. This file looks for evidence
// against that: a bound or a table that earlier operands have changed. See [Sharing].

const (
	// inspectedForks is how many forks of each kind are inspected. Near the root, the limit is twice as high.
	inspectedForks = 256
	// inspectedOperands is how many operands of one fork are inspected.
	inspectedOperands = 64
	// minForking is how many operands must have forked before a variable that all of them changed is taken for
	// a counter.
	minForking = 16
)

// sharedState is what the inspected forks of one kind have shown.
type sharedState struct {
	inspected int              // how many forks
	operands  int              // after how many operands the variables were compared
	forking   int              // how many of those operands forked
	variables []variableCounts // in the order in which an inspection finds them
	table     bool             // the operands can reach a concurrent table
	results   bool             // see SharedResults
}

// variableCounts counts the changes to one variable.
type variableCounts struct {
	changes     int  // how many operands changed it
	byForking   int  // how many of those operands forked; counted only for a plain number
	hasEvidence bool // one of the changes was evidence of sharing
}

// An inspection follows the variables that the operands of one fork can reach.
type inspection struct {
	heapwalk.Variables
	state        *sharedState
	closure      unsafe.Pointer // of the operands' function
	values, last []uintptr      // the variables when this operand began, and when the previous one did
	isEvidence   []bool         // for each variable, whether its next change is evidence of sharing
	begun        int            // how many operands have begun
	forked       bool           // the last operand forked
}

// An identity is the function and the argument of an operand. It is zero if they are not known.
type identity struct {
	closure  unsafe.Pointer
	argument any
}

// forkedOperands is the set of inspected operands that forked.
type forkedOperands map[identity]bool

func (t *thread) Inspecting() bool {
	t.r.Lock()
	defer t.r.Unlock()
	f, limit := t.top(), inspectedForks
	if f.depth <= 1 {
		limit *= 2
	}
	return f.fork.inspection != nil || t.r.memory != nil && f.fork.kind != nil && f.fork.kind.shared.inspected < limit && heapwalk.Supported()
}

func (t *thread) Inspect(function, data any) {
	t.r.Lock()
	defer t.r.Unlock()
	fork := &t.top().fork
	insp := &inspection{state: &fork.kind.shared, closure: heapwalk.ClosureOf(function)}
	if data != nil {
		insp.AddGuarded(data)
	}
	guarded := len(insp.Words)
	insp.AddCaptured(fork.Task, &t.r.memory.shapes, function)
	// Make these slices too large for the allocator to pack them into one object with a variable that is being
	// inspected.
	n, room := len(insp.Words), max(len(insp.Words), 32)
	insp.values, insp.last, insp.isEvidence = make([]uintptr, n, room), make([]uintptr, n, room), make([]bool, n, room)
	// In a loop, the first change of a captured variable is no evidence: it may be where one item stores its
	// result.
	for i := range insp.isEvidence {
		insp.isEvidence[i] = i < guarded || !fork.Loop
	}
	insp.state.inspected++
	insp.state.table = insp.state.table || insp.Table
	if missing := len(insp.Words) - len(insp.state.variables); missing > 0 {
		insp.state.variables = append(insp.state.variables, make([]variableCounts, missing)...)
	}
	if fork.inspection = insp; t.level == 0 && t.future == nil {
		t.r.forked = nil // the program may have changed anything since its last fork
	}
}

// compare counts the variables that the previous operand changed. It is called as each operand begins. The
// receiver may be nil.
func (insp *inspection) compare() {
	if insp == nil || insp.begun > inspectedOperands {
		return
	}
	copy(insp.last, insp.values)
	insp.Read(insp.values)
	if insp.begun++; insp.begun == 1 {
		return
	}
	if insp.state.operands++; insp.forked {
		insp.state.forking++
	}
	for i, value := range insp.values {
		if value == insp.last[i] {
			continue
		}
		counts, word := &insp.state.variables[i], insp.Words[i]
		if counts.changes++; insp.forked && word.Plain {
			counts.byForking++
		}
		if !word.Doubtful || overwrites(insp.last[i], value) {
			counts.hasEvidence, insp.isEvidence[i] = counts.hasEvidence || insp.isEvidence[i], true
		}
	}
}

// overwrites reports whether a byte that was not zero has changed. Initialising a new object changes only
// zeros.
func overwrites(old, value uintptr) bool {
	for ; old != 0; old, value = old>>8, value>>8 {
		if byte(old) != 0 && byte(old) != byte(value) {
			return true
		}
	}
	return false
}

// noteEnd is called as each operand ends. The receiver may be nil.
func (insp *inspection) noteEnd(operand *frame) {
	if insp != nil {
		insp.forked = operand.forks > 0
	}
}

func (t *thread) Identify(argument any) {
	t.r.Lock()
	defer t.r.Unlock()
	// Only Args2 gives one function to both of its operands.
	if fork := &t.top().fork; fork.inspection != nil && t.r.sites.list[fork.site].Call == "plet.Args2" && isPlainValue(reflect.TypeOf(argument)) {
		fork.next = identity{fork.inspection.closure, argument}
	}
}

// isPlainValue reports whether values of type t are indistinguishable if they are equal. t may be nil.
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

// noteOperand is called when the operand f has ended. If f did not fork and an identical operand did, something
// has probably remembered the result.
func (s *forkedOperands) noteOperand(f *frame) {
	switch {
	case f.identity.closure == nil:
	case f.forks > 0:
		if *s == nil {
			*s = forkedOperands{}
		}
		(*s)[f.identity] = true
	case (*s)[f.identity]:
		f.kind.shared.results = true
	}
}

// setSharing gives each site the strongest evidence that was found for it.
func (r *recorder) setSharing() {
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
		if v.hasEvidence && !isCounter {
			return SharedVariable
		}
	}
	if s.table {
		return SharedVariable
	}
	return NoSharing
}
