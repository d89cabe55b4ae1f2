package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/pool"
)

func output(t *testing.T, args string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	require.Zero(t, run(t.Context(), strings.Fields(args), &stdout, &stderr), stderr.String())
	return stdout.String()
}

func figure(t *testing.T, output, name string) float64 {
	t.Helper()
	_, rest, _ := strings.Cut(output, name+": ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err, output)
	return value
}

const small = "-chains 2 -walkers 1100 -blocks 1"

func TestSameAtAnyNumberOfWorkers(t *testing.T) {
	serial := output(t, small+" -workers 1")
	assert.Regexp(t, `, [1-9]\d* brood\nenergy: [\d.]+\n$`, serial)
	assert.Equal(t, serial, output(t, small+" -workers 2"))
	assert.Equal(t, serial, output(t, small+" -workers 7"))
	assert.NotEqual(t, figure(t, serial, "energy"), figure(t, output(t, small+" -seed 2"), "energy"))
}

func TestFindsTheExactEnergy(t *testing.T) {
	seeds := 3
	if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		out := output(t, fmt.Sprint("-chains 12 -walkers 200 -blocks 2 -seed ", seed))
		standardError := figure(t, out, "standard error")
		assert.InDelta(t, exactEnergy, figure(t, out, "energy"), 4*standardError, out)
		assert.Greater(t, math.Abs(figure(t, out, "trial function alone")-exactEnergy), 20*standardError, out)
	}
}

func TestExactTrialFunctionHasNoError(t *testing.T) {
	out := output(t, "-chains 2 -walkers 100 -blocks 1 -alpha 1")
	assert.InDelta(t, exactEnergy, figure(t, out, "energy"), 1e-12)
	assert.InDelta(t, 0, figure(t, out, "standard error"), 1e-12)
}

func throughGob[T any](value T) (copied T, err error) {
	var wire bytes.Buffer
	if err := gob.NewEncoder(&wire).Encode(value); err != nil {
		return copied, err
	}
	err = gob.NewDecoder(&wire).Decode(&copied)
	return copied, err
}

// remote treats a handler as another process might: it is run twice, and its unit and answer are copies.
func remote[U, A any](handler func(context.Context, U) (A, error)) func(context.Context, U) (A, error) {
	return func(ctx context.Context, unit U) (answer A, err error) {
		if unit, err = throughGob(unit); err != nil {
			return answer, err
		}
		for range 2 {
			if answer, err = handler(ctx, unit); err != nil {
				return answer, err
			}
		}
		return throughGob(answer)
	}
}

func TestHandlersNeedOnlyTheirUnits(t *testing.T) {
	s, err := parse(strings.Fields(small), t.Output())
	require.NoError(t, err)
	p := pool.New[struct{}]()
	pool.Answer(p, chains, remote(runChain))
	pool.Answer(p, samples, remote(runSample))
	pool.Answer(p, walks, remote(runWalk))
	pool.Answer(p, broods, remote(runBrood))
	var e estimate
	_, err = p.Run(t.Context(), func(ctx context.Context) (err error) {
		e, err = s.experiment.run(ctx)
		return err
	})
	require.NoError(t, err)
	assert.Equal(t, figure(t, output(t, small), "energy"), e.energy)
}

func TestBadFlags(t *testing.T) {
	for _, args := range []string{
		"-workers 0", "-seed -1", "-chains 1", "-walkers 99", "-walkers 9000000", "-blocks 0",
		"-alpha 0", "-alpha 2", "-alpha NaN", "-unknown", "stray",
	} {
		var stdout, stderr strings.Builder
		assert.Equal(t, 2, run(t.Context(), strings.Fields(args), &stdout, &stderr), args)
		assert.Empty(t, stdout.String(), args)
		assert.Contains(t, stderr.String(), strings.Fields(args)[0])
	}
}

func TestInterruptionPrintsNoEnergy(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stdout, stderr strings.Builder
	assert.Equal(t, 1, run(ctx, nil, &stdout, &stderr))
	assert.Empty(t, stdout.String())
}
