package book

import (
	"context"
	"slices"
	"time"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
	"github.com/tarai/tarai/par"
)

// This file proves the claims of a book in parallel, each on the assumption that those before it hold.
//
// An event is first processed as a draft, in which every proof is put off and is taken to succeed. The proofs of a
// series of drafts run in parallel, and their outcomes are read in order. A draft whose proofs have all succeeded is
// what a serial run would have made, so its reports are passed on. At the first failure all later work is discarded,
// and that event is drafted again with the outcomes that are now known.

// An obligation is one proof that an event needs.
type obligation struct {
	world    *prover.World
	packages *lisp.Packages
	claim    *term.Term // nil if the event needs no proof, and only has reports to pass on
	hints    prover.Hints
	draft    *draft

	outcome prover.Outcome
	err     error       // not nil if the proof ran out of time
	proof   prover.Goal // the draft's reports point here, and the proof fills it in
}

// A draft is one top-level event, processed without making its proofs.
type draft struct {
	before      position
	known       []*obligation // the first obligations of an earlier draft of this event, which have their outcomes
	reused      int           // how many of those it has needed so far
	obligations []*obligation // the others
	reports     []Report
}

// prove returns the outcome of a proof if that is known. Otherwise it puts the proof off, and returns a success.
func (d *draft) prove(
	world *prover.World, packages *lisp.Packages, claim *term.Term, hints prover.Hints,
) (prover.Outcome, error) {
	// Two drafts of an event make the same claims, unless one of them ran out of time.
	if d.reused < len(d.known) && len(d.obligations) == 0 && sameClaim(d.known[d.reused].claim, claim) {
		d.reused++
		return d.known[d.reused-1].outcome, d.known[d.reused-1].err
	}
	o := &obligation{world: world, packages: packages, claim: claim, hints: hints, draft: d}
	d.obligations = append(d.obligations, o)
	return prover.Outcome{Proof: &o.proof}, nil
}

// sameClaim is like sameText, but takes two claims that are too large to traverse as the same, since both proofs fail.
func sameClaim(t, u *term.Term) bool {
	return min(t.Size(), u.Size()) >= term.MaxSize || sameText(t, u)
}

// sameText is like Equal for terms from different passes over an event, each of which has made its own functions. It
// reports false for terms that are too large to traverse.
func sameText(t, u *term.Term) bool {
	if t.Fn == nil || u.Fn == nil {
		return t.Equal(u)
	}
	return t.Size() < term.MaxSize && t.Fn.Name == u.Fn.Name && slices.EqualFunc(t.Args, u.Args, sameText)
}

// attempt makes the proof, within the time limit of one event. It returns an error only if ctx ends.
func (o *obligation) attempt(ctx context.Context) (*obligation, error) {
	if o.claim == nil {
		return o, nil
	}
	limited, cancel := o.draft.before.limitTime(term.WithPackages(ctx, o.packages))
	defer cancel()
	if o.outcome, o.err = o.world.Prove(limited, o.claim, o.hints); o.outcome.Proof != nil {
		made := o.outcome.Proof
		o.proof.Clause, o.proof.Step, o.proof.Subgoals = made.Clause, made.Step, made.Subgoals
	}
	return o, abort.Check(ctx)
}

// A round drafts events and makes their proofs, until one of those fails.
type round struct {
	next    position
	known   []*obligation // for the draft of the next event
	pending int           // obligations that have been started, and whose outcomes have not been read
	ended   bool          // there is no next event
	err     error         // why the book ended early
}

// speculateToEnd is like advanceToEnd, and has the same reports.
func (p *position) speculateToEnd(ctx context.Context) error {
	r := &round{next: *p}
	for !r.ended {
		var err error
		if r, err = r.run(ctx, p.report); err != nil {
			return err
		}
	}
	p.scope = r.next.scope
	return r.err
}

// run returns the round that comes after r.
func (r *round) run(ctx context.Context, report func(Report)) (*round, error) {
	obligations := func(yield func(*obligation) bool) { r.draftEvents(ctx, yield) }
	attempt := func(ctx context.Context, o *obligation) (*obligation, error) { return o.attempt(ctx) }
	for o, err := range par.MapSeq(ctx, obligations, attempt) {
		if err != nil {
			return nil, err
		}
		r.pending--
		if d := o.draft; o.err != nil || o.outcome.Stuck != nil {
			known := slices.Concat(d.known[:d.reused], d.obligations[:slices.Index(d.obligations, o)+1])
			return &round{next: d.before, known: known}, nil
		} else if o == d.obligations[len(d.obligations)-1] {
			for _, rep := range d.reports {
				report(rep)
			}
		}
	}
	return r, nil
}

// draftEvents drafts one event after another, and yields their obligations.
func (r *round) draftEvents(ctx context.Context, yield func(*obligation) bool) {
	for !r.ended {
		d, ok := r.draftNext(ctx)
		if !ok {
			return
		} else if len(d.obligations) == 0 && len(d.reports) > 0 {
			d.obligations = []*obligation{{draft: d}}
		}
		for _, o := range d.obligations {
			if r.pending++; !yield(o) {
				return
			}
		}
	}
}

// patience is how long a draft may take while it rests on claims that are not yet proved. If one of those is false, the
// event may evaluate a function that never returns. A slower event is drafted again once the claims are proved.
const patience = 500 * time.Millisecond

// draftNext drafts the next event, and moves past it. It reports false if the event has to wait for the pending proofs.
func (r *round) draftNext(ctx context.Context) (d *draft, ok bool) {
	if r.pending > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	d = &draft{before: r.next, known: r.known}
	after := r.next
	after.draft, after.report = d, func(rep Report) { d.reports = append(d.reports, rep) }
	ended, err := after.advance(ctx)
	if r.pending > 0 && ctx.Err() != nil {
		return nil, false
	}
	after.draft, after.report = nil, nil
	r.next, r.known, r.ended, r.err = after, nil, ended || err != nil, err
	return d, true
}
