package expression

import (
	"strconv"

	"github.com/dop251/goja"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A view shows a Go list or object to JavaScript, at a cost that depends only on what the script reads.
//
// The script gets a Proxy whose target is an empty array or object, and whose handler is the view. The view answers
// reads of single properties from the Go value. Before any other operation it fills the target, and from then on has no
// traps, so the proxy behaves exactly as the real array or object does. The Go value never changes.
type view struct {
	engine   *engine
	source   any // a []any or a value.Object
	target   *goja.Object
	children map[string]goja.Value // the proxies of the lists and objects in source that have been read
	filled   bool
}

// prepareViews gets what views need, before a script can replace it.
func (e *engine) prepareViews() {
	e.views = map[*goja.Object]*view{}
	e.newProxy, _ = goja.AssertConstructor(e.vm.Get("Proxy"))
	e.readFrom = e.vm.Get("Reflect").ToObject(e.vm).Get("get")
	e.getTrap = e.vm.ToValue(func(c goja.FunctionCall) goja.Value {
		if own := viewOf(c).property(c.Argument(1)); own != nil {
			return own
		}
		return call(e.readFrom, goja.Undefined(), c.Arguments...)
	})
	e.hasTrap = e.vm.ToValue(func(c goja.FunctionCall) goja.Value {
		v, key := viewOf(c), c.Argument(1)
		if symbol, ok := key.(*goja.Symbol); ok {
			return e.vm.ToValue(v.target.GetSymbol(symbol) != nil)
		}
		return e.vm.ToValue(v.property(key) != nil || v.target.Get(key.String()) != nil)
	})
}

// viewOf returns the view whose trap is being called.
func viewOf(trap goja.FunctionCall) *view {
	v, _ := trap.This.Export().(*view)
	return v
}

func (e *engine) toJavaScript(source any) goja.Value {
	var target *goja.Object
	switch source.(type) {
	case []any:
		target = e.vm.NewArray()
	case value.Object:
		target = e.vm.NewObject()
	default:
		return e.vm.ToValue(source)
	}
	v := &view{engine: e, source: source, target: target}
	proxy, err := e.newProxy(nil, target, e.vm.NewDynamicObject(v))
	must(err)
	e.views[proxy] = v
	return proxy
}

// property returns one of the source's own properties, or nil if it has no such property.
func (v *view) property(key goja.Value) goja.Value {
	if _, ok := key.(*goja.Symbol); ok {
		return nil
	}
	v.engine.stopIfInterrupted()
	name := key.String()
	switch source := v.source.(type) {
	case value.Object:
		if field, ok := source[name]; ok {
			return v.child(name, field)
		}
	case []any:
		if name == "length" {
			return v.engine.vm.ToValue(len(source))
		} else if i, err := strconv.Atoi(name); err == nil && 0 <= i && i < len(source) && strconv.Itoa(i) == name {
			return v.child(name, source[i])
		}
	}
	return nil
}

// child converts a field or an item. It returns the same proxy each time.
func (v *view) child(name string, source any) goja.Value {
	if proxy, ok := v.children[name]; ok {
		return proxy
	}
	converted := v.engine.toJavaScript(source)
	if _, ok := converted.(*goja.Object); ok && !v.filled {
		if v.children == nil {
			v.children = map[string]goja.Value{}
		}
		v.children[name] = converted
	}
	return converted
}

func (v *view) fill() {
	v.engine.stopIfInterrupted()
	v.filled = true
	define := func(name string, source any) {
		must(v.target.DefineDataProperty(name, v.child(name, source), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
	}
	switch source := v.source.(type) {
	case value.Object:
		for _, field := range value.Fields(source) {
			define(field, source[field])
		}
	case []any:
		for i, item := range source {
			define(strconv.Itoa(i), item)
		}
	}
}

// isUnchanged reports whether the script cannot have changed any part of what v shows.
func (v *view) isUnchanged() bool {
	for _, child := range v.children {
		if !v.engine.views[child.ToObject(v.engine.vm)].isUnchanged() {
			return false
		}
	}
	return !v.filled
}

// Get returns the trap of the given name, which the proxy asks for before each operation.
func (v *view) Get(trap string) goja.Value {
	switch {
	case v.filled, trap == "getPrototypeOf":
	case trap == "get":
		return v.engine.getTrap
	case trap == "has":
		return v.engine.hasTrap
	default:
		v.fill()
	}
	return nil
}

// Set is never called: a proxy only reads from its handler, and the script cannot reach the handler.
func (*view) Set(string, goja.Value) bool { return false }

// Has is never called.
func (*view) Has(string) bool { return false }

// Delete is never called.
func (*view) Delete(string) bool { return false }

// Keys is never called.
func (*view) Keys() []string { return nil }
