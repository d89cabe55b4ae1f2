package wrong

import (
	"context"
	"net/http"
	"time"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
	"github.com/tarai/tarai/vet/testdata/library"
)

var global context.Context

func fetch(ctx context.Context) (int, error) { return 0, ctx.Err() }
func count(context.Context) int              { return 0 }

func sources(ctx context.Context, r *http.Request, all []context.Context) {
	plet.Or(ctx, func(_ context.Context) (bool, error) {
		return abort.Requested(ctx), nil // want `^operand of plet.Or uses the captured ctx in place of its own context$`
	})
	future.All(ctx,
		func(ctx context.Context) (int, error) { return fetch(global) },               // want `the stored global`
		func(ctx context.Context) (int, error) { return fetch(library.Base) },         // want `the stored library.Base`
		func(ctx context.Context) (int, error) { return fetch(context.Background()) }, // want `uses context.Background\(\)`
		func(ctx context.Context) (int, error) { return fetch(context.TODO()) },       // want `uses context.TODO\(\)`
		func(ctx context.Context) (int, error) { return fetch(r.Context()) },          // want `the captured r.Context\(\)`
		func(ctx context.Context) (int, error) { return fetch(all[0]) },               // want `the captured all\[0\]`
	)
}

type wrapper struct{ context.Context }

func uses(outer context.Context, f *future.Future[int], wrapped wrapper) {
	future.Any(outer,
		func(context.Context) (int, error) { return count(outer), nil },     // want `captured outer`
		func(context.Context) (int, error) { return 0, outer.Err() },        // want `captured outer`
		func(context.Context) (int, error) { return f.Read(outer) },         // want `captured outer`
		func(context.Context) (int, error) { return fetch(wrapped) },        // want `captured wrapped`
		func(context.Context) (int, error) { return fetch(wrapper{outer}) }, // want `captured outer`
		func(context.Context) (int, error) {
			<-outer.Done() // want `captured outer`
			return fetch(outer)
		},
		func(ctx context.Context) (int, error) {
			select {
			case <-ctx.Done():
				return 0, ctx.Err()
			default:
				return fetch(outer) // want `captured outer`
			}
		},
		func(ctx context.Context) (n int, err error) {
			sched.Blocking(ctx, func() { n, err = fetch(outer) }) // want `captured outer`
			return n, err
		},
		func(context.Context) (int, error) {
			try := func() (int, error) { return fetch(outer) } // want `captured outer`
			return try()
		},
	)
}

func derived(outer context.Context) {
	future.All(outer,
		func(ctx context.Context) (int, error) {
			ctx, cancel := context.WithTimeout(outer, time.Second) // want `captured outer`
			defer cancel()
			return 0, ctx.Err()
		},
		func(ctx context.Context) (int, error) {
			flagged, _ := abort.WithFlag(context.WithValue(outer, 1, 2)) // want `captured outer`
			var again = flagged
			return fetch(again)
		},
	)
}

type solver struct{ ctx context.Context }

func (s *solver) method(_ context.Context) (int, error) { return fetch(s.ctx) } // want `the stored s.ctx`

func named(context.Context, int) (int, error) { return fetch(global) } // want `plet.Args2 uses the stored global`

func generic[X any](_ context.Context, s *solver, _ X) (int, bool, error) {
	return 0, false, abort.Check(s.ctx) // want `specmv.FirstOn uses the stored s.ctx`
}

func maker(outer context.Context) func(context.Context) (int, error) {
	return func(context.Context) (int, error) { return fetch(outer) } // want `captured outer`
}

func kindsOfOperand(ctx context.Context, s *solver, c *library.Client) {
	plet.Let3(ctx, s.method, s.method, maker(ctx))
	plet.Args2(ctx, named, 1, 2)
	specmv.FirstOn(ctx, s, []int{1}, generic[int])
	plet.Let2(ctx, c.Get, c.GetTwice) // want `^operand Get of plet.Let2 uses the stored c.ctx`

	var recursive func(context.Context, int) (int, error)
	recursive = func(_ context.Context, n int) (int, error) {
		a, _, err := plet.Args2(ctx, recursive, n-1, n-2) // want `captured ctx`
		return a, err
	}

	fns := []func(context.Context) (int, error){func(context.Context) (int, error) { return fetch(ctx) }} // want `captured ctx`
	fns = append(fns, func(context.Context) (int, error) { return fetch(ctx) })                           // want `captured ctx`
	fns[0] = func(context.Context) (int, error) { return fetch(ctx) }                                     // want `captured ctx`
	future.All(ctx, fns...)

	pool.Handle(pool.New[int](), pool.NewKind[int]("k"), func(context.Context, int) error { return ctx.Err() }) // want `pool.Handle`
}

func nested(ctx context.Context) {
	par.For(ctx, 2, func(_ context.Context, i int) error {
		return par.For(ctx, i, func(context.Context, int) error { // want `captured ctx`
			return abort.Check(ctx) // want `captured ctx`
		})
	})
}

func namesThatAreTaken(ctx, outer context.Context) {
	future.All(ctx,
		func(context.Context) (int, error) {
			ctx, cancel := context.WithCancel(ctx) // want `captured ctx`
			defer cancel()
			return fetch(ctx)
		},
		func(context.Context) (int, error) {
			taskCtx := ctx.Value(1)
			n, err := fetch(outer) // want `captured outer`
			return n + taskCtx.(int), err
		},
		func(ctx context.Context) (int, error) {
			for ctx := range 3 {
				return ctx + count(outer), nil // want `captured outer`
			}
			return 0, nil
		},
	)
}

func variablesLeftUnused(ctx context.Context, solvers []*solver, more chan context.Context) {
	shared, cancel := context.WithCancel(ctx) // this comment stays
	defer cancel()
	plet.Let2(ctx,
		func(context.Context) (int, error) { return fetch(shared) }, // want `captured shared`
		func(context.Context) (int, error) { return fetch(shared) }, // want `captured shared`
	)
	for i, s := range solvers {
		sched.Run(ctx, func(context.Context) (int, error) { return fetch(s.ctx) })          // want `s.ctx`
		sched.Run(ctx, func(context.Context) (int, error) { return fetch(solvers[i].ctx) }) // want `solvers\[i\].ctx`
	}
	if c := global; ctx != nil {
		sched.Run(ctx, func(context.Context) (int, error) { return fetch(c) }) // want `captured c`
	}
	select {
	case c := <-more:
		sched.Run(ctx, func(context.Context) (int, error) { return fetch(c) }) // want `captured c`
	}
	switch c := global; { // there is no fix for this one
	default:
		sched.Run(ctx, func(context.Context) (int, error) { return fetch(c) }) // want `captured c`
	}
}

func retry(fn func() (int, error)) (int, error) { return fn() }

type job struct{ ctx context.Context }

func indirect(outer context.Context, jobs []*job, group interface {
	Go(func())
	Wait()
}) {
	future.All(outer,
		func(ctx context.Context) (int, error) {
			return retry(func() (int, error) { return fetch(outer) }) // want `captured outer`
		},
		func(ctx context.Context) (int, error) {
			group.Go(func() { fetch(outer) }) // want `captured outer`
			group.Wait()
			return 0, nil
		},
		func(ctx context.Context) (int, error) {
			j := jobs[0]
			_ = j
			return fetch(j.ctx) // want `stored j.ctx`
		},
	)
}
