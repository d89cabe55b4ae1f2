package book

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
)

// proveBook proves a book. It returns the scope that the book ends with if its local events are left out.
func (r *runner) proveBook(ctx context.Context, path, text string) (exports *scope, err error) {
	in, err := newInput(path, text)
	if err != nil {
		return nil, err
	}
	p := &position{runner: *r, input: in}
	if p.folder = filepath.Dir(path); r.InOrder {
		err = p.advanceToEnd(ctx)
	} else {
		err = p.speculateToEnd(ctx)
	}
	return &p.scope, err
}

// A position is a point between two top-level events of a book. A copy can go on independently of its original.
type position struct {
	runner
	input input

	isPastPortcullis, hasEvents, hasFailed bool

	beforeLocals *position // the point before the first local event, once there has been one
}

func (p *position) advanceToEnd(ctx context.Context) error {
	for {
		if ended, err := p.advance(ctx); ended || err != nil {
			return err
		}
	}
}

// advance processes the next event, or reports that there is none. The portcullis counts as one event.
func (p *position) advance(ctx context.Context) (ended bool, err error) {
	before := *p
	p.report = func(rep Report) {
		p.hasFailed = p.hasFailed || rep.Failed
		before.report(rep)
	}
	defer func() {
		if p.report = before.report; p.hasLocals && p.beforeLocals == nil {
			p.beforeLocals = &before
		}
	}()
	if !p.isPastPortcullis {
		err = p.portcullis(ctx, p.input.path)
		p.isPastPortcullis, p.defaults = true, p.start.defaults
		return false, err
	}
	switch event, err := p.next(&p.input); {
	case errors.Is(err, io.EOF) && !p.hasEvents && len(p.open) == 1:
		return true, &ReadError{fmt.Errorf("%s: the book has no events", p.input.path)}
	case errors.Is(err, io.EOF):
		return true, p.dropLocals(ctx)
	case err != nil:
		return true, err
	default:
		p.hasEvents = true
		return false, p.run(ctx, event)
	}
}

// dropLocals makes a second pass over a book that has ended at p, as over an encapsulate, and takes its scope. A book
// that includes this one will get its events without the local ones, so they must mean the same then. It reports only
// the first failure.
func (p *position) dropLocals(ctx context.Context) error {
	if p.beforeLocals == nil || p.skipLocals || p.hasFailed && len(p.open) == 1 {
		return nil
	}
	second, first := *p.beforeLocals, p.scope
	second.draft, second.skipProofs, second.skipLocals = nil, true, true
	second.firstPass, second.packages = &first, first.packages
	second.report = func(rep Report) {
		if rep.Failed && !p.hasFailed {
			p.report(Report{Line: rep.Line, Failed: true, Message: "this needs a local event: " + rep.Message})
		}
	}
	err := second.advanceToEnd(ctx)
	p.scope = second.scope
	return err
}
