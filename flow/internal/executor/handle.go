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
	"syscall"
	"time"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/flow/internal/dispatch"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

// This file is one attempt on a worker.

// failedFolderLimit is how many bytes of a failed attempt's folder come back to the submitter.
const failedFolderLimit = 64 << 20

// handle makes an attempt, and returns its packed response. A problem on this machine, such as a full disk, counts as
// a failed attempt, because a retry on another worker may succeed.
func (w *worker) handle(ctx context.Context, a *dispatch.Assignment) []byte {
	printed := &transcript{dir: w.local.ScratchDir}
	a.Stream(printed)
	var resp response
	var inputs []*KnownFile
	req, err := unpack[request](ctx, a.Request)
	if err == nil {
		inputs, err = w.fetchInputs(ctx, &req)
	}
	if err == nil {
		resp.Result, err = w.run(ctx, a, &req.Job, printed)
	}
	if folder := resp.Folder; folder != "" {
		defer func() { _ = RemoveFolder(folder) }() // if this fails, it is removed with the worker's folder
	}
	resp.Interrupted = !w.guard.trusts(ctx, resp.Result)

	sending, stopSending := withTimeToSend(ctx)
	defer stopSending()
	var errPrinted error
	resp.Transcript, errPrinted = printed.end(sending, min(transcriptInMemory, dispatch.MaxPayload(w.link)/2))
	if err = cmp.Or(err, errPrinted); err == nil && resp.succeeded() && resp.Folder != "" {
		if err = checkUnchanged(req.Inputs, inputs); err == nil {
			resp.Files, err = w.sendOutputs(sending, resp.Result)
		}
	} else if !resp.Interrupted && resp.Folder != "" {
		// The failure matters more than its folder, so an error here is dropped.
		resp.Failed, _ = uploadArchive(sending, func(to io.Writer) error { return PackFailedFolder(to, resp.Folder, failedFolderLimit) })
	}
	if err == nil {
		var packed []byte
		if packed, err = w.seal(sending, a.ID, req.Key, resp); err == nil {
			return packed
		}
	}
	// This response is small enough to need no blob, which matters if the server has no room for one.
	failure := response{Interrupted: ctx.Err() != nil, Transcript: resp.Transcript, Failed: resp.Failed}
	failure.Result = Result{Site: w.local.Name, Began: resp.Began, Took: resp.Took, Failure: fmt.Sprintf("%.1000s", err), ExitStatus: -1}
	return dispatch.Encode(payload{Bytes: dispatch.Encode(failure)})
}

// withTimeToSend returns a context that ends some time after ctx, so that an attempt can deliver what it has.
func withTimeToSend(ctx context.Context) (context.Context, context.CancelFunc) {
	const ifAborted, ifStopped = 2 * time.Second, 20 * time.Second // Slurm's SIGKILL normally comes after 30 s
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		defer cancel()
		if cause := context.Cause(ctx); errors.Is(cause, dispatch.ErrAborted) {
			delay.For(sending, ifAborted)
		} else if !errors.Is(cause, remote.ErrRunOver) {
			delay.For(sending, ifStopped)
		}
	})
	return sending, func() {
		stop()
		cancel()
	}
}

// fetchInputs brings a request's inputs into the cache, and sets their paths.
func (w *worker) fetchInputs(ctx context.Context, req *request) (files []*KnownFile, err error) {
	files = make([]*KnownFile, len(req.Inputs))
	for i, in := range req.Inputs {
		if files[i], err = w.cache.get(ctx, cacheKey{in.Digest, in.Executable, in.Tree}, func(path string) error {
			if in.Tree {
				return downloadTree(ctx, req.Files[in.Digest], path)
			}
			return download(ctx, req.Files[in.Digest], path, in.Executable)
		}); err != nil {
			return nil, err
		}
		req.Inputs[i].Path = files[i].Path
	}
	return files, nil
}

// run runs the job's command. After a success, the next job can start while this one's outputs are sent.
func (w *worker) run(ctx context.Context, a *dispatch.Assignment, job *Job, printed *transcript) (r Result, err error) {
	if err := w.local.supervisor.takeOver(); err != nil {
		return r, err
	}
	job, giveBack := Allot(job, w.devices)
	// A program that has just been downloaded gives ETXTBSY if another command was forked during the download, and
	// has not reached its exec yet: that command still has the file open for writing.
	for pause := time.Millisecond; ; pause *= 2 {
		r, err = w.local.RunWith(ctx, job, transcriptStream{printed, stdoutStream}, transcriptStream{printed, stderrStream})
		if pause > time.Second || !strings.HasSuffix(r.Failure, syscall.ETXTBSY.Error()) {
			break
		}
		_ = RemoveFolder(r.Folder) // as in handle
		time.Sleep(pause)
	}
	r.Sizes = SizesOf(job)
	if giveBack(); err == nil && r.Failure == "" && !w.guard.wasWarned() {
		a.Release()
	}
	return r, err
}

func checkUnchanged(inputs []Input, files []*KnownFile) error {
	for i, f := range files {
		if !f.Unchanged() {
			return fmt.Errorf("its input %q changed while it ran, so its outputs are discarded", inputs[i].Name)
		}
	}
	return nil
}

// sendOutputs uploads an attempt's outputs, and moves them into the cache.
func (w *worker) sendOutputs(ctx context.Context, r Result) (files map[string]blob.Handle, err error) {
	files = map[string]blob.Handle{}
	for _, out := range r.Outputs {
		if _, sent := files[out.Digest]; sent {
			continue
		}
		made := filepath.Join(r.Folder, out.Name)
		if out.Tree {
			files[out.Digest], err = uploadTree(ctx, made)
		} else {
			files[out.Digest], err = upload(ctx, made, out.Digest)
		}
		if err != nil {
			return nil, err
		}
		// An output that cannot be cached, such as a read-only folder, is downloaded if a job needs it.
		_, _ = w.cache.get(ctx, cacheKey{out.Digest, out.Executable, out.Tree}, func(path string) error { return os.Rename(made, path) })
	}
	return files, nil
}

// seal packs a response. It stores a success under the job's key before the submitter can learn of it, so that a
// submitter which sees no running attempt under a key is sure to find any success.
func (w *worker) seal(ctx context.Context, id dispatch.ID, key string, resp response) ([]byte, error) {
	packed, err := pack(ctx, w.link, resp)
	if err == nil && key != "" && resp.succeeded() {
		// If this fails, the success still counts, but it does not survive the submitter.
		_ = putRecord(ctx, w.link, resultsTable, key, storedResponse{id, packed})
	}
	return packed, err
}
