package sld

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// The defaults of [Options].
const (
	DefaultExtraDepth = 1000
	DefaultMaxBytes   = 512 << 20
)

// ErrMemory ends a search that has outgrown [Options.MaxBytes].
var ErrMemory = errors.New("the search has reached its limit on memory")

// Options configure [Program.Solve]. The zero value is ready to use.
type Options struct {
	// MaxDepth cuts (drops) each branch that contains a term nested deeper than this: a is 1 deep, and f(a) is
	// 2. The remaining answers are the same at any number of workers. For a question, zero means
	// DefaultExtraDepth more than the deepest term of the problem. Otherwise zero means no limit.
	MaxDepth int

	// MaxBytes limits the estimated memory of the tables, the queued work and the answers. The garbage collector
	// may need as much again. Zero means DefaultMaxBytes.
	MaxBytes int64
}

// A Verdict says what a search has shown.
type Verdict uint8

// The verdicts. Each comment gives the SZS status for a problem with a conjecture or question, and then the
// status for a problem without one.
const (
	Unknown   Verdict = iota // GaveUp or Timeout; the error or [Result.Reason] says why
	Proved                   // Theorem, or Unsatisfiable
	Disproved                // CounterSatisfiable, or Satisfiable
)

// String returns the verdict as a word.
func (v Verdict) String() string {
	return [...]string{Unknown: "unknown", Proved: "proved", Disproved: "disproved"}[v]
}

// A Result is what a search found.
type Result struct {
	Verdict Verdict

	// Answers are the values of the question's variables, as TPTP tuples such as "[a,f(X)]", sorted as text. No two
	// differ only in the names of variables. There are none unless the problem has a question with variables.
	Answers []string

	// Complete reports that nothing is left to find: every true answer is an instance of one in Answers, or, with no
	// question, the verdict is known.
	Complete bool

	// CompleteToDepth reports that nothing is left to find except in the branches that the limit on depth cut.
	CompleteToDepth bool

	// Reason says why the result is not Complete, unless an error does.
	Reason string

	Inferences int64 // successful resolutions; it varies with the schedule only if the search ends early
	Tables     int64 // different calls to predicates that have rules
	Units      int64 // units of work that the pool ran
}

// Solve searches until no work is left or, if there is no question, until it finds a proof. It may be called
// many times, and concurrently.
//
// If ctx ends or memory runs out, Solve returns the context's cause or [ErrMemory], together with the answers so
// far. Those answers are true, and the verdict may be Proved, but which answers were found depends on the
// schedule.
func (p *Program) Solve(ctx context.Context, opts Options) (Result, error) {
	if opts.MaxDepth < 0 || opts.MaxBytes < 0 {
		return Result{}, fmt.Errorf("sld: a limit is negative in %+v", opts)
	}
	depth := maxSymbols
	if p.question != nil {
		depth = p.depth + DefaultExtraDepth
	}
	s := newSearch(p, cmp.Or(opts.MaxDepth, depth), cmp.Or(opts.MaxBytes, DefaultMaxBytes))
	outcome, err := s.run(ctx)
	r := Result{Inferences: s.inferences.Load(), Tables: s.tableCount.Load(), Units: outcome.Stats.Done}
	if outcome.Result.found {
		r.Verdict, r.Complete, r.CompleteToDepth = Proved, true, true
		if p.question != nil {
			r.Answers = []string{p.question.mostGeneralAnswer()} // everything follows from a contradiction
		}
		return r, nil
	}
	r.Answers = s.answers.all()
	if err == nil {
		r.Reason = s.whyIncomplete()
		r.Complete = r.Reason == ""
		r.CompleteToDepth = limitSet(s.cuts.Load())&^tooDeep == 0 && p.omitted == ""
	}
	if len(r.Answers) > 0 {
		r.Verdict = Proved
	} else if r.Complete {
		r.Verdict = Disproved
	}
	return r, err
}
