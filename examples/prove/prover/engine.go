package prover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/derivation"
	"github.com/tarai/tarai/examples/prove/proof"
	"github.com/tarai/tarai/examples/prove/roo"
	"github.com/tarai/tarai/examples/prove/sld"
	"github.com/tarai/tarai/examples/prove/tableau"
	"github.com/tarai/tarai/future"
)

// An Engine is a way to search. It can be the value of a flag, through flag.TextVar.
type Engine uint8

// The engines.
const (
	Auto    Engine = iota // a race of Tableau and Roo
	Tableau               // connection tableaux, with the same proof at any number of workers
	Roo                   // saturation
	SLD                   // Prolog, for Horn problems, with every answer to a question
)

var engineNames = []string{"auto", "tableau", "roo", "sld"}

// String returns the engine's name, in lower case.
func (e Engine) String() string {
	if int(e) >= len(engineNames) {
		return fmt.Sprintf("Engine(%d)", uint8(e))
	}
	return engineNames[e]
}

// MarshalText returns the engine's name.
func (e Engine) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText sets e to the engine with this name.
func (e *Engine) UnmarshalText(name []byte) error {
	i := slices.Index(engineNames, string(name))
	if i < 0 {
		return errors.New("the engines are auto, tableau, roo and sld")
	}
	*e = Engine(i)
	return nil
}

// An attempt is the state of one call of [Prove]. It has a method for each engine, which writes only that
// engine's part of the outcome, and returns a settled status or an error.
type attempt struct {
	*problem
	opts    Options
	outcome *Outcome
	outside context.Context // the context of Prove, outside its sched.Run
}

// A verdict is a settled status and the engine that reached it.
type verdict struct {
	status Status
	engine Engine
}

func (a attempt) search(ctx context.Context) (verdict, error) {
	switch a.opts.Engine {
	case Auto:
		return a.race(ctx)
	case Tableau:
		return a.tableau(ctx, nil)
	case Roo:
		return a.roo(ctx, nil)
	case SLD:
		return a.sld(ctx)
	}
	return verdict{}, fmt.Errorf("there is no %v", a.opts.Engine)
}

var (
	errOutOfRoom = errors.New("every strategy has met a limit on the size of a proof")
	errLost      = errors.New("nothing more follows, but some clauses were discarded for their size")
)

// tableau runs the tableau engine. If pause is not nil, tableau calls it whenever the search is able to wait.
func (a attempt) tableau(ctx context.Context, pause func(context.Context)) (verdict, error) {
	var clauses []*term.Clause
	// On huge terms, building the matrix is slow to notice that its context has ended. So it runs outside the
	// sched.Run, which would otherwise wait for it.
	matrix, err := future.Go(a.outside, func(ctx context.Context) (*tableau.Matrix, error) {
		equality, err := clausify.EqualityAxioms(ctx, a.Clauses)
		if err != nil {
			return nil, err
		}
		clauses = slices.Concat(a.Clauses, equality)
		return tableau.NewMatrix(ctx, clauses)
	}).Read(ctx)
	if err != nil {
		return verdict{}, err
	}
	r, err := tableau.Search(ctx, matrix, func(r tableau.Result) {
		if a.opts.Progress != nil {
			a.opts.Progress(r)
		}
		if pause != nil {
			pause(ctx)
		}
	})
	switch a.outcome.Search = r; {
	case err != nil:
		return verdict{}, err
	case r.Verdict == tableau.Refuted:
		return a.refuted(ctx, Tableau, proof.Check(r.Proof, clauses))
	case r.Verdict == tableau.Unknown:
		return verdict{}, errOutOfRoom
	}
	return a.satisfied(Tableau)
}

// roo runs the saturation engine. It calls pause as tableau does.
func (a attempt) roo(ctx context.Context, pause func(context.Context)) (verdict, error) {
	r, err := roo.Search(ctx, a.Clauses, roo.Options{Memory: a.opts.Memory, Progress: a.opts.RooProgress, Pause: pause})
	switch a.outcome.Roo = r; {
	case err != nil:
		return verdict{}, err
	case r.Proof != nil:
		return a.refuted(ctx, Roo, derivation.Check(ctx, r.Proof, a.Clauses))
	case !r.Saturated:
		return verdict{}, errLost
	}
	return a.satisfied(Roo)
}

// sld runs the Prolog engine. One answer is enough to settle a question. If answers may be missing, the result's
// Reason says why.
func (a attempt) sld(ctx context.Context) (verdict, error) {
	r, err := a.program.Solve(ctx, sld.Options{MaxDepth: a.opts.MaxDepth, MaxBytes: a.opts.Memory})
	if errors.Is(err, context.DeadlineExceeded) && !r.Complete {
		r.Reason = "the search ran out of time"
	} else if err != nil && !r.Complete {
		r.Reason = err.Error()
	}
	switch a.outcome.SLD = r; {
	case r.Verdict == sld.Proved:
		return a.refuted(ctx, SLD, nil)
	case err != nil:
		return verdict{}, err
	case r.Verdict == sld.Unknown:
		return verdict{}, errors.New(r.Reason)
	}
	return a.satisfied(SLD)
}

// refuted returns the verdict for a refutation of the clauses. rejection is the proof checker's error, or nil.
func (a attempt) refuted(ctx context.Context, by Engine, rejection error) (verdict, error) {
	switch {
	case rejection != nil && ctx.Err() != nil:
		return verdict{}, context.Cause(ctx)
	case rejection != nil:
		return verdict{}, fmt.Errorf("the checker rejects the proof that was found, which is a bug in the prover: %w", rejection)
	case a.hasConjecture:
		return verdict{Theorem, by}, nil
	}
	return verdict{Unsatisfiable, by}, nil
}

// satisfied returns the verdict for clauses that have a model.
func (a attempt) satisfied(by Engine) (verdict, error) {
	switch {
	case a.Omitted != "":
		return verdict{}, fmt.Errorf("no proof was found, but the prover does not know %s", a.Omitted)
	case a.hasConjecture:
		return verdict{CounterSatisfiable, by}, nil
	}
	return verdict{Satisfiable, by}, nil
}
