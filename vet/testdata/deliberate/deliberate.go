// Package deliberate has nothing to report.
package deliberate

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/vet/testdata/library"
)

func fetch(ctx context.Context) (int, error) { return 0, ctx.Err() }
func count(context.Context) int              { return 0 }
func alive(ctx context.Context) error        { return ctx.Err() }
func merge(a, _ context.Context) context.Context {
	return a
}

type logger interface {
	Info(context.Context, string)
}

func values(outer context.Context, log logger) {
	par.For(outer, 2, func(context.Context, int) error {
		fmt.Println(outer.Value(1), outer, outer == nil)
		outer.Deadline()
		pprof.Label(outer, "request")
		slog.InfoContext(outer, "item")
		slog.Default().Log(outer, slog.LevelInfo, "item")
		log.Info(outer, "item")
		_, err := library.User(context.WithValue(outer, 1, 2))
		return err
	})
}

type server struct{ shutdown context.Context }

func detachedOrMerged(outer context.Context) {
	detached, cancel := context.WithTimeout(context.WithoutCancel(outer), time.Second)
	defer cancel()
	s := server{shutdown: detached}
	future.All(outer,
		func(context.Context) (int, error) { return fetch(detached) },
		func(context.Context) (int, error) { return fetch(s.shutdown) },
		func(context.Context) (int, error) { return fetch(context.WithoutCancel(outer)) },
		func(ctx context.Context) (int, error) { return fetch(merge(outer, ctx)) },
		func(ctx context.Context) (int, error) {
			timed, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return fetch(merge(outer, timed))
		},
		func(ctx context.Context) (int, error) {
			both, cancel := context.WithCancel(outer)
			defer context.AfterFunc(ctx, cancel)()
			return fetch(both)
		},
		func(ctx context.Context) (int, error) {
			both, cancel := context.WithCancel(ctx)
			context.AfterFunc(outer, cancel)
			return fetch(both)
		},
		func(ctx context.Context) (int, error) {
			select {
			case <-ctx.Done():
			case <-outer.Done():
			}
			return fetch(context.Background())
		},
		func(ctx context.Context) (int, error) {
			if outer.Err() != nil || abort.Requested(outer) || alive(outer) != nil {
				return count(outer), context.Cause(outer)
			}
			return fetch(ctx)
		},
	)
}

func cleanUp(outer context.Context, once *sync.Once) {
	future.All(outer,
		func(context.Context) (int, error) {
			defer fetch(context.Background())
			defer func() { fetch(outer) }()
			go fetch(outer)
			undo := func() { fetch(outer) }
			defer undo()
			once.Do(func() { fetch(outer) })
			return 0, nil
		},
		func(ctx context.Context) (int, error) {
			if _, err := fetch(ctx); err != nil {
				return fetch(context.Background())
			}
			return 0, nil
		},
		func(ctx context.Context) (int, error) {
			fetch(ctx)
			report, cancel := context.WithTimeout(context.Background(), 1)
			defer cancel()
			return fetch(report)
		},
	)
}

type worker struct{ ctx context.Context }

func (w *worker) reset(ctx context.Context) { w.ctx = ctx }

func storedFirst(outer context.Context, w *worker, each []context.Context) {
	future.All(outer,
		func(ctx context.Context) (int, error) { w.ctx = ctx; return fetch(w.ctx) },
		func(ctx context.Context) (int, error) { w.reset(ctx); return fetch(w.ctx) },
		func(ctx context.Context) (int, error) { own := worker{ctx}; return fetch(own.ctx) },
		func(ctx context.Context) (int, error) { each[0] = ctx; return fetch(each[0]) },
		func(ctx context.Context) (int, error) { outer = ctx; return fetch(outer) },
	)
	future.All(outer,
		func(ctx context.Context) (int, error) {
			if ctx == nil {
				ctx = context.Background()
			}
			return fetch(ctx)
		},
		func(ctx context.Context) (int, error) {
			chosen := outer
			if w != nil {
				chosen = ctx
			}
			return fetch(chosen)
		},
	)
}

func notOperands(outer context.Context) {
	other := func(context.Context) (int, error) { return fetch(outer) }
	other(outer)
	plet.Args2(outer, func(ctx context.Context, fn func(context.Context) (int, error)) (int, error) { return fn(ctx) }, other, other)
	plet.Args2(outer, func(_, given context.Context) (int, error) { return fetch(given) }, outer, outer)
	par.Map(outer, []int{1}, func(context.Context, int) (func(), error) { return func() { fetch(outer) }, nil })
}

// declared is silenced as a whole.
//
//tarai:ignore it must finish
func declared(context.Context) (int, error) { return fetch(context.TODO()) }

func ignored(outer context.Context, c *library.Client) {
	future.All(outer, declared, func(context.Context) (int, error) {
		return fetch(outer) //tarai:ignore it must finish
	})
	//tarai:ignore they must finish,
	// for a reason that takes two lines
	future.All(outer, c.Get, func(context.Context) (int, error) {
		return fetch(outer)
	})
}
