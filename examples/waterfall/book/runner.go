package book

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A runner processes events, and extends its own copy of a scope. Its other fields say how to process them.
type runner struct {
	scope
	Options
	*library
	report     func(Report)
	draft      *draft // if not nil, proofs are put off; see speculate.go
	skipProofs bool   // take every claim as true
	skipLocals bool   // as in an included book, and in the second pass of an encapsulate
	firstPass  *scope // in the second pass of an encapsulate, the scope at the end of the first; otherwise nil
	inDefunSk  bool
	nesting    int  // how many events enclose the current one
	eventsLeft *int // how many more events the outermost of those may expand to

	portcullisOf string   // the path of the book whose portcullis is being run, or ""
	folder       string   // of the current file
	open         []string // the paths of the current file and of those that include it
}

// A handler processes one kind of event. It calls refuse if the event is wrong, and returns an error only if ctx
// ends. The runner passes rep on if the event fails or is a theorem.
type handler func(r *runner, ctx context.Context, event lisp.Form, rep *Report) error

// The handlers, by the head of the event. The file that has a handler adds it, in an init function. A container
// is an event that has events inside it. It has no time limit, because each of those has its own.
var handlers, containers = map[string]handler{}, map[string]handler{}

// prove makes every proof of a book. It returns an error only if ctx ends.
func (r *runner) prove(ctx context.Context, claim *term.Term, hints prover.Hints) (prover.Outcome, error) {
	if r.skipProofs || r.inDefunSk && restates(claim, hints.Use) {
		return prover.Outcome{}, nil
	} else if r.draft != nil {
		return r.draft.prove(r.world, r.packages, claim, hints)
	}
	return r.world.Prove(term.WithPackages(ctx, r.packages), claim, hints)
}

// proveOrFail proves a claim that an event can go on without. If that does not work, the book fails at the given line.
func (r *runner) proveOrFail(ctx context.Context, claim *term.Term, hints prover.Hints, line int, why string) error {
	proof, err := r.prove(ctx, claim, hints)
	if err == nil && proof.Stuck != nil {
		r.report(Report{Line: line, Failed: true, Message: why, Outcome: proof})
	}
	return err
}

func (r *runner) runAll(ctx context.Context, events []lisp.Form) error {
	for _, event := range events {
		if err := r.run(ctx, event); err != nil || r.nesting > 0 && *r.eventsLeft < 0 {
			return err
		}
	}
	return nil
}

// run processes one event. It reports anything that is wrong with the event, and returns an error only if ctx
// ends.
func (r *runner) run(ctx context.Context, event lisp.Form) error {
	if r.isIncluded && r.hasClash {
		return nil
	}
	rep := Report{Line: event.Line}
	var unfinished error
	refusal := catchRefusal(func() { unfinished = r.dispatch(ctx, event, &rep) })
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case unfinished != nil:
		rep.Failed, rep.Message = true, fmt.Sprintf("out of time after %v", r.Timeout)
	case refusal != nil:
		rep.Failed, rep.Line, rep.Message = true, refusal.Line, refusal.Message
	}
	if rep.Failed && rep.Theorem == "" {
		r.reportTheorems(event.Items, Report{Failed: true, Message: "it is in a " + describe(event) + " that failed"})
		r.limitTrust(event, &rep)
	}
	if strings.HasPrefix(event.Head(), "def") && len(event.Items) > 1 && !r.inPrelude {
		if name := event.Items[1].Name(); r.worlds.Get(name) == nil {
			r.worlds = r.worlds.With(name, r.world)
		}
	}
	if rep.Failed || rep.Theorem != "" {
		r.report(rep)
	}
	return nil
}

// maxNesting limits how deep events may be inside other events and inside the expansions of macros. maxInnerEvents
// limits their number, which the time-out cannot, because it starts again with each.
const maxNesting, maxInnerEvents = 200, 100_000

// dispatch calls the handler of an event.
func (r *runner) dispatch(ctx context.Context, event lisp.Form, rep *Report) (err error) {
	defer catch(func(stop interruption) { err = stop.cause })
	if r.nesting == 0 {
		r.eventsLeft = new(maxInnerEvents)
	}
	if *r.eventsLeft--; r.nesting == maxNesting || *r.eventsLeft < 0 {
		rep.Theorem, *r.eventsLeft = r.theoremName(event), -1
		r.reserveNames(event)
		refuse(event, "events are nested more than %d deep, or more than %d are in one", maxNesting, maxInnerEvents)
	}
	r.nesting++
	defer func() { r.nesting-- }()
	isBuiltIn := !r.isRedefined(event.Head())
	if isBuiltIn && r.firstPass != nil && r.firstPass.isRedefined(event.Head()) {
		refuse(event, "without the local events, %s means something else", event.Head())
	}
	if handle := containers[event.Head()]; handle != nil && isBuiltIn {
		return handle(r, ctx, event, rep)
	}
	limited, cancel := r.limitTime(ctx)
	defer cancel()
	if handle := handlers[event.Head()]; handle != nil && isBuiltIn {
		return handle(r, limited, event, rep)
	}
	tr := r.translator(limited)
	tr.checkNotHidden(event, event.Head())
	if expansion, isMacro := tr.expandMacro(event); isMacro {
		return r.run(ctx, expansion)
	}
	r.reserveNames(event)
	unsupported(event, describe(event))
	return nil
}

// limitTime returns a context with the time limit of one event.
func (r *runner) limitTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.Timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, r.Timeout)
}

// checkPart runs check on an optional part of an event. If check refuses the part, the book fails, but the event
// continues, so that the events that depend on it are still checked.
func (r *runner) checkPart(check func()) {
	if refusal := catchRefusal(check); refusal != nil {
		r.report(Report{Line: refusal.Line, Failed: true, Message: refusal.Message})
	}
}

// reportTheorems gives one verdict to all the theorems among events that are not processed.
func (r *runner) reportTheorems(events []lisp.Form, verdict Report) {
	for _, event := range events {
		if verdict.Line, verdict.Theorem = event.Line, r.theoremName(event); verdict.Theorem != "" {
			r.report(verdict)
		} else if containers[event.Head()] != nil || verdict.Failed && event.Head() != "defmacro" {
			r.reportTheorems(event.Items, verdict)
		}
	}
}
