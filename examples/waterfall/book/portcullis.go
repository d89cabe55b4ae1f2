package book

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// portcullis runs the commands that come before a book, which usually define its packages. They are in the file
// BOOK.acl2 or, if there is none, in the file cert.acl2 of the book's folder. If that is missing too, or if the
// commands load a file that is missing, those in the book's certificate take their place.
func (r *runner) portcullis(ctx context.Context, book string) error {
	stem, isLisp := strings.CutSuffix(book, ".lisp")
	if !isLisp {
		return nil
	}
	paths := []string{stem + ".acl2", filepath.Join(filepath.Dir(book), "cert.acl2")}
	i := slices.IndexFunc(paths, exists)
	if i < 0 {
		return r.certifiedPortcullis(ctx, book)
	}
	inner := *r
	inner.portcullisOf = book
	err := inner.loadCommands(ctx, paths[i], 1)
	if r.scope = inner.scope; r.missingFile != "" && len(r.open) == 1 {
		r.report(Report{Line: 1, Message: "note: not all that comes before the book is loaded" + r.becauseMissing()})
	}
	return err
}

func (r *runner) inPortcullis() bool { return r.portcullisOf != "" }

// certifiedPortcullis runs the commands in a book's certificate, if it has one.
func (r *runner) certifiedPortcullis(ctx context.Context, book string) error {
	commands := r.readCertificate(ctx, book, false).commands
	if commands == nil {
		return nil
	}
	return r.within(ctx, strings.TrimSuffix(book, ".lisp")+".cert", 1, func(inner *runner) error {
		inner.portcullisOf = book
		return inner.runCommands(ctx, commands, 1)
	})
}

// runCommands runs the commands of a certificate.
func (r *runner) runCommands(ctx context.Context, commands []lisp.Value, line int) error {
	r.folder = filepath.Dir(r.portcullisOf)
	for _, command := range commands {
		if err := r.run(ctx, lisp.FormOf(command, line)); err != nil {
			return err
		}
	}
	return nil
}

// becauseMissing returns the end of a message about what a missing file may have caused.
func (r *runner) becauseMissing() string {
	if r.missingFile == "" {
		return ""
	}
	return ", because there is no file " + r.shortName(r.missingFile)
}

func (r *runner) loadCommands(ctx context.Context, path string, line int) error {
	return r.within(ctx, path, line, func(inner *runner) error { return inner.runFile(ctx, path, inner.command) })
}

// command runs one command of a portcullis. It returns io.EOF if there are no more to run.
func (r *runner) command(ctx context.Context, form lisp.Form) (err error) {
	switch form.Head() {
	case "certify-book", "certify-book!":
		return io.EOF
	case "ld":
		r.checkPart(func() { err = r.load(ctx, form) })
		return err
	case "value", "lp", "set-deferred-ttag-notes", "assign", "cw": // these are for the program that builds books
		return nil
	}
	return r.run(ctx, form)
}

// load runs an ld command.
func (r *runner) load(ctx context.Context, form lisp.Form) error {
	args := arguments(form, 1, many)
	var dir lisp.Form
	for key, value := range options(args[1:]) {
		if key.Name() == ":dir" {
			dir = value
		} else if key.Name() == ":ld-skip-proofsp" || key.Name() == ":ld-redefinition-action" {
			unsupported(key, "the option "+key.Name())
		}
	}
	path := r.resolve(args[0], dir)
	if exists(path) {
		return r.loadCommands(ctx, path, form.Line)
	}
	commands := r.readCertificate(ctx, r.portcullisOf, false).commands
	if commands == nil {
		r.missingFile = path
		return nil
	}
	return cmp.Or(r.runCommands(ctx, commands, form.Line), io.EOF)
}
