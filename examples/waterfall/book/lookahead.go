package book

import (
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/future"
)

// A lookahead reads the forms of a file on another worker, while the events before them are processed. It assumes that
// those events will not change the packages. If they do, its forms are discarded and read again.
type lookahead struct {
	ready []earlyForm
	later *future.Future[[]earlyForm] // the batch that follows ready, or nil
}

// An earlyForm is a form that was read ahead, with the state of the reader after it.
type earlyForm struct {
	form  lisp.Form
	after lisp.Reader
}

// next returns what r.next(s) would.
func (l *lookahead) next(ctx context.Context, r *runner, s *input) (lisp.Form, error) {
	if len(l.ready) == 0 && l.later != nil {
		if l.ready, _ = l.later.Read(ctx); len(l.ready) > 0 { // it fails only if ctx has ended
			l.start(ctx, r, l.ready[len(l.ready)-1].after)
		}
	}
	if len(l.ready) > 0 && s.reader.Packages == r.packages && s.reader.Package == r.currentPackage {
		first := &l.ready[0]
		l.ready, s.reader = l.ready[1:], first.after
		return first.form, nil
	}
	l.stop()
	form, err := r.next(s)
	if err == nil {
		l.start(ctx, r, s.reader)
	}
	return form, err
}

// start reads one batch. The batch ends before an error, and before a form that needs a constant that r lacks as yet.
func (l *lookahead) start(ctx context.Context, r *runner, reader lisp.Reader) {
	const batchSize = 24
	constant, lacksConstant := r.constantValues(), false
	reader.Constant = func(name string) (lisp.Value, bool) {
		v, ok := constant(name)
		lacksConstant = lacksConstant || !ok
		return v, ok
	}
	l.later = future.New(ctx, func(context.Context) (batch []earlyForm, _ error) {
		for len(batch) < batchSize {
			form, err := reader.Next()
			if err != nil || lacksConstant {
				break
			}
			batch = append(batch, earlyForm{form, reader})
		}
		return batch, nil
	})
}

func (l *lookahead) stop() {
	if l.later != nil {
		l.later.Abort()
	}
	*l = lookahead{}
}
