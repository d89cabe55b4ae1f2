package vet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

const module = "github.com/tarai/tarai"

// isTarai reports whether p is one of the library's public packages, all of which lie at the top of the module.
func isTarai(p *types.Package) bool {
	if p == nil {
		return false
	}
	folder, ok := strings.CutPrefix(p.Path(), module+"/")
	return ok && folder == p.Name() && !strings.HasSuffix(folder, "_test")
}

// callee returns the function or method that is called, or nil if it is a value.
func (c *checker) callee(call *ast.CallExpr) *types.Func {
	if fn, ok := typeutil.Callee(c.TypesInfo, call).(*types.Func); ok && fn.Pkg() != nil {
		return fn.Origin()
	}
	return nil
}

// taraiCallee returns the callee if it is part of Tarai's API.
func (c *checker) taraiCallee(call *ast.CallExpr) *types.Func {
	if fn := c.callee(call); fn != nil && fn.Exported() && isTarai(fn.Pkg()) {
		return fn
	}
	return nil
}

// calls reports whether the callee has one of the full names, such as "context.TODO".
func (c *checker) calls(call *ast.CallExpr, names ...string) bool {
	fn := c.callee(call)
	return fn != nil && slices.Contains(names, fn.FullName())
}

func (c *checker) isBackground(call *ast.CallExpr) bool {
	return c.calls(call, "context.Background", "context.TODO")
}

// signatureOf returns that of the call, with its type arguments, or nil for a conversion.
func (c *checker) signatureOf(call *ast.CallExpr) *types.Signature {
	if c.TypesInfo.Types[call.Fun].IsType() {
		return nil
	}
	return asSignature(c.TypesInfo.TypeOf(call.Fun))
}

func asSignature(t types.Type) *types.Signature {
	if t == nil {
		return nil
	}
	sig, _ := t.Underlying().(*types.Signature)
	return sig
}

// parameterType returns the type of the parameter that takes argument i. For a variadic one that is the type of its elements.
func parameterType(sig *types.Signature, i int) types.Type {
	last := sig.Params().Len() - 1
	if last < 0 {
		return nil
	}
	t := sig.Params().At(min(i, last)).Type()
	if slice, ok := t.(*types.Slice); ok && sig.Variadic() && i >= last {
		return slice.Elem()
	}
	return t
}

// indexOf returns the index of the first of the parameters or results whose type matches, or -1.
func indexOf(vars *types.Tuple, matches func(types.Type) bool) int {
	return slices.IndexFunc(slices.Collect(vars.Variables()), func(v *types.Var) bool { return matches(v.Type()) })
}

func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == path
}

func isContext(t types.Type) bool { return isNamed(t, "context", "Context") }

// hasContextMethods is true of context.Context, and of types that wrap one.
func hasContextMethods(t types.Type) bool {
	return t != nil && !slices.ContainsFunc([]string{"Deadline", "Done", "Err", "Value"}, func(name string) bool {
		method, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		return method == nil
	})
}

func isError(t types.Type) bool {
	return t != nil && types.Identical(t, types.Universe.Lookup("error").Type())
}

func isFuture(t types.Type) bool {
	pointer, ok := types.Unalias(t).(*types.Pointer)
	return ok && isNamed(pointer.Elem(), module+"/future", "Future")
}

// takesContext reports whether t is a function whose first parameter is a context.
func takesContext(t types.Type) bool {
	sig := asSignature(t)
	return sig != nil && indexOf(sig.Params(), isContext) == 0
}
