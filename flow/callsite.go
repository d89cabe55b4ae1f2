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

	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/shared/terminal"
)

// At returns a context under which messages give position, such as "steps.cwl:12", in place of the file and line of a
// call in Go. It is for a program that takes its flow from a file. The tasks that are started under the context have
// the position too.
func At(ctx context.Context, position string) context.Context {
	misuse.Check("flow.At", ctx, false)
	position = terminal.Escape(position)
	return context.WithValue(ctx, positionKey{}, &position)
}

type positionKey struct{}

// A callSite is a call in the user's program. Error messages show it as a file and line.
type callSite struct {
	pc       uintptr
	position *string // from [At], or nil
}

func (p callSite) isSet() bool { return p.pc != 0 }

// passOn returns ctx with p's position, if it has one.
func (p callSite) passOn(ctx context.Context) context.Context {
	if p.position == nil {
		return ctx
	}
	return context.WithValue(ctx, positionKey{}, p.position)
}

// userCallSite returns the call site of the function that calls it, which must be an exported entry point.
func userCallSite(ctx context.Context) callSite {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	p := callSite{pc: pc[0]}
	if ctx != nil { // the caller reports a nil context
		p.position, _ = ctx.Value(positionKey{}).(*string)
	}
	return p
}

func (p callSite) frame() runtime.Frame {
	frame, _ := runtime.CallersFrames([]uintptr{p.pc}).Next()
	return frame
}

func (p callSite) String() string {
	if p.position != nil {
		return *p.position
	}
	frame := p.frame()
	return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
}

// isLibrary reports whether a function, named as in a stack trace, is in one of Tarai's packages that call the
// user's functions: future, the combinators, and the internal packages at any depth. Test support is a user.
func isLibrary(function string) bool {
	name, inModule := strings.CutPrefix(function, path.Dir(reflect.TypeFor[callSite]().PkgPath())+"/")
	return inModule && libraryPackage().MatchString(name) && !strings.HasPrefix(name, "internal/testing/")
}

var libraryPackage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((\w+/)*internal(/\w+)+|future|plet|specmv|par)\.`)
})

// orIfInLibrary returns p, or other if p lies inside Tarai. That happens when a method such as Get is itself
// the function of a future.
func (p callSite) orIfInLibrary(other callSite) callSite {
	if isLibrary(p.frame().Function) {
		return other
	}
	return p
}
