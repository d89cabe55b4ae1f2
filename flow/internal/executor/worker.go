package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/pool"
)

// A worker handles requests. It caches their input and output files until the run ends.
type worker struct {
	local *Local
	cache cache
}

func newWorker(l *Local) *worker {
	return &worker{local: l, cache: cache{dir: sync.OnceValues(l.NewFolder), entries: map[cacheKey]*cacheEntry{}}}
}

const workerPrefix = "tarai-worker-"

// Work runs the jobs of one run on a cluster, in a folder that it creates in dir. The results report name as
// their Site.
func Work(ctx context.Context, name, dir string, opts ...pool.Option) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	l := &Local{Name: name, AttemptsDir: dir}
	defer l.Close()
	if err := l.supervisor.open(dir); err != nil {
		return err
	}
	if l.ScratchDir, err = os.MkdirTemp(dir, workerPrefix); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, RemoveFolder(l.ScratchDir)) }()
	if err := l.supervisor.registerFolder(filepath.Base(l.ScratchDir)); err != nil {
		return err
	}
	p := pool.New[struct{}](opts...)
	pool.Answer(p, jobQuery, newWorker(l).handle)
	return p.Work(ctx)
}

// handle is the pool handler for jobQuery.
func (w *worker) handle(ctx context.Context, req request) (resp response, err error) {
	ctx = blobstore.ForRun(ctx)
	if req.Claim != "" {
		if first, err := claim(ctx, req.Claim, byWorker); !first || err != nil {
			return resp, errors.Join(err, errors.New("a replica has started"))
		}
	}
	if resp, err = w.run(ctx, req); err != nil && ctx.Err() == nil {
		// A problem on this machine, such as a full disk, counts as a failed attempt, because a retry on
		// another worker may succeed.
		resp.Result, resp.Files = Result{Site: w.local.Name, Failure: err.Error(), ExitStatus: -1}, nil
		return resp, nil
	}
	return resp, err
}

// run fetches the request's inputs, runs its job, and uploads the outputs.
func (w *worker) run(ctx context.Context, req request) (resp response, err error) {
	if err := w.local.supervisor.takeOver(); err != nil {
		return resp, err
	}
	inputs := make([]*KnownFile, len(req.Inputs))
	for i, in := range req.Inputs {
		if inputs[i], err = w.cache.get(ctx, cacheKey{in.Digest, in.Executable}, func(path string) error {
			return download(ctx, req.Files[in.Digest], path, in.Executable)
		}); err != nil {
			return resp, err
		}
		req.Inputs[i].Path = inputs[i].Path
	}
	stdout, stderr := &spool{dir: w.local.ScratchDir}, &spool{dir: w.local.ScratchDir}
	resp.Result, err = w.runJob(ctx, &req.Job, stdout.writer(req.WantStdout), stderr.writer(req.WantStderr))
	if resp.Folder != "" {
		defer func() { err = errors.Join(err, RemoveFolder(resp.Folder)) }()
	}
	var errStdout, errStderr error
	resp.AllStdout, errStdout = stdout.send(ctx)
	resp.AllStderr, errStderr = stderr.send(ctx)
	if err = cmp.Or(err, errStdout, errStderr); err != nil || resp.Folder == "" || resp.Failure != "" {
		return resp, err
	}
	for i, f := range inputs {
		if !f.Unchanged() {
			return resp, fmt.Errorf("its input %q changed while it ran, so its outputs are discarded", req.Inputs[i].Name)
		}
	}
	resp.Files = map[string]blob.Handle{}
	for _, out := range resp.Outputs {
		if _, sent := resp.Files[out.Digest]; sent {
			continue
		}
		made := filepath.Join(resp.Folder, out.Name)
		if resp.Files[out.Digest], err = upload(ctx, made, out.Digest); err == nil {
			_, err = w.cache.get(ctx, cacheKey{out.Digest, out.Executable}, func(path string) error { return os.Rename(made, path) })
		}
		if err != nil {
			return resp, err
		}
	}
	return resp, nil
}

// runJob runs the job, and retries for a while on ETXTBSY. A program that has just been downloaded gives that
// error if another command was forked during the download, and has not reached its exec yet: that command
// still has the file open for writing.
func (w *worker) runJob(ctx context.Context, job *Job, stdout, stderr io.Writer) (Result, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		r, err := w.local.RunWith(ctx, job, stdout, stderr)
		if pause > time.Second || !strings.HasSuffix(r.Failure, syscall.ETXTBSY.Error()) {
			return r, err
		}
		time.Sleep(pause)
	}
}
