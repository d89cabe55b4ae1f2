package cluster_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/testing/calm"
	"github.com/tarai/tarai/pool"
)

// Each iteration is a round in which the contenders take turns. The reported figures are medians.

func median(xs []float64) float64 { return slices.Sorted(slices.Values(xs))[len(xs)/2] }

// timeBusyWork returns the seconds from when the workers have all joined until n units are done.
func timeBusyWork(b *testing.B, r *processRun, p *pool.Pool[string], workers, n, steps int) float64 {
	return timeUnits(b, r, p, workers, n, func(ctx context.Context) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = busyWork.Put(ctx, steps, 0)
		}
		return err
	})
}

// timeUnits is timeBusyWork for a seed that leads to n units.
func timeUnits(b *testing.B, r *processRun, p *pool.Pool[string], workers, n int, seed func(context.Context) error) float64 {
	for range workers {
		defer r.worker(1).kill()
	}
	var began, ended time.Time
	_, err := p.Run(b.Context(), func(ctx context.Context) (err error) {
		for p.Stats().Workers < workers {
			time.Sleep(10 * time.Millisecond)
		}
		began = time.Now()
		err = seed(ctx)
		for p.Stats().Done < int64(n) && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		ended = time.Now()
		return err
	})
	require.NoError(b, err)
	return ended.Sub(began).Seconds()
}

// BenchmarkRate compares units that do nothing, from a flat seed and in a binary tree, with a bare loop of
// publish, consume and ack on the same server, in which one goroutine waits for each message to be on disk.
func BenchmarkRate(b *testing.B) {
	const n = 2000
	r := newProcessRun(b, 1)
	p := r.submitter()
	token, err := os.ReadFile(filepath.Join(r.dir, "credential"))
	require.NoError(b, err)
	nc, err := nats.Connect(r.url(), nats.Token(strings.TrimSpace(string(token))))
	require.NoError(b, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	require.NoError(b, err)

	var own, trees, bare, ratios []float64
	for b.Loop() {
		stream, err := js.CreateStream(b.Context(), jetstream.StreamConfig{Name: "bare"})
		require.NoError(b, err)
		consumer, err := stream.CreateConsumer(b.Context(), jetstream.ConsumerConfig{Durable: "bare", AckPolicy: jetstream.AckExplicitPolicy})
		require.NoError(b, err)
		var acked sync.WaitGroup
		acked.Add(n)
		consuming, err := consumer.Consume(func(m jetstream.Msg) {
			defer acked.Done()
			require.NoError(b, m.Ack())
		})
		require.NoError(b, err)
		began := time.Now()
		for range n {
			_, err := js.Publish(b.Context(), "bare", []byte{0})
			require.NoError(b, err)
		}
		acked.Wait()
		bare = append(bare, n/time.Since(began).Seconds())
		consuming.Stop()
		require.NoError(b, js.DeleteStream(b.Context(), "bare"))

		own = append(own, n/timeBusyWork(b, r, p, 1, n, 0))
		trees = append(trees, n/timeUnits(b, r, p, 1, n, func(ctx context.Context) error { return tree.Put(ctx, span{Hi: n}, 0) }))
		ratios = append(ratios, own[len(own)-1]/bare[len(bare)-1])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(own), "units/s")
	b.ReportMetric(median(trees), "tree-units/s")
	b.ReportMetric(median(bare), "bare/s")
	b.ReportMetric(median(ratios), "x-bare")
}

// BenchmarkScaling times two worker processes against one, each with one worker, and says how
// much of one worker's time goes to its units. Units that compute share the processors with
// the server and the submitter; those that sleep stand for workers on machines of their own.
func BenchmarkScaling(b *testing.B) {
	r := newProcessRun(b, 1)
	p := r.submitter()
	for _, c := range []struct {
		name     string
		length   time.Duration
		computes bool
	}{{"computing 1ms", time.Millisecond, true}, {"computing 10ms", 10 * time.Millisecond, true}, {"sleeping 10ms", 10 * time.Millisecond, false}} {
		b.Run(c.name, func(b *testing.B) {
			n := int(time.Second / c.length)
			var one, two float64
			round := func() {
				const probe = 20_000_000
				steps, began := -int(c.length), time.Now()
				if spin(probe); c.computes {
					steps = int(probe * float64(c.length) / float64(time.Since(began)))
				}
				one, two = timeBusyWork(b, r, p, 1, n, steps), timeBusyWork(b, r, p, 2, n, steps)
			}
			var speedups, efficiencies []float64
			for b.Loop() {
				calm.Round(round)
				speedups, efficiencies = append(speedups, one/two), append(efficiencies, float64(n)*c.length.Seconds()/one)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(speedups), "two-over-one")
			b.ReportMetric(median(efficiencies), "efficiency")
		})
	}
}
