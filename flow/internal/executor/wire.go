package executor

import (
	"bytes"
	"context"
	"io"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/flow/internal/dispatch"
	"github.com/tarai/tarai/internal/shared/remote"
)

// This file defines what a submitter and its workers exchange. The field names of its types are a wire format.

// protocol must change whenever a process of one version would misread another's messages or records. A worker
// cannot join a run of another protocol, and a submitter replaces such a run instead of resuming it.
const protocol = "tarai.executor.4"

// The tables of a run, whose keys are made by [Key].
const (
	resultsTable = "results" // a storedResponse for each Job.Key under which an attempt has succeeded
	voidsTable   = "voids"   // the dispatch.ID before which a Job.Key's attempts are void; see submitter.void
	filesTable   = "files"   // the blob.Handle of each large file, by digest
)

// A request asks a worker to make one attempt at a job.
type request struct {
	Job
	Files map[string]blob.Handle // the inputs, by digest
}

// A response is a worker's answer to a request.
type response struct {
	Result
	Interrupted bool                   // it was aborted, or the worker was told to stop, so Result means nothing
	Files       map[string]blob.Handle // the outputs, by digest
	Transcript  payload
	Failed      blob.Handle // the packed folder of a failed attempt, or zero
}

func (resp response) succeeded() bool { return !resp.Interrupted && resp.Failure == "" }

// A storedResponse is the record of a successful attempt, which survives both its worker and its submitter.
type storedResponse struct {
	Attempt  dispatch.ID
	Response []byte // as the worker sent it
}

// A payload is data that travel in a message if they are small, and otherwise as a blob.
type payload struct {
	Bytes []byte
	Blob  blob.Handle
}

// newPayload reads size bytes from r, and uploads them if there are more than limit.
func newPayload(ctx context.Context, r io.Reader, size int64, limit int) (p payload, err error) {
	if size > int64(limit) {
		p.Blob, err = blob.Put(ctx, r)
	} else if size > 0 {
		p.Bytes = make([]byte, size)
		_, err = io.ReadFull(r, p.Bytes)
	}
	return p, err
}

func (p payload) open(ctx context.Context) (io.Reader, error) {
	if p.Blob == (blob.Handle{}) {
		return bytes.NewReader(p.Bytes), nil
	}
	return blob.Get(ctx, p.Blob)
}

// pack encodes a request or a response as a payload that fits a message.
func pack(ctx context.Context, link remote.Link, v any) ([]byte, error) {
	const overhead = 64
	data := dispatch.Encode(v)
	p, err := newPayload(ctx, bytes.NewReader(data), int64(len(data)), dispatch.MaxPayload(link)-overhead)
	return dispatch.Encode(p), err
}

// unpack is the inverse of pack.
func unpack[T any](ctx context.Context, packed []byte) (v T, err error) {
	p, err := dispatch.Decode[payload](packed)
	if err != nil {
		return v, err
	}
	r, err := p.open(ctx)
	if err != nil {
		return v, err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return v, err
	}
	return dispatch.Decode[T](data)
}

// getRecord returns the record of a table, or nil if there is none.
func getRecord[T any](ctx context.Context, link remote.Link, table, key string) (*T, error) {
	data, err := link.Get(ctx, table, Key(key))
	if data == nil {
		return nil, err
	}
	return dispatch.Decode[*T](data)
}

func putRecord(ctx context.Context, link remote.Link, table, key string, record any) error {
	return link.Put(ctx, table, Key(key), dispatch.Encode(record))
}

// specOf returns what package dispatch needs to know of a job.
func specOf(job *Job) dispatch.Spec {
	spec := dispatch.Spec{Needs: job.Needs.ForJob()}
	if job.Key != "" {
		spec.Key = Key(job.Key)
	}
	if job.ID != "" {
		spec.Job = Key(job.ID) // without Dir, because a running command moves with its project
	}
	return spec
}
