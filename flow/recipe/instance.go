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
)

// An instance is the run of a recipe for one name.
//
// Each stage is a task, and each token a variable. That is set to true by the first of its
// givers to succeed, or to false by the last to fail or be passed over, so no task waits in vain.
type instance struct {
	*batch
	history *history
	ledger  func() *ledger // made by the first step to run
	retried map[step]bool  // of those that failed in an earlier run

	mu      sync.Mutex
	outcome Outcome
	tokens  map[slot]*tokenState
	steps   map[step]*stepState
	chunks  int
	left    int  // steps that have not ended
	blocked bool // a final step has ended without success
	over    *flow.Var[struct{}]
}

// A slot is a token, of a chunk if it is private; and a step is a stage, likewise.
type (
	slot struct {
		token
		chunk int
	}
	step struct {
		*stage
		chunk int
	}
)

type tokenState struct {
	given    *flow.Var[bool]
	settled  bool
	refusals int
}

type stepState struct {
	succeeded bool
	failure   string
	lacks     []step // the givers of tokens that it did not get
}

func (b *batch) run(ctx context.Context, name string) error {
	h, err := b.recall(name)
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
	in := &instance{
		batch: b, history: h, retried: h.retries(b.stages), outcome: Outcome{Name: name, Redone: r.reason},
		tokens: map[slot]*tokenState{}, steps: map[step]*stepState{}, over: flow.NewVar[struct{}]("the end of " + name),
	}
	in.ledger = sync.OnceValue(func() *ledger { return newLedger(commands, h) })
	in.start(ctx, b.steps(0))
	if _, err := in.over.Get(ctx); err != nil {
		return err
	}
	if in.judge(); !h.finished {
		if err := h.note(ctx, in.lastMarks(!in.blocked)); err != nil {
			return err
		}
	}
	b.report(in.outcome)
	return nil
}

// lastMarks returns what is to be recorded once every step has ended.
func (in *instance) lastMarks(finished bool) map[string]*mark {
	marks := map[string]*mark{}
	if ending := in.ledger().ending(in.history.ending, in.chunks); len(ending.Files)+len(in.history.ending.Files) > 0 {
		marks[endingLabel] = &ending
	}
	if finished {
		marks[finishedLabel] = &mark{}
	}
	return marks
}

func (in *instance) start(ctx context.Context, steps []step) {
	in.mu.Lock()
	in.left += len(steps)
	in.mu.Unlock()
	for _, s := range steps {
		flow.Go(ctx, s.name, func(ctx context.Context) error { return in.take(ctx, s) })
	}
}

// token returns the state of a token, for a chunk if it is private. It needs mu.
func (in *instance) token(t token, chunk int) *tokenState {
	if !t.private {
		chunk = 0
	}
	state := in.tokens[slot{t, chunk}]
	if state == nil {
		state = &tokenState{given: flow.NewVar[bool](t.name)}
		in.tokens[slot{t, chunk}] = state
	}
	return state
}

