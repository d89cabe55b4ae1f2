package recipe

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/estimate"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// This file decides when each name starts, and how urgent each step is. Only some names are in progress at once,
// which limits the intermediate files on disk. The executor sees only the steps of those, so the longest names
// are started first.

// runAll runs the names.
func (b *batch) runAll(ctx context.Context, names []string) error {
	// The steps that a killed run left on workers are aborted unless they are claimed soon. Their names are in
	// progress already, so they start at once.
	var interrupted, others []string
	for _, name := range names {
		if len(b.submitted) > 0 && b.submitted[b.prefixOf(name)] != nil {
			interrupted = append(interrupted, name)
		} else {
			others = append(others, name)
		}
	}
	sched.Blocking(ctx, func() { b.sortLongestFirst(ctx, others) })

	var inProgress atomic.Int64
	ended := make(chan struct{}, 1)
	return flow.Run(ctx, func(ctx context.Context) error {
		for i, name := range append(interrupted, others...) {
			for i >= len(interrupted) && ctx.Err() == nil {
				coresChanged := b.executor.CoresChanged()
				if inProgress.Load() < b.window() {
					break
				}
				sched.Blocking(ctx, func() {
					select {
					case <-ended:
					case <-coresChanged:
					case <-ctx.Done():
					}
				})
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			inProgress.Add(1)
			flow.Go(ctx, naming.Quote(name), func(ctx context.Context) error {
				err := b.run(ctx, name)
				inProgress.Add(-1)
				select {
				case ended <- struct{}{}:
				default:
				}
				return err
			})
		}
		return nil
	})
}

// window returns how many names may be in progress.
func (b *batch) window() int64 {
	// A cluster may get its workers only once it has a queue, so it is taken to have at least this many cores.
	const clusterCores = 256
	cores := b.executor.Cores()
	if b.opts.Cluster != nil {
		cores = max(cores, cmp.Or(b.opts.Jobs, clusterCores))
	}
	return 2*int64(cores) + 8
}

// sortLongestFirst sorts names by their longest paths. A name that has not run before is judged by the size of
// its inputs.
func (b *batch) sortLongestFirst(ctx context.Context, names []string) {
	const mostMeasured = 2000 // with more names than this, their order gains less than measuring them costs
	if len(names) < 2 || b.opts.Jobs == 1 {
		return
	}
	lengths := make(map[string]time.Duration, len(names))
	for _, name := range names {
		if ctx.Err() != nil {
			return
		}
		f := forecast{batch: b, prefix: b.prefixOf(name)}
		if len(names) <= mostMeasured && !f.hasRun() {
			f.size = b.commandsOf(name).inputSize()
		}
		for _, s := range b.stages {
			if len(s.in) == 0 {
				_, remaining := f.of(step{s, 0})
				lengths[name] = max(lengths[name], remaining)
			}
		}
	}
	slices.SortStableFunc(names, func(x, y string) int { return cmp.Compare(lengths[y], lengths[x]) })
}

// inputSize returns the bytes in the name's own files that its first stages read.
func (l *commandList) inputSize() (size int64) {
	for _, s := range l.stages {
		if len(s.in) > 0 {
			continue
		}
		for path, a := range l.accesses(l.of(step{s, 0}, 0).footprint) {
			if a.has(reads) && !l.shared[path] {
				stamp, _ := l.stamp(path)
				size += stamp.Size
			}
		}
	}
	return size
}

// A forecast estimates the times of one name's steps. It is safe for concurrent use.
type forecast struct {
	*batch
	prefix string
	size   int64 // the name's inputSize, which stands for the inputs of every step, since most do not exist yet

	mu    sync.Mutex
	paths map[step]time.Duration // caches pathFrom
}

func (f *forecast) job(s step) estimate.Job {
	return estimate.Job{ID: f.prefix + s.key(), Kind: s.name, Size: f.size}
}

// hasRun reports whether the time of the name's first stage is known.
func (f *forecast) hasRun() bool {
	took, _ := f.times.Of(estimate.Job{ID: f.job(step{f.stages[0], 0}).ID}) // without a kind, nothing is guessed
	return took > 0
}

// of returns the time that s is expected to take, and the longest path from its start to the end of the name.
func (f *forecast) of(s step) (expected, remaining time.Duration) {
	// Smaller differences are noise, and would only shuffle short steps out of the user's order.
	const resolution = 100 * time.Millisecond
	if f.opts.Jobs == 1 { // every order takes the same time
		return 0, 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	expected, weight := f.times.Of(f.job(s))
	return expected, (weight + f.pathAfter(s)).Truncate(resolution)
}

// pathAfter returns the longest path from the end of s to the end of the name. For a step outside the chunks, the
// first chunk represents all.
func (f *forecast) pathAfter(s step) (longest time.Duration) {
	for _, consumer := range s.consumers {
		next := step{consumer, 0}
		if consumer.role == roleChunk {
			next.chunk = s.chunk
		}
		longest = max(longest, f.pathFrom(next))
	}
	return longest
}

func (f *forecast) pathFrom(s step) time.Duration {
	length, known := f.paths[s]
	if !known {
		if f.paths == nil {
			f.paths = map[step]time.Duration{}
		}
		_, weight := f.times.Of(f.job(s))
		length = weight + f.pathAfter(s)
		f.paths[s] = length
	}
	return length
}
