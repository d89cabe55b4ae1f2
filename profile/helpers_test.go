package profile_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/profile"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) // fuzzing starts that
}

const ms = time.Millisecond

var policies = []profile.Policy{profile.Default, profile.BreadthFirst, profile.DepthFirst, profile.WorkStealing}

// sized returns short under -short, and otherwise full.
func sized[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}

// work takes exactly n milliseconds of a synctest bubble's clock.
func work(n int) { time.Sleep(time.Duration(n) * ms) }

// leaf works for n milliseconds, or until it is aborted.
func leaf(n int) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) { return leafOf(ctx, n) }
}

func leafOf(ctx context.Context, n int) (int, error) {
	select {
	case <-time.After(time.Duration(n) * ms):
		return n, nil
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

// record returns the profile of fn in a synctest bubble, where only sleeping takes time.
func record(t *testing.T, fn func(context.Context), opts ...profile.Option) (p *profile.Profile) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var err error
		_, p, err = profile.Record(t.Context(), func(ctx context.Context) (struct{}, error) {
			fn(ctx)
			return struct{}{}, nil
		}, opts...)
		require.NoError(t, err)
	})
	require.NoError(t, p.Check())
	return p
}

func simulate(t require.TestingT, p *profile.Profile, policy profile.Policy, workers int) *profile.Schedule {
	s, err := p.Simulate(policy, profile.Machine{Workers: workers})
	require.NoError(t, err)
	return s
}

// shape describes the graph of p, without the measured costs.
func shape(p *profile.Profile) (strands []string) {
	for _, s := range p.Strands {
		line := fmt.Sprint(p.Sites[s.Site], s.Fate, s.Waits, s.Depth)
		for _, e := range s.After {
			line += fmt.Sprint(" ", e.Kind, e.From)
		}
		if s.Fate == profile.Wasted {
			line += fmt.Sprint(" until ", s.Until)
		}
		strands = append(strands, line)
	}
	return strands
}

// must panics if err is not nil. It is for use inside a program that is being recorded.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func must2[A, B any](a A, b B, err error) (A, B) { return a, must(b, err) }
