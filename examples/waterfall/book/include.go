package book

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

func init() {
	containers["include-book"] = (*runner).include
	handlers["add-include-book-dir"], handlers["add-include-book-dir!"] = (*runner).addFolder, (*runner).addFolder
}

// A loadedBook is a book that has been included.
type loadedBook struct {
	books   *bookSet // itself, and those that it includes
	isWhole bool     // false if a portcullis loaded only a part of it
}

// include loads the events of a book that are not local, without their proofs.
func (r *runner) include(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 1, many)
	opts := optionMap(
		args[1:],
		":dir",
		":load-compiled-file",
		":uncertified-okp",
		":defaxioms-okp",
		":skip-proofs-okp",
		":ttags",
	)
	path := r.resolve(args[0], opts[":dir"]) + ".lisp"
	if isMissing := !exists(path); isMissing && strings.HasSuffix(path, ".lisp.lisp") {
		refuse(event, "a book is named without its .lisp")
	} else if isMissing {
		refuse(event, "there is no book %s", path)
	}
	path = canonical(path)
	if loaded, ok := r.included.Lookup(path); ok {
		if r.visibleBooks = r.visibleBooks.union(loaded.books); !loaded.isWhole && r.inPortcullis() {
			r.booksCutShort++
		} else if !loaded.isWhole {
			refuse(event, "only a part of %s could be loaded%s", r.shortName(path), r.becauseMissing())
		}
		return nil
	}
	if r.isUnreadableDocumentation(path) {
		return nil
	}
	if !r.skipProofs && !r.ProveIncluded {
		note := fmt.Sprintf("note: the events of %s are loaded without their proofs", args[0].Atom.Text())
		r.report(Report{Line: event.Line, Message: note})
	}
	return r.within(ctx, path, event.Line, func(inner *runner) (err error) {
		if inner.firstPass = nil; r.ProveIncluded {
			if inner.firstPass, err = inner.certify(ctx, path); err != nil {
				return err
			}
		}
		inner.skipProofs, inner.skipLocals, inner.isIncluded = true, true, true
		inner.lastBook++
		inner.currentBook, inner.visibleBooks = inner.lastBook, setOf(inner.lastBook)
		err = inner.runBook(ctx, path)
		isWhole := inner.booksCutShort == r.booksCutShort || !r.inPortcullis()
		inner.included = inner.included.With(path, loadedBook{inner.visibleBooks, isWhole})
		inner.currentBook, inner.visibleBooks = r.currentBook, r.visibleBooks.union(inner.visibleBooks)
		return err
	})
}

// isUnreadableDocumentation reports whether path is one of the system books that only make documentation, and the files
// that would define their package are missing. Books need nothing of them then but the documentationEvents.
func (r *runner) isUnreadableDocumentation(path string) bool {
	books := []string{"top.lisp", "base.lisp", "constructors.lisp", "defxdoc-plus.lisp"}
	return slices.Contains(books, filepath.Base(path)) && !r.packages.Has("XDOC") && r.SystemBooks != "" &&
		filepath.Dir(path) == canonical(filepath.Join(r.SystemBooks, "xdoc")) &&
		!exists(filepath.Join(r.SystemBooks, "std", "package.lsp")) &&
		!exists(filepath.Join(r.SystemBooks, "std", "portcullis.cert"))
}

// canonical returns the one path by which a file is known.
func canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return path
}

// runBook processes the portcullis and the events of a book, whose settings last only until its end.
func (r *runner) runBook(ctx context.Context, path string) error {
	before := r.scope
	defer func() {
		r.defaults, r.currentPackage, r.folders = before.defaults, before.currentPackage, before.folders
	}()
	r.defaults, r.currentPackage = r.start.defaults, acl2Package
	if err := r.portcullis(ctx, path); err != nil {
		return err
	}
	if r.isTrusted() {
		return r.runCertified(ctx, path)
	}
	return r.runFile(ctx, path, r.run)
}

