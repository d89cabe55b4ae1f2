package promises

import (
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// These tests are about the cost of a fork: the forms that take no closure allocate nothing, and the elided
// path is inlined.

func sleepFor(_ ctxT, d time.Duration) (int, error) {
	time.Sleep(d)
	return 1, nil
}

func sleepForOn[E any](ctx ctxT, _ E, d time.Duration) (int, error) { return sleepFor(ctx, d) }

func sleepAndMiss[E any](ctx ctxT, _ E, d time.Duration) (int, bool, error) {
	v, err := sleepFor(ctx, d)
	return v, false, err
}

// closureFree each make one fork, whose operands sleep for d. The merge and keep callbacks capture a variable,
// which must not escape to the heap.
var closureFree = map[string]func(ctx ctxT, d time.Duration){
	"Args2": func(ctx ctxT, d time.Duration) { _, _, _ = plet.Args2(ctx, sleepFor, d, d) },
	"Fold": func(ctx ctxT, d time.Duration) {
		merges := 0
		_, _ = plet.Fold(ctx, d, []time.Duration{d, d, d}, sleepForOn, func(a, b int) int { merges++; return a + b })
	},
	"LetOn": func(ctx ctxT, d time.Duration) {
		calls := 0
		_, _, _, _ = specmv.LetOn(ctx, d, sleepFor, func(int) bool { calls++; return calls > 0 }, sleepFor)
	},
	"FirstOn": func(ctx ctxT, d time.Duration) {
		_, _, _ = specmv.FirstOn(ctx, d, []time.Duration{d, d, d}, sleepAndMiss)
	},
	"UntilOn": func(ctx ctxT, d time.Duration) {
		_, _ = specmv.UntilOn(ctx, d, []time.Duration{d, d, d}, sleepForOn, never)
	},
	"Backtrack": func(ctx ctxT, d time.Duration) {
		_, _, _ = specmv.Backtrack(ctx, noState{}, []time.Duration{d, d, d}, sleepAndMiss)
	},
	"AnyOn": func(ctx ctxT, d time.Duration) {
		_, _, _ = specmv.AnyOn(ctx, d, []time.Duration{d, d, d}, sleepAndMiss)
	},
	"BacktrackAny": func(ctx ctxT, d time.Duration) {
		_, _, _ = specmv.BacktrackAny(ctx, noState{}, []time.Duration{d, d, d}, sleepAndMiss)
	},
	"BacktrackFold": func(ctx ctxT, d time.Duration) {
		merges := 0
		_, _ = specmv.BacktrackFold(ctx, noState{}, []time.Duration{d, d, d}, sleepForOn, func(a, b int) int { merges++; return a + b })
	},
}

func TestClosureFreeFormsAllocateNothing(t *testing.T) {
	for name, fork := range closureFree {
		for path, d := range map[string]time.Duration{"elided": 0, "published": tick} {
			bubble(t, name+", "+path, func(t *testing.T) {
				allowed := 0.0
				if name == "UntilOn" && !inlinesAsUsual() {
					allowed = 1 // its results
				}
				stats := run(1, func(ctx ctxT) {
					assert.LessOrEqual(t, testing.AllocsPerRun(5, func() {
						for range warmUps {
							fork(ctx, d)
						}
					}), allowed*warmUps+warmUps/100) // other goroutines' allocations are counted too
				})
				assert.Equal(t, d == 0, stats.Elided > 0)
			})
		}
	}
}

// inlinesAsUsual reports whether this binary was built without the flags that change what the compiler
// inlines.
func inlinesAsUsual() bool {
	info, _ := debug.ReadBuildInfo()
	return testing.CoverMode() == "" && !slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-race" || s.Key == "-gcflags"
	})
}

// compiledCallers returns the entries of the compiled functions on the stack, innermost first.
func compiledCallers() (entries []uintptr) {
	pcs := make([]uintptr, 64)
	for _, pc := range pcs[:runtime.Callers(2, pcs)] {
		entries = append(entries, runtime.FuncForPC(pc-1).Entry())
	}
	return slices.Compact(entries)
}

// sourceFunctions returns the names of the functions whose code is in the compiled function at entry.
func sourceFunctions(entry uintptr) (names []string) {
	for pc := entry; pc < entry+1<<16; pc++ {
		fn := runtime.FuncForPC(pc)
		if fn == nil || fn.Entry() != entry {
			break
		}
		names = append(names, fn.Name()[strings.LastIndexByte(fn.Name(), '/')+1:])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestTheElidedPathIsInlinedIntoItsCaller(t *testing.T) {
	if !inlinesAsUsual() {
		t.Skip("this build does not inline as usual")
	}
	for name, f := range forms {
		eliding(t, name, func(t *testing.T, ctx ctxT) {
			var callers []uintptr
			f.warmUp(ctx)
			_, _ = f(ctx, value(0), func(ctxT) (int, error) { callers = compiledCallers(); return 0, nil })
			entry := reflect.ValueOf(f).Pointer()
			require.Contains(t, callers, entry)
			for _, caller := range callers[:slices.Index(callers, entry)] {
				assert.Contains(t, runtime.FuncForPC(caller).Name(), "/promises.", "a frame between the fork and its operand")
			}
			assert.Contains(t, sourceFunctions(entry), "core.HasPermit")
		})
	}
}
