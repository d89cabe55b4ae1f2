package flow

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
)

// A place is a line of the user's program.
type place uintptr

// here returns the place from which its caller was called.
func here() place {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return place(pc[0])
}

func (p place) frame() runtime.Frame {
	frame, _ := runtime.CallersFrames([]uintptr{uintptr(p)}).Next()
	return frame
}

func (p place) String() string {
	frame := p.frame()
	return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
}

// isLibrary reports whether a function, named as in a stack trace, is in one of Tarai's packages that call the
// user's functions: future, the combinators, and the internal packages at any depth. Test support is a user.
func isLibrary(function string) bool {
	name, inModule := strings.CutPrefix(function, path.Dir(reflect.TypeFor[place]().PkgPath())+"/")
	return inModule && libraryPackage().MatchString(name) && !strings.HasPrefix(name, "internal/testing/")
}

var libraryPackage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((\w+/)*internal(/\w+)+|future|plet|specmv|par)\.`)
})

// or returns p, or other if p is Tarai's, as when a Get is itself the function of a future.
func (p place) or(other place) place {
	if isLibrary(p.frame().Function) {
		return other
	}
	return p
}

// An event is something that tasks wait for. It is guarded by flow.mu.
type event struct {
	promise *future.Future[struct{}] // made for the first of them
	resolve func(struct{}, error) bool
}

func (e *event) fire() {
	if e.promise != nil {
		e.resolve(struct{}{}, nil)
		*e = event{}
	}
}

// A wait is a task's, or that of a future or an operand under it.
type wait struct {
	task  *task
	what  fmt.Stringer
	where place
}

// await waits for e to fire, until ready is true. It is called with flow.mu, and returns with it.
func (t *task) await(ctx context.Context, e *event, what fmt.Stringer, where place, ready func() bool) error {
	f := t.flow
	// Whether it has to wait is a matter of timing, which must not decide what is an error.
	t.withdrawOffers()
	for !ready() {
		if e.promise == nil {
			e.promise, e.resolve = future.NewPromise[struct{}]()
		}
		promise, w := e.promise, &wait{t, what, where}
		f.waits[w] = struct{}{}
		f.mu.Unlock()
		_, err := promise.Read(core.ExpectedPromise{Context: ctx})
		f.mu.Lock()
		if delete(f.waits, w); err != nil {
			return err
		}
	}
	return nil
}

// A phrase is made only if it is needed.
type phrase func() string

func (p phrase) String() string { return p() }
