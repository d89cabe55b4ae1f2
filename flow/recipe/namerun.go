package recipe

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/steprecord"
)

// A nameRun is the run of a recipe for one name.
//
// Each step is a task of package flow, and each token a flow.Var. The first of a token's producers to succeed
// sets it to true. If none succeeds, the last to fail or be skipped sets it to false. So every token is set,
// and no task waits for ever.
type nameRun struct {
	*batch
	history *history
	files   func() *fileTracker // created when the first step runs
	retried map[step]bool       // which of the failures of earlier runs to try again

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
	h, err := b.loadHistory(name)
	if err != nil {
		return err
	}
	commands := &commandList{batch: b, name: name, kept: map[step]*command{}}
	r, err := h.review(ctx, commands)
	switch {
	case err != nil:
		return err
	case r.refusal != "":
		b.report(Outcome{Name: name, Blocked: r.finalsToRun(), Failures: []string{r.refusal}})
		return nil
	case h.finished:
		b.report(Outcome{Name: name, Skipped: true})
		return nil
	}
	in := &nameRun{
		batch: b, history: h, retried: h.retries(b.stages), outcome: Outcome{Name: name, Redone: r.reason},
		tokens: map[tokenInstance]*tokenState{}, steps: map[step]*stepState{}, over: flow.NewVar[struct{}]("the end of " + name),
	}
	in.files = sync.OnceValue(func() *fileTracker { return newFileTracker(commands, h) })
	in.start(ctx, b.steps(0))
	if _, err := in.over.Get(ctx); err != nil {
		return err
	}
	if in.collectFailures(); !h.finished {
		if err := h.write(ctx, in.finalRecords(!in.blocked)); err != nil {
			return err
		}
	}
	b.report(in.outcome)
	return nil
}

// finalRecords returns the records to write once every step has ended.
func (in *nameRun) finalRecords(finished bool) map[string]*stepRecord {
	records := map[string]*stepRecord{}
	if ending := in.files().ending(in.history.ending, in.chunks); len(ending.Files)+len(in.history.ending.Files) > 0 {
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
	case known && !in.retried[s]:
		state.failure = fmt.Sprintf("%s failed in an earlier run, and is not tried again because another branch got further", s.label(s.chunk))
		return nil
	default:
		failure, err := in.execute(ctx, s, &m)
		if err != nil {
			return err
		}
		if m.Failed = failure != ""; m.Failed {
			state.failure = fmt.Sprintf("%s failed: %s", s.label(s.chunk), failure)
			in.count(&in.outcome.Failed)
		} else {
			in.count(&in.outcome.Ran)
		}
		records := map[string]*stepRecord{}
		if !m.Failed && in.finishesWith(s) { // finishing the name here saves a separate write
			records, in.history.finished = in.finalRecords(true), true
		}
		records[key] = &m
		// Write the record before giving any token. A later stage may delete what this one read, and then
		// this one could not be repeated.
		if err := in.history.write(ctx, records); err != nil {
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

// execute runs a step's command, and fills in its record. failure is "" if the step succeeded.
func (in *nameRun) execute(ctx context.Context, s step, m *stepRecord) (failure string, err error) {
	chunks := 1
	if s.role == roleJoin {
		chunks = in.chunks
	}
	*m = stepRecord{Version: steprecord.Version, Sum: s.sum, Variables: in.env.parameters(s.stage)}
	w := in.files().beforeStep(s, chunks)
	if w.err != nil {
		return w.err.Error(), nil
	}
	// Record the inputs that the command may delete. If it is interrupted after deleting one, the next run
	// must not start it without that input.
	if files := w.atRisk(); len(files) > 0 {
		running := &stepRecord{Version: steprecord.Version, Sum: s.sum, Failed: true, Running: true, Files: files}
		if err := in.history.write(ctx, map[string]*stepRecord{s.key(): running}); err != nil {
			return "", err
		}
	}
	r, attempts, err := in.executor.Run(ctx, &executor.Job{
		ID: in.history.prefix + s.key(), Command: w.args, Dir: in.dir, Env: in.env.overrides, EnvDefaults: in.env.defaults, Capture: s.role == roleCount,
	})
	if err != nil {
		return "", err
	}
	if err := in.files().afterStep(ctx, w, m); err != nil && r.Failure == "" {
		return fmt.Sprintf("its output could not be written to disk: %v", err), nil
	}
	if w.splits && r.Failure == "" {
		if err := in.files().commands.checkPieces(w); err != nil {
			return err.Error(), nil
		}
	}
	if s.role == roleCount {
		m.Chunks, r.Failure = parseCount(r)
	}
	if r.Failure == "" {
		return "", nil
	}
	const shown = 2000
	failure = r.Explain(w.script[:min(len(w.script), shown)], attempts)
	if w.piped && r.ExitStatus > 0 && r.Stderr == "" {
		failure += "\n  note: a pipeline fails if any of its commands does, as grep does when it finds nothing"
	}
	return failure, nil
}

// parseCount returns the number of chunks that a count printed. It ignores the exit status, because usual
// commands such as "grep -c" fail when the number is 0. The exception is a command that was killed, which may
// have printed only part of its number.
func parseCount(r executor.Result) (chunks int, failure string) {
	const killed = 128 // a shell adds the signal's number to this
	chunks, err := strconv.Atoi(strings.TrimSpace(r.Stdout))
	switch {
	case r.Failure != "" && (err != nil || r.ExitStatus <= 0 || r.ExitStatus > killed):
		return 0, r.Failure
	case err != nil || chunks < 0 || chunks > MaxChunks:
		return 0, fmt.Sprintf("it printed %.40q, and not a number from 0 to %d,", r.Stdout, MaxChunks)
	}
	return chunks, ""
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
