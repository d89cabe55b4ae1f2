package futures

import (
	"context"
	"errors"
	"log"
	"net/http"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/sched"
)

func work(context.Context) (int, error) { return 0, nil }

var (
	errBad = errors.New("bad")
	kept   = future.New(context.Background(), work)
	quick  bool
)

func dropped(ctx context.Context, q pool.Query[int, int]) {
	future.New(ctx, work)             // want `^the future from future.New is neither read nor aborted: it is dropped$`
	_ = future.Go(ctx, work)          // want `future.Go .* dropped`
	var _ = future.New(ctx, work)     // want `dropped`
	_, _ = 1, (future.New(ctx, work)) // want `dropped`
	defer q.Ask(ctx, 0, 0)            // want `pool.Ask .* dropped`
	f := future.New[int](ctx, work)   // want `dropped`
	_ = f

	future.New(ctx, work) //tarai:ignore which is for this line alone
	future.New(ctx, work) // want `dropped`
	future.New(ctx, work) //tarai:ignored // want `dropped`
}

func lostOnSuccess(ctx context.Context) (int, error) {
	f := future.New(ctx, work) // want `before the return on line 41`
	if quick {
		return 0, nil
	}
	return f.Read(ctx)
}

func lostInTailCall(ctx context.Context) (int, error) {
	var f, g = future.New(ctx, work), future.New(ctx, work) // want `before the return`
	if quick {
		return g.Read(ctx)
	}
	g.Abort()
	return f.Read(ctx)
}

func lostWhenErrMayBeNil(ctx context.Context) (int, error) {
	f := future.New(ctx, work) // want `before the return`
	n, err := work(ctx)
	if n == 0 {
		return f.Read(ctx)
	}
	return n, err
}

func lostAtTheEnd(ctx context.Context) {
	if f := future.New(ctx, work); quick { // want `before the return`
		f.Abort()
	}
}

func lostWithNoTaskToFail() (int, error) {
	ctx := context.WithValue(context.Background(), 1, 2)
	f := future.New(ctx, work) // want `before the return`
	if quick {
		return 0, errBad
	}
	return f.Read(ctx)
}

func overwritten(ctx context.Context) {
	f := future.New(ctx, work) // want `before it is overwritten`
	f = future.New(ctx, work)
	f.Abort()
	for {
		g := future.New(ctx, work) // want `before it is overwritten`
		if quick {
			continue
		}
		g.Abort()
	}
}

func lostAfterTimeOut(ctx context.Context, timeOut chan int) {
	onlyCompared := future.New(ctx, work) // want `dropped`
	log.Print(onlyCompared != nil)
	f := future.New(ctx, work) // want `before the return`
	select {
	case <-f.Done():
		f.Read(ctx)
	case <-timeOut:
	}
}

func droppedInRequest(r *http.Request) {
	future.Go(r.Context(), work) // want `dropped`
}

// Nothing below is reported.

func abortedAfterTimeOut(ctx context.Context, timeOut chan int) {
	f := future.New(ctx, work)
	select {
	case <-f.Done():
	case <-ctx.Done():
		return
	case <-timeOut:
		f.Abort()
	}
}

func failureAborts(ctx context.Context) (n int, err error) {
	f, g := future.New(ctx, work), future.New(ctx, work)
	if abort.Requested(ctx) {
		return 0, nil
	}
	select {
	case <-ctx.Done():
		return
	default:
	}
	if quick {
		return 0, errBad
	}
	if n, err = work(ctx); err != nil {
		return
	}
	if _, err := f.Read(ctx); err != nil {
		return 0, err
	}
	if n < 0 {
		return 0, errors.New("negative")
	}
	return g.Read(ctx)
}

func droppedUntilAborted(outer context.Context) {
	flagged, flag := abort.WithFlag(outer)
	future.Go(flagged, work)
	flag.Raise()
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	future.Go(ctx, work)
	sched.Run(outer, func(ctx context.Context) (int, error) {
		future.Go(ctx, work)
		return work(ctx)
	})
}

func endOfContextAborts(ctx context.Context, r *http.Request) {
	sched.Run(ctx, func(ctx context.Context) (int, error) {
		if f := future.New(ctx, work); quick {
			return f.Read(ctx)
		}
		return 0, nil
	})
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if f, g := future.New(ctx, work), future.Go(r.Context(), work); quick {
		plet.Let2(ctx, f.Read, g.Read)
	}
}

func escapes(ctx context.Context, c chan *future.Future[int], list []*future.Future[int]) (result *future.Future[int]) {
	kept = future.New(ctx, work)
	list[0] = future.New(ctx, work)
	c <- future.New(ctx, work)
	result = future.New(ctx, work)
	f := future.New(ctx, work)
	list = append(list, f)
	var later *future.Future[int]
	defer func() { later.Abort() }()
	later = future.New(ctx, work)
	return
}

func used(ctx context.Context, n int) {
	future.New(ctx, work).Abort()
	deferred := future.New(ctx, work)
	defer deferred.Abort()
	awaited := future.New(ctx, work)
	<-awaited.Done()

	var sometimes *future.Future[int]
	if quick {
		sometimes = future.New(ctx, work)
	}
	if quick {
		sometimes.Abort()
	}

	f := future.New(ctx, work)
	if n < 0 {
		panic("negative")
	} else if n == 0 {
		log.Fatal("zero")
	}
	for range n {
		f.Read(ctx)
	}

	future.Go(context.WithoutCancel(ctx), work)
	_, resolve := future.NewPromise[int]()
	resolve(0, nil)
}
