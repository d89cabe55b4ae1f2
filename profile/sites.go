package profile

import (
	"path"
	"runtime"
	"slices"
	"strings"
)

// sites numbers the lines from which Tarai is called.
type sites struct {
	list   []Site
	byLine map[Site]int // with no counts
	byCall map[[2]*place]int
	places map[uintptr]*place
}

// A place is what a program counter stands for.
type place struct {
	runtime.Frame
	call  string // the public function that it is in, if it is Tarai's
	users bool   // neither Tarai's, nor one that Tarai only passes through
}

const module = "github.com/tarai/tarai/"

var (
	library   = []string{"plet", "specmv", "par", "future", "sched", "profile", "internal/core", "internal/seam"}
	moduleDir = func() string {
		_, file, _, _ := runtime.Caller(0)
		return path.Dir(path.Dir(file))
	}()
)

// caller returns the site of the innermost call into Tarai on this goroutine. If the stack
// shows none nearby, the library is calling itself for the site outer.
func (s *sites) caller(outer int) int {
	var pcs [32]uintptr
	var call *place
	// Each frame costs about as much as all the rest of a recorded fork.
	for skip, n := 3, 4; n <= len(pcs); skip, n = skip+n, 8*n {
		for _, pc := range pcs[:runtime.Callers(skip, pcs[:n])] {
			switch p := s.placeOf(pc); {
			case p.users && call != nil:
				return s.siteOf(call, p)
			case p.call != "":
				call = p
			}
		}
	}
	return outer
}

func (s *sites) placeOf(pc uintptr) *place {
	p := s.places[pc]
	if p == nil {
		if s.places == nil {
			s.places, s.byCall, s.byLine = map[uintptr]*place{}, map[[2]*place]int{}, map[Site]int{}
		}
		p = new(place)
		p.Frame, _ = runtime.CallersFrames([]uintptr{pc}).Next()
		p.call, p.users = classify(p.Function, p.File)
		s.places[pc] = p
	}
	return p
}

// classify reports whether a function is the user's, and if it is in one of Tarai's public
// packages, returns its short name. A closure that has been inlined is named after its
// caller, so only its file tells whose it is.
func classify(function, file string) (call string, users bool) {
	dir, inModule := strings.CutPrefix(path.Dir(file), moduleDir+"/")
	switch {
	case !inModule:
		return "", !strings.HasPrefix(function, "runtime.") && !strings.HasSuffix(file, "slices/iter.go") && !strings.HasSuffix(file, "maps/iter.go")
	case strings.HasSuffix(file, "_test.go") || !slices.Contains(library, dir):
		return "", true
	}
	name, ok := strings.CutPrefix(strings.ReplaceAll(function, "[...]", ""), module+dir+".")
	if !ok || strings.HasPrefix(dir, "internal/") {
		return "", false
	}
	name, _, _ = strings.Cut(strings.NewReplacer("(*", "", ")", "").Replace(name), ".func")
	return dir + "." + name, false
}

func (s *sites) siteOf(call, from *place) int {
	i, ok := s.byCall[[2]*place{call, from}]
	if ok {
		return i
	}
	site := Site{Call: call.call, Function: from.Function, File: from.File, Line: from.Line}
	for prefix, public := range innerCalls {
		if strings.HasPrefix(site.Call, prefix) {
			site.Call = public
		}
	}
	if i, ok = s.byLine[site]; !ok {
		i, s.byLine[site], s.list = len(s.list), len(s.list), append(s.list, site)
	}
	s.byCall[[2]*place{call, from}] = i
	return i
}

// innerCalls names the parts of Tarai that users' code calls as function values.
var innerCalls = map[string]string{"par.window": "par.MapSeq", "future.newFuture": "future.NewPromise"}
