package expression

import (
	"encoding/json"
	"strings"

	"github.com/dop251/goja"
)

// A patch changes a global or a built-in function before a script runs.
//
// Most patches add a limit. A built-in function cannot be interrupted, so one call that asks for a huge value, or that
// recurses without end, would end the whole process. To keep engines cheap, a patch is applied only if the script's
// source has its name. That stops mistakes, and not malice, but a CWL document can run any command in any case.
type patch struct {
	names string // separated by spaces
	apply func(e *engine, name string)
}

// A patchSet has one bit for each name in patches.
type patchSet uint64

var patches = [...]patch{
	{"console", (*engine).addConsole},
	{"join", (*engine).limitJoin},
	{"repeat", limit("String.prototype", func(_ *engine, c goja.FunctionCall) {
		limitSize(float64(len(c.This.String()))*c.Argument(0).ToFloat(), maxBytes)
	})},
	{"padStart padEnd", limit("String.prototype", func(_ *engine, c goja.FunctionCall) {
		limitSize(c.Argument(0).ToFloat(), maxBytes)
	})},
	{"fill sort toSorted toReversed toSpliced with", limit("Array.prototype", func(_ *engine, c goja.FunctionCall) {
		limitSize(lengthOf(c.This), maxItems)
	})},
	{"from", limit("Array", func(_ *engine, c goja.FunctionCall) { limitSize(lengthOf(c.Argument(0)), maxItems) })},
	{"apply", limit("Function.prototype", func(_ *engine, c goja.FunctionCall) {
		limitSize(lengthOf(c.Argument(1)), maxItems)
	})},
	{"flat", limit("Array.prototype", func(e *engine, c goja.FunctionCall) {
		if c.Argument(0).ToFloat() > maxNesting {
			e.toGo(c.This, 0)
		}
	})},
	{"stringify", (*engine).limitStringify},
	{"parse", limit("JSON", func(e *engine, c goja.FunctionCall) {
		// Unlike goja's parser, json.Valid limits nesting. A short text cannot nest deeply enough to matter.
		if text := c.Argument(0).String(); len(text) > 1<<16 && !json.Valid([]byte(text)) {
			thrown, err := e.vm.New(e.vm.Get("SyntaxError"), e.vm.ToValue("the JSON is invalid or nested too deeply"))
			must(err)
			panic(thrown)
		}
	})},
	{"ArrayBuffer Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array " +
		"Float32Array Float64Array BigInt64Array BigUint64Array", (*engine).limitBuffer},
}

// eachPatch calls f with each name in patches, and with the bit that stands for it.
func eachPatch(f func(p patch, name string, bit patchSet)) {
	bit := patchSet(1)
	for _, p := range patches {
		for name := range strings.SplitSeq(p.names, " ") {
			f(p, name, bit)
			bit <<= 1
		}
	}
}

func patchesFor(source string) (set patchSet) {
	eachPatch(func(_ patch, name string, bit patchSet) {
		// Any conversion of an array to a string calls join.
		if name == "join" || strings.Contains(source, name) {
			set |= bit
		}
	})
	return set
}

func (e *engine) apply(set patchSet) {
	eachPatch(func(p patch, name string, bit patchSet) {
		if set&bit != 0 {
			p.apply(e, name)
		}
	})
}

// wrap replaces the function of the given name in owner, such as "Array.prototype".
func (e *engine) wrap(owner, name string, wrapper func(original goja.Value, c goja.FunctionCall) goja.Value) {
	object := e.vm.GlobalObject()
	for field := range strings.SplitSeq(owner, ".") {
		object = object.Get(field).ToObject(e.vm)
	}
	original := object.Get(name)
	must(object.Set(name, func(c goja.FunctionCall) goja.Value {
		e.stopIfInterrupted()
		return wrapper(original, c)
	}))
}

// limit returns a patch that calls check before each call of one of owner's functions.
func limit(owner string, check func(*engine, goja.FunctionCall)) func(*engine, string) {
	return func(e *engine, name string) {
		e.wrap(owner, name, func(original goja.Value, c goja.FunctionCall) goja.Value {
			check(e, c)
			return call(original, c.This, c.Arguments...)
		})
	}
}

func limitSize(size, largest float64) {
	if size > largest {
		panic(abort{errSize})
	}
}

func (e *engine) limitJoin(name string) {
	depth := 0
	e.wrap("Array.prototype", name, func(original goja.Value, c goja.FunctionCall) goja.Value {
		length := lengthOf(c.This)
		limitSize(length, maxItems)
		if separator, ok := c.Argument(0).(goja.String); ok {
			limitSize(length*float64(separator.Length()), maxBytes)
		}
		if depth++; depth > maxNesting {
			panic(abort{errNesting})
		}
		defer func() { depth-- }()
		return call(original, c.This, c.Arguments...)
	})
}

// limitStringify gives JSON.stringify a replacer that changes nothing, but lets an interruption stop it.
func (e *engine) limitStringify(name string) {
	e.wrap("JSON", name, func(original goja.Value, c goja.FunctionCall) goja.Value {
		replacer := c.Argument(1)
		if _, ok := replacer.(*goja.Object); !ok {
			replacer = e.vm.ToValue(func(c goja.FunctionCall) goja.Value {
				e.stopIfInterrupted()
				return c.Argument(1)
			})
		}
		return call(original, c.This, c.Argument(0), replacer, c.Argument(2))
	})
}

func (e *engine) limitBuffer(name string) {
	must(e.vm.Set(name, e.vm.NewProxy(e.vm.Get(name).ToObject(e.vm), &goja.ProxyTrapConfig{
		Construct: func(original *goja.Object, arguments []goja.Value, newTarget *goja.Object) *goja.Object {
			if len(arguments) > 0 && goja.IsNumber(arguments[0]) {
				limitSize(arguments[0].ToFloat(), maxBytes)
			}
			construct, _ := goja.AssertConstructor(original)
			buffer, err := construct(newTarget, arguments...)
			must(err)
			return buffer
		},
	})))
}

// addConsole adds a console that prints nothing, as cwltool's does. Published expressions have calls of it left in.
func (e *engine) addConsole(name string) {
	console := e.vm.NewObject()
	for _, method := range []string{"debug", "error", "info", "log", "warn"} {
		must(console.Set(method, func(goja.FunctionCall) goja.Value { return goja.Undefined() }))
	}
	must(e.vm.Set(name, console))
}
