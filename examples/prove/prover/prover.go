// Package prover turns a TPTP file into a checked answer. It reads the file, converts it to clauses, runs a
// search engine, and checks the proof.
package prover

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/given"
	"github.com/tarai/tarai/examples/prove/roo"
	"github.com/tarai/tarai/examples/prove/sld"
	"github.com/tarai/tarai/examples/prove/tableau"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

// ErrEmpty is wrapped by the error for a problem with no statements. Such a problem is satisfiable, but it is
// far more likely to be a truncated file than a real question.
var ErrEmpty = errors.New("the problem has no statements")

// Options configure [Prove]. The zero value races tableau against roo on every core, with no time limit.
type Options struct {
	Engine   Engine
	Workers  int           // zero for one on each core
	Timeout  time.Duration // for everything, reading included; zero for none
	Library  string        // the folder in which included files are looked for last
	Memory   int64         // in bytes, for what roo or sld derives; zero for that engine's default
	MaxDepth int           // see sld.Options

	// Each of these is called several times a second while its engine runs. Two calls of the same function never
	// overlap, but in a race a call of one may overlap a call of the other.
	Progress    func(tableau.Result)
	RooProgress func(given.Counts)
}

// An Outcome is an answer and what it cost.
type Outcome struct {
	Status Status
	Engine Engine // the one that settled the problem, or else the one that was asked for

	// The results of the engines that ran. Only the engine that settled the problem has a proof, which has been
	// checked.
	Search tableau.Result
	Roo    roo.Result
	SLD    sld.Result

	Stats   sched.Stats
	Elapsed time.Duration
}

// Prove tries to solve the problem in the file at path. The outcome always has a status. If the status is not
// [Status.Settled], the error says why. Prove returns promptly when ctx ends, whatever it is doing.
func Prove(ctx context.Context, path string, opts Options) (Outcome, error) {
	began := time.Now()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if opts.Timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, opts.Timeout)
		defer cancel()
	}
	var o Outcome
	var v verdict
	// Reading may block, on a pipe or a slow disk. It runs in a future, because Read stops waiting when ctx
	// ends.
	p, err := future.Go(ctx, func(ctx context.Context) (*problem, error) { return load(ctx, path, opts) }).Read(ctx)
	if err == nil {
		limits := []sched.Option{sched.WithStats(&o.Stats)}
		if opts.Workers != 0 {
			limits = append(limits, sched.Workers(opts.Workers))
		}
		v, err = sched.Run(ctx, attempt{p, opts, &o, ctx}.search, limits...)
	}
	if err != nil {
		v = verdict{statusOf(err), opts.Engine}
	}
	o.Status, o.Engine = v.status, v.engine
	if err != nil || o.Engine != Tableau {
		o.Search.Proof = nil
	}
	if err != nil || o.Engine != Roo {
		o.Roo.Proof = nil
	}
	o.Elapsed = time.Since(began)
	return o, err
}

// A problem is a file that has been converted for the search.
type problem struct {
	clausify.Set               // for tableau and roo
	program       *sld.Program // for sld
	hasConjecture bool
}

func load(ctx context.Context, path string, opts Options) (*problem, error) {
	parsed, err := tptp.ReadFile(ctx, path, opts.Library)
	if err != nil {
		return nil, err
	}
	if len(parsed.Statements) == 0 {
		return nil, fmt.Errorf("%s: %w", path, ErrEmpty)
	}
	p := &problem{hasConjecture: parsed.HasConjecture()}
	if opts.Engine == SLD {
		p.program, err = sld.New(ctx, parsed)
		return p, err
	}
	set, err := clausify.Problem(ctx, parsed)
	if err != nil {
		return nil, err
	}
	p.Set = *set
	return p, nil
}
