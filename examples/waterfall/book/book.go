// Package book checks a book: a file of ACL2 events, such as definitions and theorems.
//
// A runner processes the events in order. It uses a translator to turn Lisp forms into terms, and package prover
// to admit definitions and prove theorems. A scope holds what has been defined and proved so far. Code that
// finds an error in an event calls refuse, which panics, and the runner recovers and reports the error.
package book

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// Options configure [Run].
type Options struct {
	Timeout    time.Duration // for each event; zero for none
	KeepProofs bool
}

// A Report is the result of a theorem, or describes an event that was not fully accepted.
type Report struct {
	Line       int
	Theorem    string     // its name, or "thm"; empty for other events
	Conjecture *term.Term // the theorem's formula, if it could be translated
	Failed     bool       // the event, or a part of it, is wrong or could not be checked
	Message    string
	Outcome    prover.Outcome // the outcome of the proof, if one finished
}

// Run processes the events in order, and calls report as it goes. If no report has Failed set, every event has
// been checked. Run itself returns an error only if ctx ends.
func Run(ctx context.Context, events []lisp.Form, opts Options, report func(Report)) error {
	r := &runner{scope: prelude().clone(), timeout: opts.Timeout, report: report}
	r.world = r.world.KeepingProofs(opts.KeepProofs)
	return r.runAll(ctx, events)
}

// A scope holds everything that has been defined and proved. Changes to its maps are recorded on the world's
// trail, so that an encapsulate can undo them.
type scope struct {
	world         *prover.World
	trail         prover.Trail
	constants     map[string]*term.Term
	theorems      map[string]*theorem
	abbreviations map[string]*term.Function
	guards        map[*term.Function]*term.Term // the guards that have been verified
	refused       map[string]bool               // functions that were not admitted
	skipped       map[string]int                // for each name, the line of the unsupported event that would have defined it
	inPrelude     bool
}

func (s *scope) clone() *scope {
	return &scope{
		world: s.world, constants: maps.Clone(s.constants), theorems: maps.Clone(s.theorems),
		abbreviations: s.abbreviations, guards: maps.Clone(s.guards), refused: maps.Clone(s.refused), skipped: maps.Clone(s.skipped),
	}
}

//go:embed prelude.lisp
var preludeText string

var prelude = sync.OnceValue(func() *scope {
	r := &runner{report: func(rep Report) {
		if rep.Failed || rep.Message != "" {
			panic(fmt.Sprintf("the prelude fails at line %d: %s", rep.Line, rep.Message))
		}
	}}
	r.scope = &scope{
		world: prover.NewWorld(), constants: map[string]*term.Term{}, theorems: map[string]*theorem{},
		abbreviations: map[string]*term.Function{}, guards: map[*term.Function]*term.Term{},
		refused: map[string]bool{}, skipped: map[string]int{}, inPrelude: true,
	}
	events, err := lisp.Read(strings.NewReader(preludeText))
	guards, guardsErr := lisp.Read(strings.NewReader(guardsText))
	if err = errors.Join(err, guardsErr, r.runAll(context.Background(), events)); err != nil {
		panic(err)
	}
	r.addBuiltInGuards(guards)
	return r.scope
})

// A runner processes the events of one book.
type runner struct {
	*scope
	timeout time.Duration
	report  func(Report)
	ranks   int // how many functions it has created
	nesting int // how many encapsulates enclose the current event

	constantsSize int // the conses and bits of all the constants so far

	// exports are the effects of the non-local events so far, which an enclosing encapsulate will repeat.
	exports []export
}

// An export is the effect of an event on the scope. At its end, an encapsulate undoes all its events, and then
// repeats the effects of the events that were not local.
type export struct {
	line     int
	defines  *term.Function // or nil
	mentions *term.Term
	effect   func(*scope)
}

