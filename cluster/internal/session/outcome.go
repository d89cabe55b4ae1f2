package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/panics"
)

// An outcome is the answer of a unit or the end of a run: a value, an error or a panic. This file converts
// outcomes to records and back. The field names of its types are part of the stored format.

// ErrSetAside is the answer of a unit whose workers kept dying.
var ErrSetAside = errors.New("cluster: the unit was set aside, since its workers kept dying")

// A remotePanic is a handler's panic, as it is stored.
type remotePanic struct{ Value, Stack string }

// A remoteError is a handler's error, as it is stored and as other processes see it.
type remoteError struct {
	Text  string
	Wraps []int // indexes into sentinels
}

// sentinels are the errors that errors.Is can still find in a remoteError. Their order is part of the format.
var sentinels = []error{abort.ErrAborted, context.Canceled, context.DeadlineExceeded, ErrSetAside}

func (e *remoteError) Error() string { return e.Text }

func (e *remoteError) Unwrap() (errs []error) {
	for _, i := range e.Wraps {
		if i >= 0 && i < len(sentinels) {
			errs = append(errs, sentinels[i])
		}
	}
	return errs
}

// outcomeRecord returns the record of a value, or of err if that is not nil. If the value cannot be encoded, it
// returns the record of that error.
func outcomeRecord(value any, err error) runlog.Record {
	if err == nil {
		var body []byte
		if body, err = codec.Encode(value); err == nil {
			return runlog.Record{Status: runlog.StatusOK, Body: body}
		}
	}
	stored := remoteError{Text: err.Error()}
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			stored.Wraps = append(stored.Wraps, i)
		}
	}
	return runlog.Record{Status: runlog.StatusError, Body: codec.MustEncodePlain(stored)}
}

// panicRecord returns the record of a recovered value, which is nil after runtime.Goexit. It must be called from
// the deferred function that recovered the value.
func panicRecord(recovered any) runlog.Record {
	if recovered == nil {
		recovered = "runtime.Goexit was called"
	}
	stored := remotePanic{Value: fmt.Sprint(panics.Original(recovered)), Stack: panics.Stack()}
	return runlog.Record{Status: runlog.StatusPanic, Body: codec.MustEncodePlain(stored)}
}

// decodeOutcome stores a record's value in *into, or returns its panic or its error.
func decodeOutcome(ctx context.Context, log *runlog.Log, r *runlog.Record, into any) (*remotePanic, error) {
	body, err := log.Body(ctx, r)
	if err != nil {
		return nil, err
	}
	switch r.Status {
	case runlog.StatusOK:
		return nil, codec.Decode(body, into)
	case runlog.StatusError:
		stored := new(remoteError)
		if err := codec.Decode(body, stored); err != nil {
			return nil, err
		}
		return nil, stored
	case runlog.StatusPanic:
		stored := new(remotePanic)
		return stored, codec.Decode(body, stored)
	case runlog.StatusSetAside:
		return nil, ErrSetAside
	}
	return nil, abort.ErrAborted
}
