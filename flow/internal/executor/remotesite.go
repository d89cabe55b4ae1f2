package executor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/flow/internal/dispatch"
)

// This file is one attempt on a worker, as the submitter sees it.

// A workerSite makes attempts on one worker.
type workerSite struct {
	submitter *submitter
	worker    *dispatch.Worker
}

// Attempt implements [Site].
func (w workerSite) Attempt(ctx context.Context, job *Job, free func()) (Result, error) {
	s := w.submitter
	ctx = s.link.WithBlobs(ctx)
	req, err := s.newRequest(ctx, job)
	if err != nil {
		return Result{}, err
	}
	packed, err := pack(ctx, s.link, req)
	if err != nil {
		return Result{}, err
	}
	log := s.newRemoteLog(job, w.worker.Site)
	resp, err := log.await(ctx, s.dispatcher.Start(w.worker, specOf(job), packed), free)
	r, err := s.receive(ctx, job, log, resp, err)
	// Unless the worker has said otherwise, it may have stored a success, or may yet do so.
	if mayBeStored := errors.Is(err, ErrWorkerLost) || resp.Site != "" && resp.succeeded() && r.Failure != ""; mayBeStored {
		err = cmp.Or(s.void(ctx, job), err)
	}
	return r, err
}

// filesToSend returns a job's inputs, with its program if that is to be sent too.
func filesToSend(job *Job) []Input {
	inputs := slices.Clone(job.Inputs)
	if job.ProgramDigest != "" {
		inputs = append(inputs, Input{Name: ".program/" + filepath.Base(job.Command[0]), Digest: job.ProgramDigest, Path: job.Command[0]})
	}
	return inputs
}

// newRequest returns the request for a job, once its files are on the server.
func (s *submitter) newRequest(ctx context.Context, job *Job) (request, error) {
	req := request{Job: *job, Files: map[string]blob.Handle{}}
	if req.Inputs = filesToSend(job); job.ProgramDigest != "" {
		req.Command = append([]string{req.Inputs[len(req.Inputs)-1].Name}, job.Command[1:]...)
	}
	for i, in := range req.Inputs {
		info, err := os.Stat(in.Path)
		if err != nil {
			return req, err
		}
		req.Inputs[i].Executable = !in.Tree && isExecutable(info)
		if req.Files[in.Digest], err = s.uploads.handleOf(ctx, in); err != nil {
			return req, err
		}
	}
	return req, nil
}

// A remoteLog is the log of an attempt on a worker. It grows while the attempt runs.
type remoteLog struct {
	*Log
	site     string
	streamed transcriptDecoder
}

func (s *submitter) newRemoteLog(job *Job, site string) *remoteLog {
	log := s.local.NewLog(job, site)
	return &remoteLog{log, site, transcriptDecoder{streams: [2]io.Writer{log, log}}}
}

// await returns an attempt's response.
func (l *remoteLog) await(ctx context.Context, a *dispatch.Attempt, free func()) (response, error) {
	packed, err := a.Wait(ctx, &l.streamed, free)
	switch {
	case errors.Is(err, dispatch.ErrLost):
		return response{}, ErrWorkerLost
	case errors.Is(err, dispatch.ErrNotStarted):
		return response{}, ErrNotStarted
	case err != nil:
		return response{}, err
	}
	return unpack[response](ctx, packed)
}

// receive turns the response of an attempt, or the error in its place, into a result on this machine. It completes
// the log, prints the command's output, and downloads its files into a fresh folder.
//
// The output of an attempt that did not run to its end is only logged. It would otherwise be printed twice.
func (s *submitter) receive(ctx context.Context, job *Job, log *remoteLog, resp response, err error) (Result, error) {
	r := resp.Result
	if r.Site = log.site; ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if resp.Interrupted {
		err = ErrPreempted
	}
	rest := &transcriptDecoder{streams: log.streamed.streams, skip: log.streamed.offset}
	if err != nil {
		reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), gracePeriod)
		defer cancel()
		_ = replay(reading, resp.Transcript, rest) // the log says that it was interrupted
		return log.Finish(r, err)
	}
	printer := s.local.NewPrinter(ctx)
	err = replay(ctx, resp.Transcript, io.MultiWriter(rest, &transcriptDecoder{streams: [2]io.Writer{printer.Stdout, printer.Stderr}}))
	if unprinted := printer.Flush(); unprinted != nil {
		r.Failure = cmp.Or(r.Failure, unprinted.Error())
	}
	if err == nil && job.Dir == "" && (r.Failure == "" || resp.Failed != blob.Handle{}) {
		if r.Folder, err = s.local.NewFolder(); err == nil && r.Failure == "" {
			err = s.fetchOutputs(ctx, r, resp.Files)
		} else if err == nil {
			_ = downloadTree(ctx, resp.Failed, r.Folder) // the failure matters more than its folder
			_ = blob.Free(ctx, resp.Failed)              // if this fails, the blob is removed with the run
		}
	}
	return log.Finish(r, err)
}

// replay writes a transcript to w, and frees its blob. A transcript that has been freed already was printed and
// logged by an earlier submitter.
func replay(ctx context.Context, transcript payload, w io.Writer) error {
	r, err := transcript.open(ctx)
	if errors.Is(err, blob.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if _, err = io.Copy(w, r); err == nil && transcript.Blob != (blob.Handle{}) {
		_ = blob.Free(ctx, transcript.Blob) // if this fails, the blob is removed with the run
	}
	return err
}

func (s *submitter) fetchOutputs(ctx context.Context, r Result, files map[string]blob.Handle) (err error) {
	for _, out := range r.Outputs {
		if !filepath.IsLocal(out.Name) || out.Listing != nil && slices.ContainsFunc(out.Listing.Entries, isOutside) {
			return errors.New("a worker sent an output from outside its folder")
		}
		h, path := files[out.Digest], filepath.Join(r.Folder, out.Name)
		if out.Tree {
			err = downloadTree(ctx, h, path)
		} else {
			err = download(ctx, h, path, out.Executable)
		}
		if err == nil {
			err = s.uploads.add(ctx, path, out.Digest, h)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isOutside(e Entry) bool { return !filepath.IsLocal(string(e.Name)) }
