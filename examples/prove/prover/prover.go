// Package prover takes a TPTP file all the way to a checked answer: it reads, clausifies, searches and checks.
package prover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/proof"
	"github.com/tarai/tarai/examples/prove/tableau"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

// Options adjust [Prove]. The zero value uses every core and sets no time limit.
type Options struct {
	Workers  int                  // zero for one on each core
	Timeout  time.Duration        // for everything, reading included; zero for none
	Library  string               // the folder in which included files are looked for first
	Progress func(tableau.Result) // called several times a second during the search, never concurrently
}

// An Outcome is an answer and what it cost.
type Outcome struct {
	Status  Status
	Empty   bool           // the file has no statements, which makes it Satisfiable but is seldom meant
	Search  tableau.Result // its proof, if it has one, has been checked
	Stats   sched.Stats
	Elapsed time.Duration
}

var errOutOfRoom = errors.New("every strategy has met a limit on the size of a proof")

// Prove attempts the problem in the file at path. The outcome always has a status; unless that is settled,
// the error says why. Prove returns promptly when ctx ends, whatever it is doing.
func Prove(ctx context.Context, path string, opts Options) (Outcome, error) {
	began := time.Now()
	if opts.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, opts.Timeout)
		defer cancel()
	}
	var o Outcome
	// Reading may block, on a pipe or a slow disk, and Read gives up waiting when ctx ends.
	p, err := future.Go(ctx, func(ctx context.Context) (*problem, error) { return load(ctx, path, opts.Library) }).Read(ctx)
	if err == nil {
		o.Empty = p.empty
		o.Search, o.Stats, err = p.search(ctx, opts)
	}
	if err == nil {
		o.Status, err = p.judge(o.Search)
	}
	if err != nil {
		o.Status, o.Search.Proof = statusOf(err), nil
	}
	o.Elapsed = time.Since(began)
	return o, err
}

// A problem is a file made ready for the search.
type problem struct {
	clauses       []*term.Clause
	matrix        *tableau.Matrix
	omitted       string // see clausify.Set
	hasConjecture bool
	empty         bool
}

func load(ctx context.Context, path, library string) (*problem, error) {
	parsed, err := tptp.ReadFile(ctx, path, library)
	if err != nil {
		return nil, err
	}
	set, err := clausify.Problem(ctx, parsed)
	if err != nil {
		return nil, err
	}
	equality, err := clausify.EqualityAxioms(ctx, set.Clauses)
	if err != nil {
		return nil, err
	}
	p := &problem{
		clauses:       slices.Concat(set.Clauses, equality),
		omitted:       set.Omitted,
		hasConjecture: parsed.HasConjecture(),
		empty:         len(parsed.Statements) == 0,
	}
	p.matrix, err = tableau.NewMatrix(ctx, p.clauses)
	return p, err
}

func (p *problem) search(ctx context.Context, opts Options) (result tableau.Result, stats sched.Stats, err error) {
	limits := []sched.Option{sched.WithStats(&stats)}
	if opts.Workers != 0 {
		limits = append(limits, sched.Workers(opts.Workers))
	}
	result, err = sched.Run(ctx, func(ctx context.Context) (tableau.Result, error) {
		return tableau.Search(ctx, p.matrix, opts.Progress)
	}, limits...)
	return result, stats, err
}

// judge says what a verdict on the clauses means for the problem.
func (p *problem) judge(r tableau.Result) (Status, error) {
	refuted, satisfied := Unsatisfiable, Satisfiable
	if p.hasConjecture {
		refuted, satisfied = Theorem, CounterSatisfiable
	}
	switch {
	case r.Verdict == tableau.Refuted:
		if err := proof.Check(r.Proof, p.clauses); err != nil {
			return GaveUp, fmt.Errorf("the checker rejects the proof that was found, which is a bug in the prover: %w", err)
		}
		return refuted, nil
	case r.Verdict == tableau.Unknown:
		return GaveUp, errOutOfRoom
	case p.omitted != "":
		return GaveUp, fmt.Errorf("no proof was found, but the prover does not know %s", p.omitted)
	default:
		return satisfied, nil
	}
}
