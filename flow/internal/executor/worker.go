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

// A worker fills orders. It keeps the files that pass through it until the run ends.
type worker struct {
	local *Local
	cache cache
}

func newWorker(l *Local) *worker {
	return &worker{local: l, cache: cache{dir: sync.OnceValues(l.NewFolder), slots: map[cacheKey]*slot{}}}
}

const workerPrefix = "tarai-worker-"

// Work runs the jobs of one run, as the site with this name, in a folder that it makes in dir.
func Work(ctx context.Context, name, dir string, opts ...pool.Option) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	l := &Local{Name: name, Attempts: dir}
	defer l.Close()
	if err := l.supervisor.open(dir); err != nil {
		return err
	}
	if l.Scratch, err = os.MkdirTemp(dir, workerPrefix); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, Remove(l.Scratch)) }()
	if err := l.supervisor.ownFolder(filepath.Base(l.Scratch)); err != nil {
		return err
	}
	p := pool.New[struct{}](opts...)
	pool.Answer(p, orders, newWorker(l).fill)
	return p.Work(ctx)
}

func (w *worker) fill(ctx context.Context, o order) (d delivery, err error) {
	ctx = blobstore.ForRun(ctx)
	if o.Claim != "" {
		if first, err := claim(ctx, o.Claim, byWorker); !first || err != nil {
			return d, errors.Join(err, errors.New("a replica has started"))
		}
	}
	if d, err = w.run(ctx, o); err != nil && ctx.Err() == nil {
		// A full disk here is a failed attempt, which another worker may do better.
		d.Result, d.Files = Result{Site: w.local.Name, Failure: err.Error(), ExitStatus: -1}, nil
		return d, nil
	}
	return d, err
}

func (w *worker) run(ctx context.Context, o order) (d delivery, err error) {
	if err := w.local.supervisor.takeOver(); err != nil {
		return d, err
	}
	inputs := make([]*KnownFile, len(o.Inputs))
	for i, in := range o.Inputs {
		if inputs[i], err = w.cache.keep(ctx, cacheKey{in.Digest, in.Executable}, func(path string) error {
			return download(ctx, o.Files[in.Digest], path, in.Executable)
		}); err != nil {
			return d, err
		}
		o.Inputs[i].Path = inputs[i].Path
	}
	stdout, stderr := &spool{dir: w.local.Scratch}, &spool{dir: w.local.Scratch}
	d.Result, err = w.runJob(ctx, &o.Job, stdout.writer(o.WantStdout), stderr.writer(o.WantStderr))
	if d.Folder != "" {
		defer func() { err = errors.Join(err, Remove(d.Folder)) }()
	}
	var errStdout, errStderr error
	d.AllStdout, errStdout = stdout.send(ctx)
	d.AllStderr, errStderr = stderr.send(ctx)
	if err = cmp.Or(err, errStdout, errStderr); err != nil || d.Folder == "" {
		return d, err
	}
	for i, f := range inputs {
		if !f.Unchanged() {
			return d, fmt.Errorf("its input %q changed while it ran, so its outputs are discarded", o.Inputs[i].Name)
		}
	}
	d.Files = map[string]blob.Handle{}
	for _, out := range d.Outputs {
		if _, sent := d.Files[out.Digest]; sent {
			continue
		}
		made := filepath.Join(d.Folder, out.Name)
		if d.Files[out.Digest], err = upload(ctx, made, out.Digest); err == nil {
			_, err = w.cache.keep(ctx, cacheKey{out.Digest, out.Executable}, func(path string) error { return os.Rename(made, path) })
		}
		if err != nil {
			return d, err
		}
	}
	return d, nil
}

// runJob waits out a program that has just been fetched, and cannot be run while a command
// that was being started meanwhile still has it open for writing.
func (w *worker) runJob(ctx context.Context, job *Job, stdout, stderr io.Writer) (Result, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		r, err := w.local.run(ctx, job, stdout, stderr)
		if pause > time.Second || !strings.HasSuffix(r.Failure, syscall.ETXTBSY.Error()) {
			return r, err
		}
		time.Sleep(pause)
	}
}
