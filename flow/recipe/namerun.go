package recipe

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/steprecord"
)

// A nameRun is the run of a recipe for one name.
//
// Each step is a task of package flow, and each token a flow.Var. The first of a token's producers to succeed
// sets it to true. If none succeeds, the last to fail or be skipped sets it to false. So every token is set,
// and no task waits for ever.
type nameRun struct {
	*batch
	commands *commandList
	review   *review
	history  *history
	running  map[step]*execution // the steps that a killed run started, and that were running when this one began
	// begin looks at the name's files. It is first called when the first step runs.
	begin   func() (*fileTracker, *forecast)
	retried map[step]bool // which of the failures of earlier runs to try again

	mu      sync.Mutex
	outcome Outcome
	tokens  map[tokenInstance]*tokenState
	steps   map[step]*stepState
	chunks  int
	left    int                 // how many steps have not ended
	blocked bool                // a final step has ended without success
	over    *flow.Var[struct{}] // set when the last step has ended
}

// A tokenInstance is a token in one name's run. chunk is 0 unless the token is private to each chunk.
type tokenInstance struct {
	token
	chunk int
}

// A step is a stage in one name's run. chunk is 0 unless the stage runs for each chunk.
type step struct {
	*stage
	chunk int
}

type tokenState struct {
	given          *flow.Var[bool]
	settled        bool // whether given is set
	endedProducers int  // how many of the token's producers have ended
}

type stepState struct {
	succeeded bool
	failure   string
	lacks     []step // the producers of the tokens that it did not get
}

// run brings one name up to date, and reports its outcome.
func (b *batch) run(ctx context.Context, name string) error {
	commands := b.commandsOf(name)
	r, running, err := commands.reviewSettled(ctx)
	if err != nil {
		return err
	}
	if r.refusal != "" {
		b.report(Outcome{Name: name, Blocked: r.finalsToRun(), Failures: []string{r.refusal}})
		return nil
	}
	if err := r.apply(ctx); err != nil {
		return err
	}
	h := r.history
	if h.finished {
		b.report(Outcome{Name: name, Skipped: true})
		return nil
	}
	r.reportUnfit(b.progress.Warnf)
	in := &nameRun{
		batch: b, commands: commands, review: r, history: h, running: running, retried: h.retries(b.stages), outcome: Outcome{Name: name, Redone: r.reason},
		tokens: map[tokenInstance]*tokenState{}, steps: map[step]*stepState{}, over: flow.NewVar[struct{}]("the end of " + name),
	}
	in.begin = sync.OnceValues(func() (*fileTracker, *forecast) {
		return newFileTracker(commands, h), &forecast{batch: b, prefix: h.prefix, size: commands.inputSize()}
	})
	in.start(ctx, b.steps(0))
	if _, err := in.over.Get(ctx); err != nil {
		return err
	}
	if in.collectFailures(); !h.finished {
		if err := b.put(ctx, h.changes(in.finalRecords(!in.blocked))); err != nil {
			return err
		}
	}
	b.report(in.outcome)
	return nil
}

// finalRecords returns the records to write once every step has ended.
func (in *nameRun) finalRecords(finished bool) map[string]*stepRecord {
	records := map[string]*stepRecord{}
	files, _ := in.begin()
	if ending := files.ending(in.history.ending, in.chunks); len(ending.Files)+len(in.history.ending.Files) > 0 {
		records[steprecord.EndingLabel] = &ending
	}
	if finished {
		records[steprecord.FinishedLabel] = &stepRecord{}
	}
	return records
}

func (in *nameRun) start(ctx context.Context, steps []step) {
	in.mu.Lock()
	in.left += len(steps)
	in.mu.Unlock()
	for _, s := range steps {
		flow.Go(ctx, s.name, func(ctx context.Context) error { return in.runStep(ctx, s) })
	}
}

// token returns the state of a token. chunk matters only if the token is private. The caller must hold mu.
func (in *nameRun) token(t token, chunk int) *tokenState {
	if !t.private {
		chunk = 0
	}
	state := in.tokens[tokenInstance{t, chunk}]
	if state == nil {
		state = &tokenState{given: flow.NewVar[bool](t.name)}
		in.tokens[tokenInstance{t, chunk}] = state
	}
	return state
}

