package book

import (
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

const acl2Package = "ACL2"

func init() {
	containers["in-package"] = (*runner).inPackage
	handlers["defpkg"] = (*runner).definePackage
}

func (r *runner) inPackage(ctx context.Context, event lisp.Form, _ *Report) error {
	name := stringArgument(arguments(event, 1, 1)[0])
	if !r.packages.Has(name) {
		if err := r.certifiedPortcullis(ctx, r.open[len(r.open)-1]); err != nil {
			return err
		}
	}
	switch isKnown := r.packages.Has(name) && !r.guessed.Get(name); {
	case !r.packages.Has(name) && r.inPortcullis() && r.missingFile != "": // what needs the rest fails later by itself
		name = ""
		r.booksCutShort++
	case !isKnown && r.isTrusted(): // with other imports, its theorems may be false
		r.currentPackage = ""
		refuse(event, "the package %q is not defined%s, so the book is not loaded", name, r.becauseMissing())
	case !r.packages.Has(name): // the book fails, but most of its events can still be tried
		r.guessed = r.guessed.With(name, true)
		imports := append(lisp.CommonLispSymbols().Elements(), lisp.Exports().Elements()...)
		for _, head := range documentationEvents {
			imports = append(imports, lisp.Symbol(head))
		}
		r.addPackage(event, name, imports)
		r.checkPart(func() {
			refuse(event, "the package %q is not defined%s, so the events are read as if it had the usual imports",
				name, r.becauseMissing())
		})
	}
	r.currentPackage = name
	return nil
}

func (r *runner) definePackage(ctx context.Context, event lisp.Form, rep *Report) error {
	args := arguments(event, 2, 5)
	rep.isGrave = r.packages.Has(args[0].Atom.Text()) // if this fails, symbols are read with the other definition
	imports := r.translator(ctx).evaluate(args[1])
	if !imports.IsList() {
		refuse(args[1], "a package imports a list of symbols")
	}
	r.addPackage(event, stringArgument(args[0]), imports.Elements())
	return nil
}

func (s *scope) addPackage(event lisp.Form, name string, imports []lisp.Value) {
	packages, err := s.packages.With(name, imports)
	if err != nil {
		refuse(event, "%v", err)
	}
	s.packages = packages
}

func stringArgument(f lisp.Form) string {
	if f.Kind != lisp.String {
		refuse(f, "a string is wanted, not %s", describe(f))
	}
	return f.Atom.Text()
}
