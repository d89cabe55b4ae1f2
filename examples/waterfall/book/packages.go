package book

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

const acl2Package = "ACL2"

func init() {
	handlers["in-package"] = (*runner).inPackage
	handlers["defpkg"] = (*runner).definePackage
}

func (r *runner) inPackage(_ context.Context, event lisp.Form, _ *Report) error {
	name := stringArgument(arguments(event, 1, 1)[0])
	if !r.packages.Has(name) && r.inPortcullis {
		r.currentPackage = ""
		refuse(event, "the package %q is not defined", name)
	} else if !r.packages.Has(name) { // the book fails, but most of its events can still be tried
		imports := append(lisp.CommonLispSymbols().Elements(), lisp.Exports().Elements()...)
		for _, head := range documentationEvents {
			imports = append(imports, lisp.Symbol(head))
		}
		r.addPackage(event, name, imports)
		r.checkPart(func() {
			refuse(event, "the package %q is not defined, so the events are read as if it had the usual imports", name)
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

// portcullis runs the commands that come before a book, which usually define its packages. They are in the file
// BOOK.acl2 or, if there is none, in the file cert.acl2 of the book's folder.
//
// They are not the book's claims, so one that fails gets only a note: what needs it fails later by itself. But a grave
// failure, such as an axiom, fails the book.
func (r *runner) portcullis(ctx context.Context, book string) error {
	stem, isLisp := strings.CutSuffix(book, ".lisp")
	paths := []string{stem + ".acl2", filepath.Join(filepath.Dir(book), "cert.acl2")}
	i := slices.IndexFunc(paths, exists)
	if !isLisp || i < 0 {
		return nil
	}
	inner, hasNote := *r, false
	inner.inPortcullis = true
	inner.report = func(rep Report) {
		if rep.isGrave {
			r.report(rep)
		} else if !hasNote || r.KeepProofs {
			hasNote = true
			r.report(Report{Line: rep.Line, Message: "note: not all that comes before the book is loaded: " + rep.Message})
		}
	}
	err := inner.loadCommands(ctx, paths[i], 1)
	r.scope = inner.scope
	return err
}

func (r *runner) loadCommands(ctx context.Context, path string, line int) error {
	return r.within(ctx, path, line, func(inner *runner) error { return inner.runFile(ctx, path, inner.command) })
}

// command runs one command of a portcullis. It returns io.EOF at the command that certifies the book.
func (r *runner) command(ctx context.Context, form lisp.Form) (err error) {
	switch form.Head() {
	case "certify-book", "certify-book!":
		return io.EOF
	case "ld":
		r.checkPart(func() {
			args := arguments(form, 1, many)
			var dir lisp.Form
			for key, value := range options(args[1:]) {
				if key.Name() == ":dir" {
					dir = value
				} else if key.Name() == ":ld-skip-proofsp" || key.Name() == ":ld-redefinition-action" {
					unsupported(key, "the option "+key.Name())
				}
			}
			err = r.loadCommands(ctx, r.resolve(args[0], dir), form.Line)
		})
		return err
	case "value", "lp", "set-deferred-ttag-notes": // these are for the program that builds books
		return nil
	}
	return r.run(ctx, form)
}
