package flow

import (
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"
)

// A callSite is the program counter of a call in the user's program. Error messages show it as a file and
// line.
type callSite uintptr

// userCallSite returns the call site of the function that calls it, which must be an exported entry point.
func userCallSite() callSite {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return callSite(pc[0])
}

func (p callSite) frame() runtime.Frame {
	frame, _ := runtime.CallersFrames([]uintptr{uintptr(p)}).Next()
	return frame
}

func (p callSite) String() string {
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
