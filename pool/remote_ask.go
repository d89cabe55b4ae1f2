package pool

import (
	"context"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A remoteAsk is an ask whose unit may run in any process. The function of its future only decodes the answer,
// and is run when the answer has arrived.
type remoteAsk struct {
	ask
	question remote.Question
}

// askRemote gives the unit to the asker's attempt, and returns the future of its answer.
func askRemote[A any](ctx context.Context, asker *handler, k *kind, to address, unit any, priority int) *future.Future[A] {
	question, err := asker.attempt.Ask(ctx, to.remote(), unit, priority)
	if err != nil {
		return failedFuture[A](err)
	}
	a := &remoteAsk{ask: ask{run: asker.run, kind: k, asker: asker}, question: question}
	return future.New(&core.WithExecutor{Context: ctx, Executor: a}, func(ctx context.Context) (answer A, err error) {
		err = question.Answer(ctx, &answer)
		return answer, err
	})
}

// Submit implements [core.Executor]. It arranges for the job to run when the answer has arrived.
func (a *remoteAsk) Submit(j *core.Job) {
	a.setJob(j)
	// The job is in no queue, so no worker would find that it has been aborted.
	context.AfterFunc(&j.Task, j.AbortFuture)
	a.question.OnAnswer(func() {
		j.RunAlone()
		a.lockAndSettle()
	})
}

// Skipped implements [core.Executor]. It aborts the unit, wherever that is.
func (a *remoteAsk) Skipped() {
	a.question.Abort()
	a.lockAndSettle()
}

// Await implements [core.Executor]. It also lets the session know about the wait.
func (a *remoteAsk) Await(ctx context.Context) error {
	if !a.job.Closed() && !core.Ended(ctx) {
		a.question.MarkAwaited()
	}
	return a.ask.Await(ctx)
}

// Watch implements [core.Executor]. It also lets the session know about the wait.
func (a *remoteAsk) Watch() <-chan struct{} {
	if !a.job.Closed() {
		a.question.MarkAwaited()
	}
	return a.ask.Watch()
}