// take waits for a step's tokens, runs it if they all come, and gives or refuses its own.
func (in *instance) take(ctx context.Context, s step) (err error) {
	state := new(stepState)
	if state.lacks, err = in.await(ctx, s); err != nil {
		return err
	}
	if len(state.lacks) == 0 {
		if err := in.perform(ctx, s, state); err != nil {
			return err
		}
	}
	if s.role == counts && state.succeeded {
		var steps []step
		for n := range in.chunks {
			for _, each := range in.stages {
				if each.role == chunk {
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
		if t.private && s.role != chunk {
			continue // every chunk has the split's
		}
		if token := in.token(t, s.chunk); !token.settled {
			if token.refusals++; state.succeeded || token.refusals == in.giverCount[t] {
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

// wants yields the tokens that s has to wait for. It asks for the number of chunks only
// after it has yielded the count's token.
func (s step) wants(chunks func() int) iter.Seq[slot] {
	return func(yield func(slot) bool) {
		for _, t := range slices.Backward(s.in) {
			first, end := 0, 1
			switch {
			case !t.private:
			case slices.ContainsFunc(s.givers[t], func(giver *stage) bool { return giver.role != chunk }):
				continue // the split has succeeded, or there would be no chunks
			case s.role == joins:
				end = chunks()
			default:
				first, end = s.chunk, s.chunk+1
			}
			for n := first; n < end; n++ {
				if !yield(slot{t, n}) {
					return
				}
			}
		}
	}
}

// await returns the givers of the tokens that s is not going to get.
func (in *instance) await(ctx context.Context, s step) (lacks []step, err error) {
	for wanted := range s.wants(func() int { return in.chunks }) {
		in.mu.Lock()
		variable := in.token(wanted.token, wanted.chunk).given
		in.mu.Unlock()
		if given, err := variable.Get(ctx); err != nil {
			return nil, err
		} else if !given {
			for _, giver := range s.givers[wanted.token] {
				lacks = append(lacks, step{giver, wanted.chunk})
			}
		}
	}
	return lacks, nil
}

func (in *instance) count(n *int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	*n++
}

// perform runs a step whose tokens have come, unless the journal says that there is no need.
func (in *instance) perform(ctx context.Context, s step, state *stepState) error {
	key := s.key()
	m, known := in.history.marks[key]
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
		marks := map[string]*mark{}
		if !m.Failed && in.finishesWith(s) { // which saves most runs a write
			marks, in.history.finished = in.lastMarks(true), true
		}
		marks[key] = &m
		// No later stage may delete what this one read until its success is on record.
		if err := in.history.note(ctx, marks); err != nil {
			return err
		}
	}
	if state.succeeded = !m.Failed; s.role == counts && state.succeeded {
		in.chunks = m.Chunks
	}
	return nil
}

// finishesWith reports whether the success of s is all that the run still needs.
func (in *instance) finishesWith(s step) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.left == 1 && !in.blocked && s.role != counts
}

// execute runs a step, and fills in its mark.
func (in *instance) execute(ctx context.Context, s step, m *mark) (failure string, err error) {
	chunks := 1
	if s.role == joins {
		chunks = in.chunks
	}
	*m = mark{Version: markVersion, Sum: s.sum, Variables: in.env.parameters(s.stage)}
	w := in.ledger().watch(s, chunks)
	if w.err != nil {
		return w.err.Error(), nil
	}
	// If it is cut short after deleting an input, the next run must not start it without that.
	if files := w.atRisk(); len(files) > 0 {
		running := &mark{Version: markVersion, Sum: s.sum, Failed: true, Running: true, Files: files}
		if err := in.history.note(ctx, map[string]*mark{s.key(): running}); err != nil {
			return "", err
		}
	}
	r, attempts, err := in.sites.Run(ctx, &executor.Job{
		ID: in.history.prefix + s.key(), Command: w.args, Dir: in.dir, Env: in.env.overrides, EnvDefaults: in.env.defaults, Capture: s.role == counts,
	})
	if err != nil {
		return "", err
	}
	if err := in.ledger().settle(ctx, w, m); err != nil && r.Failure == "" {
		return fmt.Sprintf("its output could not be written to disk: %v", err), nil
	}
	if w.splits && r.Failure == "" {
		if err := in.ledger().commands.checkPieces(w); err != nil {
			return err.Error(), nil
		}
	}
	if s.role == counts {
		m.Chunks, r.Failure = judgeCount(r)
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

// judgeCount goes by what a count printed, because the usual ones, like "grep -c", fail when
// that is 0. But one that was killed may have printed only part of its number.
func judgeCount(r executor.Result) (chunks int, failure string) {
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

// judge lists the final stages that have not succeeded, and the failures behind them.
func (in *instance) judge() {
	seen := map[step]bool{}
	var blame func(s step)
	blame = func(s step) {
		if state := in.steps[s]; !seen[s] {
			if seen[s] = true; state.failure != "" {
				in.outcome.Failures = append(in.outcome.Failures, state.failure)
			}
			for _, giver := range state.lacks {
				blame(giver)
			}
		}
	}
	for _, s := range in.stages {
		for n := 0; s.final() && in.steps[step{s, n}] != nil; n++ {
			if !in.steps[step{s, n}].succeeded {
				in.outcome.Blocked = append(in.outcome.Blocked, s.label(n))
				blame(step{s, n})
			}
		}
	}
}
