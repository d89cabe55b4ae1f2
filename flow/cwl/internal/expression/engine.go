package expression

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

// An engine runs one script once, so that no evaluation can affect another. Only interrupt may be called from another
// goroutine than the one that calls run.
type engine struct {
	vm          *goja.Runtime
	interrupted atomic.Bool

	views                      map[*goja.Object]*view // by their proxies
	newProxy                   goja.Constructor
	getTrap, hasTrap, readFrom goja.Value // readFrom is Reflect.get

	exported int // how many values of the result have been converted
}

// An abort is the value of a panic that ends a script from Go code. JavaScript cannot catch it.
type abort struct{ err error }

var (
	errLibrary     = errors.New("in the expressionLib")
	errInterrupted = errors.New("it was interrupted")
	errUndefined   = errors.New("its result is undefined, which is not a JSON value (return null for no value)")
)

func newEngine() *engine {
	vm := goja.New()
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps) // for eval and the Function constructor
	return &engine{vm: vm}
}

func (e *engine) interrupt() {
	e.interrupted.Store(true)
	e.vm.Interrupt(errInterrupted)
}

// stopIfInterrupted is called by Go code that a script may keep busy, or that reads the values of the Context.
func (e *engine) stopIfInterrupted() {
	if e.interrupted.Load() {
		panic(abort{errInterrupted})
	}
}

// run returns the result of s.
func (e *engine) run(s *script, c Context) (result any, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case abort:
			err = p.err
		case *goja.StackOverflowError:
			err = errCalls
		default:
			err = fmt.Errorf("the JavaScript engine failed: %v", p)
		}
	}()
	e.prepareViews()
	must(e.vm.GlobalObject().DefineDataProperty(lengthCheck, e.vm.ToValue(checkLength), goja.FLAG_FALSE,
		goja.FLAG_FALSE, goja.FLAG_FALSE))
	if library := c.Library.script; library == nil {
		e.apply(s.patches)
	} else {
		e.apply(s.patches | library.patches)
		if _, err := e.vm.RunProgram(library.program); err != nil {
			return nil, fmt.Errorf("%w, %w", errLibrary, e.explain(err))
		}
	}
	// These come after the library, as in cwltool. Some libraries take a global named self for a browser's window.
	if thrown := e.vm.Try(func() {
		must(e.vm.Set("inputs", e.toJavaScript(c.Inputs)))
		must(e.vm.Set("self", e.toJavaScript(c.Self)))
		must(e.vm.Set("runtime", e.toJavaScript(c.Runtime)))
		v, failure := e.vm.RunProgram(s.program)
		must(failure)
		var defined bool
		if result, defined = e.toGo(v, 0); !defined {
			err = errUndefined
		}
	}); thrown != nil {
		return nil, e.explain(thrown)
	}
	return result, err
}

// must passes on an error from goja, which is an exception or an interruption, in the way that goja does.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// call calls a JavaScript function, and passes on what that throws.
func call(function, this goja.Value, arguments ...goja.Value) goja.Value {
	f, ok := goja.AssertFunction(function)
	if !ok {
		panic(abort{errors.New("a built-in function is missing")})
	}
	v, err := f(this, arguments...)
	must(err)
	return v
}

// explain turns an error from goja into one that does not refer to the engine.
func (e *engine) explain(err error) error {
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return errCalls
	}
	thrown, ok := errors.AsType[*goja.Exception](err)
	if !ok {
		return err
	}
	text := "an exception"
	_ = e.vm.Try(func() { text = thrown.Value().String() }) // the value's toString may throw in its turn
	return fmt.Errorf("it threw %.2000s", text)
}
