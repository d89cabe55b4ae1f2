package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/pool"
)

// A request asks a worker to make one attempt at a job. Its field names are a wire format.
type request struct {
	Job
	Files   map[string]blob.Handle // the inputs, by digest
	Attempt int
	Claim   string // the blob ID to claim before starting, if the job may be replicated; see claim

	WantStdout, WantStderr bool
}

// A response is a worker's answer to a request. Its field names are a wire format.
type response struct {
	Result
	Files                map[string]blob.Handle // the outputs, by digest
	AllStdout, AllStderr streamOutput
}

// jobQuery carries requests to workers. Its name includes a version, so that a worker that would misread the
// requests cannot join the run.
var jobQuery = pool.NewQuery[request, response]("tarai.site.order2")

// discardOldRequests is a pool option that drops the requests of a submitter that was killed. A workflow
// resumes from its journal, and not from the pool's queue.
func discardOldRequests(c *remote.Config) { c.DropUnfinished = true }

// submit calls fn as the seed of a pool, so that fn's jobs can be sent to workers.
func (e *Executor) submit(ctx context.Context, fn func(context.Context, *Executor) error) error {
	w := newWorker(&e.local)
	p := pool.New[struct{}](e.config.Pool, discardOldRequests)
	pool.Answer(p, jobQuery, w.handle)
	_, err := p.Run(ctx, func(ctx context.Context) error {
		ctx = blobstore.ForRun(ctx)
		if err := freeManifest(ctx, e.config.Manifest); err != nil {
			return err
		}
		stop := e.watchForWorkers(ctx, p)
		defer stop()
		err := fn(ctx, e)
		if err == nil {
			p.Stop(ctx, struct{}{}) // any request that is still queued has been withdrawn
		}
		return err
	})
	return err
}

// watchForWorkers calls Config.NoWorker once for each period in which jobs wait and the pool has no worker.
// It watches until stop is called.
func (e *Executor) watchForWorkers(ctx context.Context, p *pool.Pool[struct{}]) (stop func()) {
	const every = 2 * time.Second // long enough to hear from any live worker
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for alone := 0; e.config.NoWorker != nil && e.config.Replicate == 0 && delay.For(ctx, every); {
			if stats := p.Stats(); stats.Workers > 0 || stats.Queued == 0 {
				alone = 0
			} else if alone++; alone == 2 {
				e.config.NoWorker()
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// claim decides who runs a replicated job, and reports whether the winner is who. Each party tries to create
// a blob with the same id and its own name as the content. The store creates the blob only once, so the
// content names the winner.
func claim(ctx context.Context, id, who string) (bool, error) {
	h, err := blob.Put(blobstore.WithNamer(ctx, func([32]byte) string { return id }), strings.NewReader(who))
	if err != nil {
		return false, err
	}
	first, err := blob.GetPart(ctx, h, 0, len(who))
	return string(first) == who, err
}

const byWorker, bySubmitter = "w", "s"

// runRemotely makes one attempt at a job on a worker, or on this machine if a replica starts first. If final
// is true, the job must not be retried.
func (e *Executor) runRemotely(ctx context.Context, job *Job, attempt int) (_ Result, final bool, err error) {
	req := request{Job: *job, Files: map[string]blob.Handle{}, Attempt: attempt}
	req.WantStdout, req.WantStderr = e.local.Stdout != nil, e.local.Stderr != nil
	req.Inputs = slices.Clone(job.Inputs)
	if job.ProgramDigest != "" {
		name := ".program/" + filepath.Base(job.Command[0])
		req.Inputs = append(req.Inputs, Input{Name: name, Digest: job.ProgramDigest, Path: job.Command[0]})
		req.Command = append([]string{name}, job.Command[1:]...)
	}
	for i, in := range req.Inputs {
		info, err := os.Stat(in.Path)
		if err != nil {
			return Result{}, true, err
		}
		req.Inputs[i].Executable = isExecutable(info)
		if req.Files[in.Digest], err = e.sent.handleOf(in.Digest, func() (blob.Handle, error) {
			return upload(ctx, in.Path, in.Digest)
		}); err != nil {
			return Result{}, true, err
		}
	}
	if e.config.Replicate > 0 {
		req.Claim = Key(rand.Text())
	}
	answer := jobQuery.Ask(ctx, req, 0)
	defer answer.Abort()
	if req.Claim != "" {
		if r, ran, err := e.replicate(ctx, job, req.Claim, answer); ran || err != nil {
			return r, false, err
		}
	}
	got, err := answer.Read(ctx)
	if err != nil && ctx.Err() == nil { // the pool has already tried it on several workers
		return Result{Site: "the cluster", Failure: err.Error(), ExitStatus: -1}, true, nil
	} else if err != nil {
		return Result{}, true, context.Cause(ctx)
	}
	r, err := e.receive(ctx, job, got)
	return r, false, err
}

// replicate waits for a worker's answer for the time in Config.Replicate. If none has come, it waits for its
// turn to run on this machine, and runs the job here unless a worker has claimed it by then.
func (e *Executor) replicate(ctx context.Context, job *Job, id string, answer *future.Future[response]) (r Result, ran bool, err error) {
	soon, cancel := context.WithTimeout(ctx, e.config.Replicate)
	defer cancel()
	if _, err := answer.Read(soon); err == nil || soon.Err() == nil || ctx.Err() != nil {
		return r, false, nil
	}
	if e.replicaLimit.Acquire(ctx, 1) != nil {
		return r, false, context.Cause(ctx)
	}
	defer e.replicaLimit.Release(1)
	if first, err := claim(ctx, id, bySubmitter); !first || err != nil {
		return r, false, err
	}
	answer.Abort()
	r, err = e.local.Run(ctx, job)
	return r, true, err
}

// receive prints the remote command's output, and downloads its output files into a fresh folder.
func (e *Executor) receive(ctx context.Context, job *Job, got response) (r Result, err error) {
	r = got.Result
	e.printing.Lock()
	err = got.AllStdout.writeTo(ctx, e.local.Stdout)
	_ = got.AllStderr.writeTo(ctx, e.local.Stderr) // as for a local command, this error does not fail the job
	e.printing.Unlock()
	if err != nil && ctx.Err() != nil {
		return r, context.Cause(ctx)
	} else if err != nil {
		r.Failure = cmp.Or(r.Failure, err.Error())
	}
	if r.Failure != "" || job.Dir != "" {
		return r, nil
	}
	if r.Folder, err = e.local.NewFolder(); err != nil {
		return r, err
	}
	for _, out := range r.Outputs {
		if !filepath.IsLocal(out.Name) {
			return r, errors.New("a worker sent an output from outside its folder")
		}
		h := got.Files[out.Digest]
		_, _ = e.sent.handleOf(out.Digest, func() (blob.Handle, error) { return h, nil })
		if err := download(ctx, h, filepath.Join(r.Folder, out.Name), out.Executable); err != nil {
			return r, err
		}
	}
	return r, nil
}
