package pool_test

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/testing/calm"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
)

// The units of these benchmarks are the nodes of a binary tree, numbered from 1.
var priorities = []struct {
	name string
	of   func(node int) int
}{
	{"equal", func(int) int { return 0 }},
	{"deepest first", func(node int) int { return bits.Len(uint(node)) }},
	{"random", func(node int) int { return int(uint32(node) * 2654435761 >> 12) }},
}

func median(xs []float64) float64 { return slices.Sorted(slices.Values(xs))[len(xs)/2] }

// BenchmarkThroughput compares a pool that has two workers with two goroutines that share a heap under a mutex.
// The units do nothing but put their children. The two are measured in turn.
func BenchmarkThroughput(b *testing.B) {
	const nodes = 1 << 20
	for _, priority := range priorities {
		b.Run(priority.name, func(b *testing.B) {
			p := pool.New[struct{}](pool.Workers(2))
			pool.Handle(p, work, func(ctx context.Context, node int) (err error) {
				for child := 2 * node; child <= 2*node+1 && child < nodes && err == nil; child++ {
					err = work.Put(ctx, child, priority.of(child))
				}
				return err
			})
			var own, ratios []float64
			var took, peer time.Duration
			round := func() {
				began := time.Now()
				outcome, err := p.Run(b.Context(), func(ctx context.Context) error { return work.Put(ctx, 1, 0) })
				took = time.Since(began)
				require.NoError(b, err)
				require.EqualValues(b, nodes-1, outcome.Stats.Done)

				began = time.Now()
				done := serveHeap(2, func(h *guardedHeap, node int) {
					for child := 2 * node; child <= 2*node+1 && child < nodes; child++ {
						h.put(child, priority.of(child))
					}
				})
				peer = time.Since(began)
				require.Equal(b, nodes-1, done)
			}
			for b.Loop() {
				calm.Round(round)
				own, ratios = append(own, float64(took)/nodes), append(ratios, float64(peer)/float64(took))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(own), "ns/unit")
			b.ReportMetric(median(ratios), "x-mutex-heap")
		})
	}
}

type heapUnit struct{ node, priority, ticket int }

// guardedHeap is what one would write without package pool.
type guardedHeap struct {
	mu            sync.Mutex
	changed       sync.Cond
	units         []heapUnit
	tickets, done int
}

func (h *guardedHeap) Len() int      { return len(h.units) }
func (h *guardedHeap) Swap(i, j int) { h.units[i], h.units[j] = h.units[j], h.units[i] }
func (h *guardedHeap) Less(i, j int) bool {
	a, b := &h.units[i], &h.units[j]
	return a.priority > b.priority || a.priority == b.priority && a.ticket < b.ticket
}

// Push and Pop do nothing, because passing a unit through them would allocate. Their callers change h.units.
func (h *guardedHeap) Push(any) {}
func (h *guardedHeap) Pop() any { return nil }

func (h *guardedHeap) put(node, priority int) {
	h.mu.Lock()
	h.tickets++
	h.units = append(h.units, heapUnit{node, priority, h.tickets})
	heap.Push(h, nil)
	h.mu.Unlock()
	h.changed.Signal()
}

func serveHeap(workers int, handle func(h *guardedHeap, node int)) (done int) {
	h := new(guardedHeap)
	h.changed.L = &h.mu
	h.put(1, 0)
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			for h.done < h.tickets {
				if h.Len() == 0 {
					h.changed.Wait()
					continue
				}
				heap.Pop(h)
				node := h.units[h.Len()-1].node
				h.units = h.units[:h.Len()-1]
				h.mu.Unlock()
				handle(h, node)
				h.mu.Lock()
				h.done++
			}
			h.changed.Broadcast()
		})
	}
	wg.Wait()
	return h.done
}

// BenchmarkRelaxation measures, as each unit starts, how many queued units have a higher
// priority. The pool holds about 10,000, at random priorities, and each unit puts another.
func BenchmarkRelaxation(b *testing.B) {
	const queued, total, levels = 10_000, 100_000, 1 << 20
	for _, length := range []time.Duration{0, 10 * time.Microsecond} {
		b.Run(fmt.Sprint("units of ", length), func(b *testing.B) {
			var errors []float64
			random := rand.New(rand.NewPCG(1, 1))
			for b.Loop() {
				// Each unit's successor is somewhat worse, as in a best-first search.
				steps := make([]int, total)
				for i := range steps {
					steps[i] = 1 + random.IntN(levels/64)
				}
				type event struct{ priority, change int }
				events := make([]event, 2*total)
				var clock, puts atomic.Int64
				kind := pool.NewKind[int]("unit")
				put := func(ctx context.Context, after int) error {
					n := puts.Add(1)
					if n > total {
						return nil
					}
					priority := after - steps[n-1]
					events[clock.Add(1)-1] = event{priority, 1}
					return kind.Put(ctx, priority, priority)
				}
				p := pool.New[struct{}](pool.Workers(2))
				pool.Handle(p, kind, func(ctx context.Context, priority int) error {
					events[clock.Add(1)-1] = event{priority, -1}
					for began := time.Now(); length > 0 && time.Since(began) < length; {
						continue
					}
					return put(ctx, priority)
				})
				_, err := p.Run(b.Context(), func(ctx context.Context) (err error) {
					for i := 0; i < queued && err == nil; i++ {
						err = put(ctx, 0)
					}
					return err
				})
				require.NoError(b, err)

				var waiting []int // in ascending order
				for _, e := range events {
					at, _ := slices.BinarySearch(waiting, e.priority+1)
					if e.change > 0 {
						waiting = slices.Insert(waiting, at, e.priority)
					} else {
						errors, waiting = append(errors, float64(len(waiting)-at)), slices.Delete(waiting, at-1, at)
					}
				}
			}
			slices.Sort(errors)
			var sum float64
			for _, e := range errors {
				sum += e
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(sum/float64(len(errors)), "mean")
			b.ReportMetric(errors[len(errors)/2], "median")
			b.ReportMetric(errors[len(errors)*99/100], "p99")
		})
	}
}

// BenchmarkAnswers asks for each call of a Fibonacci recursion, and reports the time for each unit.
func BenchmarkAnswers(b *testing.B) {
	const n, units = 18, 8361
	for name, wait := range map[string]func(ctx context.Context, x, y *future.Future[int]) (int, int, error){
		"Read": func(ctx context.Context, x, y *future.Future[int]) (int, int, error) {
			left, errX := x.Read(ctx)
			right, errY := y.Read(ctx)
			return left, right, cmp.Or(errX, errY)
		},
		"Let2": func(ctx context.Context, x, y *future.Future[int]) (int, int, error) {
			return plet.Let2(ctx, x.Read, y.Read)
		},
	} {
		b.Run(name, func(b *testing.B) {
			p := pool.New[struct{}](pool.Workers(2))
			pool.Answer(p, question, func(ctx context.Context, n int) (int, error) {
				if n < 2 {
					return n, nil
				}
				left, right, err := wait(ctx, question.Ask(ctx, n-1, -n), question.Ask(ctx, n-2, -n))
				return left + right, err
			})
			for b.Loop() {
				outcome, err := p.Run(b.Context(), func(ctx context.Context) error { return question.Put(ctx, n, 0) })
				require.NoError(b, err)
				require.EqualValues(b, units, outcome.Stats.Done)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/units, "ns/unit")
		})
	}
}