// within calls load with a runner for another file, and then takes that runner's scope. It reports the failures in the
// file at the given line, but only the first few unless proofs are kept. It returns an error only if ctx ends.
func (r *runner) within(ctx context.Context, path string, line int, load func(*runner) error) error {
	const maxOpenFiles, maxFailures = 100, 3
	if slices.Contains(r.open, path) {
		refuse(lisp.Form{Line: line}, "%s includes itself", path)
	} else if len(r.open) == maxOpenFiles {
		refuse(lisp.Form{Line: line}, "books are included more than %d deep", maxOpenFiles)
	}
	inner, failures := *r, 0
	inner.open, inner.nesting, inner.expansions = append(slices.Clip(r.open), path), 0, nil
	isBrief := len(r.open) == 1 && !r.KeepProofs
	inner.report = func(rep Report) {
		if !rep.Failed {
			return
		}
		if !rep.namesFile {
			rep.Message = fmt.Sprintf(
				"%s, line %d: %s",
				r.shortName(path),
				rep.Line,
				cmp.Or(rep.Message, rep.Theorem+" is not proved"),
			)
		}
		if failures++; failures <= maxFailures || !isBrief || rep.isGrave {
			r.report(Report{Line: line, Failed: true, Message: rep.Message, namesFile: true, isGrave: rep.isGrave})
		}
	}
	if err := load(&inner); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		inner.report(Report{Failed: true, Message: err.Error(), namesFile: true})
	}
	inner.hasGap = inner.hasGap || inner.isIncluded && failures > 0
	inner.expansions, inner.isIncluded = r.expansions, r.isIncluded
	if r.scope = inner.scope; failures > maxFailures && isBrief {
		rest := fmt.Sprintf("and %d more in the files that this loads", failures-maxFailures)
		r.report(Report{Line: line, Failed: true, Message: rest})
	}
	return nil
}

// shortName returns the path of a file from the folder of the outermost book, or from that of the system books,
// if it is in one.
func (r *runner) shortName(path string) string {
	for _, folder := range []string{filepath.Dir(r.open[0]), r.SystemBooks} {
		if name, err := filepath.Rel(canonical(folder), canonical(path)); err == nil && filepath.IsLocal(name) {
			return filepath.ToSlash(name)
		}
	}
	return path
}

// resolve returns the path that a string and the value of :dir stand for.
func (r *runner) resolve(name, dir lisp.Form) string {
	path, folder := filepath.FromSlash(stringArgument(name)), r.folder
	switch {
	case filepath.IsAbs(path):
		return path
	case dir.Line == 0 || dir.Name() == "nil":
	case dir.Name() == ":system":
		if folder = r.SystemBooks; folder == "" {
			refuse(dir, "the folder of the system books is not known: give -system-books, or set ACL2_SYSTEM_BOOKS")
		}
	default:
		if folder = r.folders.Get(dir.Name()); folder == "" {
			refuse(dir, "%s does not name a folder", describe(dir))
		}
	}
	return filepath.Join(folder, path)
}

func (r *runner) addFolder(_ context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 2, 2)
	r.folders = r.folders.With(args[0].Name(), r.resolve(args[1], lisp.Form{}))
	return nil
}

// A library holds what the runners of one call of Run share.
type library struct {
	start         scope    // the scope before any book
	expandedBooks sync.Map // from the path of a book to what expansionsOf found
	provedBooks   sync.Map // from the path of a book to its *provedBook
}

// A provedBook is the result of proving a book by itself.
type provedBook struct {
	exports  *scope // has what the book's events define and prove without the local ones
	failures []Report
}

// certify proves a book by itself. It reports the failures, and returns what the book exports.
func (r *runner) certify(ctx context.Context, path string) (*scope, error) {
	known, ok := r.provedBooks.Load(path)
	if !ok {
		text, err := readFile(ctx, path, r.Timeout)
		if err != nil {
			return nil, err
		}
		c := new(provedBook)
		alone := runner{scope: r.start, Options: r.Options, library: r.library, open: r.open}
		alone.report = func(rep Report) {
			if rep.Failed {
				c.failures = append(c.failures, rep)
			}
		}
		if c.exports, err = alone.proveBook(ctx, path, text); err != nil {
			return nil, err
		}
		known, _ = r.provedBooks.LoadOrStore(path, c)
	}
	c := known.(*provedBook)
	for _, rep := range c.failures {
		r.report(rep)
	}
	return c.exports, nil
}