// runStep is a step's task. It waits for the step's input tokens, runs the step if it gets them all, and then
// settles its output tokens.
func (in *nameRun) runStep(ctx context.Context, s step) (err error) {
	state := new(stepState)
	if state.lacks, err = in.await(ctx, s); err != nil {
		return err
	}
	if len(state.lacks) == 0 {
		if err := in.runOrResume(ctx, s, state); err != nil {
			return err
		}
	}
	if s.role == roleCount && state.succeeded {
		var steps []step
		for n := range in.chunks {
			for _, each := range in.stages {
				if each.role == roleChunk {
					steps = append(steps, step{each, n})
				}
			}
		}
		in.start(ctx, steps)
	}

	in.mu.Lock()
	defer in.mu.Unlock()
	in.steps[s], in.blocked = state, in.blocked || s.final() && !state.succeeded
	for _, t := range s.out {
		if t.private && s.role != roleChunk {
			continue // the split's private tokens need no variable; see wants
		}
		if token := in.token(t, s.chunk); !token.settled {
			if token.endedProducers++; state.succeeded || token.endedProducers == in.producerCount[t] {
				if token.settled, err = true, token.given.Set(ctx, state.succeeded); err != nil {
					return err
				}
			}
		}
	}
	if in.left--; in.left == 0 {
		return in.over.Set(ctx, struct{}{})
	}
	return nil
}

// wants yields the tokens that s must wait for. It calls chunks only after it has yielded the count's token,
// because the number of chunks is unknown until then.
func (s step) wants(chunks func() int) iter.Seq[tokenInstance] {
	return func(yield func(tokenInstance) bool) {
		for _, t := range slices.Backward(s.in) {
			first, end := 0, 1
			switch {
			case !t.private:
			case slices.ContainsFunc(s.producers[t], func(producer *stage) bool { return producer.role != roleChunk }):
				continue // the split has succeeded, or there would be no chunks
			case s.role == roleJoin:
				end = chunks()
			default:
				first, end = s.chunk, s.chunk+1
			}
			for n := first; n < end; n++ {
				if !yield(tokenInstance{t, n}) {
					return
				}
			}
		}
	}
}

// await waits for the input tokens of s, and returns the producers of those that were not given.
func (in *nameRun) await(ctx context.Context, s step) (lacks []step, err error) {
	for wanted := range s.wants(func() int { return in.chunks }) {
		in.mu.Lock()
		variable := in.token(wanted.token, wanted.chunk).given
		in.mu.Unlock()
		if given, err := variable.Get(ctx); err != nil {
			return nil, err
		} else if !given {
			for _, producer := range s.producers[wanted.token] {
				lacks = append(lacks, step{producer, wanted.chunk})
			}
		}
	}
	return lacks, nil
}

func (in *nameRun) count(n *int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	*n++
}

// runOrResume runs a step that has all its tokens, unless the journal already has its result.
func (in *nameRun) runOrResume(ctx context.Context, s step, state *stepState) error {
	key := s.key()
	m, known := in.history.records[key]
	switch {
	case known && !m.Failed:
		in.count(&in.outcome.Resumed)
	case known && !in.retried[s] && in.running[s] == nil:
		state.failure = fmt.Sprintf("%s failed in an earlier run, and is not tried again because another branch got further", s.label(s.chunk))
		return nil
	default:
		var failure string
		var pickedUp bool
		var err error
		switch m, failure, pickedUp, err = in.execute(ctx, s); {
		case err != nil:
			return err
		case m.Failed:
			state.failure = fmt.Sprintf("%s failed: %s", s.label(s.chunk), failure)
			in.count(&in.outcome.Failed)
		case pickedUp:
			in.count(&in.outcome.Resumed)
		default:
			in.count(&in.outcome.Ran)
		}
		records := map[string]*stepRecord{}
		if !m.Failed && in.finishesWith(s) { // finishing the name here saves a separate write
			records, in.history.finished = in.finalRecords(true), true
		}
		records[key] = &m
		changes := in.history.changes(records)
		if in.opts.Cluster != nil {
			changes[submissionKey(in.history.prefix, key)] = nil
		}
		// Write the record before giving any token. A later stage may delete what this one read, and then
		// this one could not be repeated.
		if err := in.put(ctx, changes); err != nil {
			return err
		}
	}
	if state.succeeded = !m.Failed; s.role == roleCount && state.succeeded {
		in.chunks = m.Chunks
	}
	return nil
}

// finishesWith reports whether the success of s is all that the run still needs.
func (in *nameRun) finishesWith(s step) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.left == 1 && !in.blocked && s.role != roleCount
}

// collectFailures adds to the outcome the final steps that have not succeeded, and the failures that blocked
// them.
func (in *nameRun) collectFailures() {
	seen := map[step]bool{}
	var visit func(s step)
	visit = func(s step) {
		if state := in.steps[s]; !seen[s] {
			if seen[s] = true; state.failure != "" {
				in.outcome.Failures = append(in.outcome.Failures, state.failure)
			}
			for _, producer := range state.lacks {
				visit(producer)
			}
		}
	}
	for _, s := range in.stages {
		for n := 0; s.final() && in.steps[step{s, n}] != nil; n++ {
			if !in.steps[step{s, n}].succeeded {
				in.outcome.Blocked = append(in.outcome.Blocked, s.label(n))
				visit(step{s, n})
			}
		}
	}
}