// localFunction returns a function that e mentions but s does not define, or nil.
func (e export) localFunction(s *scope) *term.Function {
	for t := range e.mentions.Subterms {
		if t.Fn != nil && t.Fn != e.defines && t.Fn != s.world.Function(t.Fn.Name) {
			return t.Fn
		}
	}
	return nil
}

func (r *runner) runAll(ctx context.Context, events []lisp.Form) error {
	for _, event := range events {
		if err := r.run(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

// run processes one event. It reports anything that is wrong with the event, and returns an error only if ctx
// ends.
func (r *runner) run(ctx context.Context, event lisp.Form) error {
	rep := Report{Line: event.Line}
	var unfinished error
	refusal := catchRefusal(func() {
		switch event.Head() {
		case "local":
			n := len(r.exports)
			unfinished = r.run(ctx, arguments(event, 1, 1)[0])
			r.exports = r.exports[:n]
		case "encapsulate":
			unfinished = r.encapsulate(ctx, event)
		default:
			unfinished = r.doInTime(ctx, event, &rep)
		}
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case unfinished != nil:
		rep.Failed, rep.Message = true, fmt.Sprintf("out of time after %v", r.timeout)
	case refusal != nil:
		rep.Failed, rep.Line, rep.Message = true, refusal.Line, refusal.Message
	}
	if rep.Failed || rep.Theorem != "" {
		r.report(rep)
	}
	return nil
}

// doInTime calls do with the time limit of one event.
func (r *runner) doInTime(ctx context.Context, event lisp.Form, rep *Report) (err error) {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	defer catch(func(stop interruption) { err = stop.cause })
	return r.do(ctx, event, rep)
}

// checkPart runs check on an optional part of an event. If check refuses the part, the book fails, but the event
// continues, so that the events that depend on it are still checked.
func (r *runner) checkPart(check func()) {
	if refusal := catchRefusal(check); refusal != nil {
		r.report(Report{Line: refusal.Line, Failed: true, Message: refusal.Message})
	}
}

// maxNesting bounds how many times the effect of one event is repeated.
const maxNesting = 32

func (r *runner) encapsulate(ctx context.Context, event lisp.Form) error {
	args := arguments(event, 1, many)
	if args[0].Name() != "nil" {
		r.skip(event, "it is in an encapsulate with signatures")
		unsupported(event, "an encapsulate with signatures")
	}
	if r.nesting == maxNesting {
		r.skip(event, "it is in too many encapsulates")
		refuse(event, "encapsulates are nested more than %d deep", maxNesting)
	}
	undo, world, n := r.trail.Mark(), r.world, len(r.exports)
	r.nesting++
	err := r.runAll(ctx, args[1:])
	r.nesting--
	if err != nil {
		return err
	}
	undo()
	r.world = world
	exports := slices.Clone(r.exports[n:])
	r.exports = r.exports[:n]
	for _, e := range exports {
		if f := e.localFunction(r.scope); f != nil {
			r.report(Report{Line: e.line, Failed: true, Message: "this is dropped after its encapsulate, since " + f.Name + " is local"})
		} else {
			r.commit(e)
		}
	}
	return nil
}

// skip records an event that is not processed. Its theorems fail, and the names that it defines are reserved.
func (r *runner) skip(event lisp.Form, why string) {
	r.failTheorems(event.Items, why)
	r.reserveNames(event)
}

// failTheorems reports the theorems among events that are being skipped.
func (r *runner) failTheorems(events []lisp.Form, why string) {
	for _, event := range events {
		if name := theoremName(event); name != "" {
			r.report(Report{Line: event.Line, Theorem: name, Failed: true, Message: why})
		} else if head := event.Head(); head == "local" || head == "encapsulate" || head == "progn" {
			r.failTheorems(event.Items, why)
		}
	}
}

// commit applies an event's effect, and records the effect for an enclosing encapsulate to repeat.
func (r *runner) commit(e export) {
	e.effect(r.scope)
	r.exports = append(r.exports, e)
}
