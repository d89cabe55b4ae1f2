package promises

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests check that a wrong call panics at once, with a message that names the mistake.

func panicMessage(fn func()) (message string) {
	defer func() { message, _ = recover().(string) }()
	fn()
	return ""
}

// orNil returns fn, or nil if missing.
func orNil[F any](fn F, missing bool) (zero F) {
	if missing {
		return zero
	}
	return fn
}

func TestMisuseNilFunctionOrContext(t *testing.T) {
	one, yes := value(1), value(true)
	two := func(ctxT) (int, int, error) { return 1, 2, nil }
	step := func(ctxT, *path, int) (int, bool, error) { return 0, false, nil }
	body := func(ctxT, *plet.Scope) (int, error) { return 0, nil }
	for name, use := range map[string]func(ctx ctxT, missing bool){
		"sched.Run":           func(ctx ctxT, m bool) { _, _ = sched.Run(ctx, orNil(one, m)) },
		"sched.Blocking":      func(ctx ctxT, m bool) { sched.Blocking(ctx, orNil(func() {}, m)) },
		"future.New":          func(ctx ctxT, m bool) { future.New(ctx, orNil(one, m)) }, //tarai:ignore only the call is tested
		"future.Go":           func(ctx ctxT, m bool) { future.Go(ctx, orNil(one, m)) },  //tarai:ignore only the call is tested
		"future.All":          func(ctx ctxT, m bool) { _, _ = future.All(ctx, one, orNil(one, m)) },
		"future.Any":          func(ctx ctxT, m bool) { _, _ = future.Any(ctx, one, orNil(one, m)) },
		"plet.Let2":           func(ctx ctxT, m bool) { _, _, _ = plet.Let2(ctx, one, orNil(one, m)) },
		"plet.Let3":           func(ctx ctxT, m bool) { _, _, _, _ = plet.Let3(ctx, one, one, orNil(one, m)) },
		"plet.Args2":          func(ctx ctxT, m bool) { _, _, _ = plet.Args2(ctx, orNil(fib, m), 1, 2) },
		"plet.Fold":           func(ctx ctxT, m bool) { _, _ = plet.Fold(ctx, 0, nil, orNil(callOn, m), add[int]) },
		"plet.Fold merge":     func(ctx ctxT, m bool) { _, _ = plet.Fold(ctx, 0, nil, callOn, orNil(add[int], m)) },
		"specmv.LetOn":        func(ctx ctxT, m bool) { _, _, _, _ = specmv.LetOn(ctx, one, call, never, orNil(call, m)) },
		"specmv.LetOn eager":  func(ctx ctxT, m bool) { _, _, _, _ = specmv.LetOn(ctx, one, orNil(call, m), never, call) },
		"specmv.LetOn keep":   func(ctx ctxT, m bool) { _, _, _, _ = specmv.LetOn(ctx, one, call, orNil(never, m), call) },
		"specmv.FirstOn":      func(ctx ctxT, m bool) { _, _, _ = specmv.FirstOn(ctx, 0, nil, orNil(findOn, m)) },
		"specmv.UntilOn":      func(ctx ctxT, m bool) { _, _ = specmv.UntilOn(ctx, 0, nil, orNil(callOn, m), never) },
		"specmv.UntilOn stop": func(ctx ctxT, m bool) { _, _ = specmv.UntilOn(ctx, 0, nil, callOn, orNil(never, m)) },
		"plet.And":            func(ctx ctxT, m bool) { _, _ = plet.And(ctx, yes, orNil(yes, m)) },
		"plet.Or":             func(ctx ctxT, m bool) { _, _ = plet.Or(ctx, yes, orNil(yes, m)) },
		"plet.Plus":           func(ctx ctxT, m bool) { _, _ = plet.Plus(ctx, orNil(body, m)) },
		"specmv.Let":          func(ctx ctxT, m bool) { _, _, _, _ = specmv.Let(ctx, one, never, orNil(one, m)) },
		"specmv.Let2":         func(ctx ctxT, m bool) { _, _, _, _, _ = specmv.Let2(ctx, one, orNil(never, m), two) },
		"specmv.Until":        func(ctx ctxT, m bool) { _, _ = specmv.Until(ctx, nil, call, orNil(never, m)) },
		"specmv.First":        func(ctx ctxT, m bool) { _, _, _ = specmv.First(ctx, nil, orNil(find, m)) },
		"specmv.Backtrack":    func(ctx ctxT, m bool) { _, _, _ = specmv.Backtrack(ctx, new(path), nil, orNil(step, m)) },
		"specmv.Any":          func(ctx ctxT, m bool) { _, _, _ = specmv.Any(ctx, nil, orNil(find, m)) },
		"specmv.AnyOn":        func(ctx ctxT, m bool) { _, _, _ = specmv.AnyOn(ctx, 0, nil, orNil(findOn, m)) },
		"specmv.BacktrackAny": func(ctx ctxT, m bool) { _, _, _ = specmv.BacktrackAny(ctx, new(path), nil, orNil(step, m)) },
		"par.For":             func(ctx ctxT, m bool) { _ = par.For(ctx, 0, orNil(func(ctxT, int) error { return nil }, m)) },
		"par.Map":             func(ctx ctxT, m bool) { _, _ = par.Map(ctx, nil, orNil(call, m)) },
		"par.MapSeq":          func(ctx ctxT, m bool) { par.MapSeq(ctx, orNil(naturals(nil), m), fib) },
		"specmv.BacktrackFold": func(ctx ctxT, m bool) {
			_, _ = specmv.BacktrackFold(ctx, noState{}, nil, orNil(sleepForOn[noState], m), add[int])
		},
		"specmv.BacktrackFold merge": func(ctx ctxT, m bool) {
			_, _ = specmv.BacktrackFold(ctx, noState{}, nil, sleepForOn, orNil(add[int], m))
		},
		"par.Filter": func(ctx ctxT, m bool) {
			_, _ = par.Filter(ctx, nil, orNil(func(ctxT, int) (bool, error) { return true, nil }, m))
		},
		"par.Reduce":         func(ctx ctxT, m bool) { _, _ = par.Reduce(ctx, []float64{1}, sumOfRun, orNil(add[float64], m)) },
		"par.Scan":           func(ctx ctxT, m bool) { _, _ = par.Scan(ctx, nil, orNil(add[int], m)) },
		"par.SortFunc":       func(ctx ctxT, m bool) { _ = par.SortFunc(ctx, []int{}, orNil(add[int], m)) },
		"par.SortStableFunc": func(ctx ctxT, m bool) { _ = par.SortStableFunc(ctx, []int{}, orNil(add[int], m)) },
	} {
		function, _, _ := strings.Cut(name, " ")
		for when, calls := range map[string]int{"at first": 0, "during elision": warmUps} {
			onWorkers(t, name+", "+when, 2, func(t *testing.T, task ctxT) {
				messageOf := func(ctx ctxT, missing bool) string {
					for range calls {
						use(task, false)
					}
					return panicMessage(func() { use(ctx, missing) })
				}
				assert.Equal(t, "tarai: "+function+" called with a nil context", messageOf(nil, false))
				for _, ctx := range []ctxT{background, task} {
					assert.Equal(t, "tarai: "+function+" called with a nil function", messageOf(ctx, true))
				}
			})
		}
	}
}

