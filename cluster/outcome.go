package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/abort"
)

// A PanicError is the value with which Run or Read panics, after a handler panicked or
// called runtime.Goexit. The original value cannot travel.
type PanicError struct {
	Value string // as printed
	Stack string // of the handler's goroutine
}

func (p *PanicError) Error() string {
	return fmt.Sprintf("cluster: a handler panicked: %s\n\n%s", p.Value, p.Stack)
}

// ErrSetAside is the answer of a unit whose workers kept dying.
var ErrSetAside = errors.New("cluster: the unit was set aside, since its workers kept dying")

// A remoteError is a handler's error, as another process sees it.
type remoteError struct {
	Text  string
	Wraps []int // indexes into sentinels
}

// sentinels are the errors that errors.Is still finds after the journey. The order is part of the format.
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

// recordOf returns the record of an answer or a result, or of an error in place of one.
func recordOf(value any, err error) record {
	if err == nil {
		var body []byte
		if body, err = encode(value); err == nil {
			return record{status: statusOK, body: body}
		}
	}
	remote := remoteError{Text: err.Error()}
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			remote.Wraps = append(remote.Wraps, i)
		}
	}
	return record{status: statusError, body: must(encoder.Marshal(remote))}
}

// outcome decodes such a record. A value goes to *into.
func (l *runLog) outcome(ctx context.Context, r *record, into any) (panicked any, err error) {
	body, err := l.load(ctx, r)
	if err != nil {
		return nil, err
	}
	switch r.status {
	case statusOK:
		return nil, decoder.Unmarshal(body, into)
	case statusError:
		remote := new(remoteError)
		if err := decoder.Unmarshal(body, remote); err != nil {
			return nil, err
		}
		return nil, remote
	case statusPanic:
		p := new(PanicError)
		return p, decoder.Unmarshal(body, p)
	case statusAside:
		return nil, ErrSetAside
	}
	return nil, abort.ErrAborted
}