func TestMisuseOfValues(t *testing.T) {
	var noContext ctxT
	var ended *plet.Scope
	var v *plet.Var[int]
	_, _ = plet.Plus(background, func(_ ctxT, s *plet.Scope) (int, error) {
		ended, v = s, plet.Bind(s, value(1))
		return 0, nil
	})
	promise, _ := future.NewPromise[int]()
	for _, c := range []struct {
		want string
		use  func()
	}{
		{"Read called on a nil or zero Future", func() { _, _ = new(future.Future[int]).Read(background) }},
		{"Abort called on a nil or zero Future", new(future.Future[int]).Abort},
		{"Done called on a nil or zero Future", func() { (*future.Future[int])(nil).Done() }},
		{"Future.Read called with a nil context", func() { _, _ = promise.Read(noContext) }},
		{"plet.Bind called after its plet.Plus has returned", func() { plet.Bind(ended, value(1)) }},
		{"plet.Bind called with a Scope that was not made by plet.Plus", func() { plet.Bind(new(plet.Scope), value(1)) }},
		{"plet.Bind called with a nil function", func() { plet.Bind[int](ended, nil) }},
		{"plet.Bind2 called with a nil function", func() { plet.Bind2[int, int](ended, nil) }},
		{"Get called on a nil or zero Var", func() { _, _ = new(plet.Var[int]).Get(background) }},
		{"Get called on a nil or zero Var", func() { _, _, _ = (*plet.Var2[int, int])(nil).Get(background) }},
		{"Var.Get called with a nil context", func() { _, _ = v.Get(noContext) }},
		{"abort.WithFlag called with a nil context", func() { abort.WithFlag(noContext) }},
		{"nil context", func() { abort.Requested(noContext) }},
		{"nil context", func() { _ = abort.Check(noContext) }},
		{"Flag that was not made by abort.WithFlag", new(abort.Flag).Raise},
		{"nil Option", func() { _, _ = sched.Run(background, value(1), nil) }},
	} {
		assert.Contains(t, panicMessage(c.use), c.want)
	}
}
