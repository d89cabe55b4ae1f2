package book

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

func init() { containers["record-expansion"] = (*runner).recordedExpansion }

// A certificate is the file BOOK.cert, which ACL2 writes when it has proved a book. It is no evidence here. It only has
// two things that cannot always be had from the source files.
type certificate struct {
	commands   []lisp.Value         // the portcullis
	expansions map[int64]lisp.Value // the events that had a make-event in them, by their position after the in-package
	flaw       string               // why it is not used, if there is one
	isStale    bool
}

// readCertificate returns the certificate of a book. It has no contents if there is none that can be read, or if
// the book has changed since. It has expansions only if they are wanted.
func (r *runner) readCertificate(ctx context.Context, book string, wantsExpansions bool) (c certificate) {
	path := strings.TrimSuffix(book, ".lisp") + ".cert"
	if !exists(path) {
		return c
	}
	text, err := readFile(ctx, path, r.Timeout)
	objects := lisp.SplitSerialized(text)
	object := func(i int) (v lisp.Value) {
		if i < 0 || i >= len(objects) {
			err = io.ErrUnexpectedEOF
		} else if err == nil {
			v, err = lisp.ReadSerialized(objects[i])
		}
		return v
	}
	// The objects are an in-package, ACL2's version, a keyword, the commands, a keyword, and optional parts that each
	// follow a keyword. The last but one lists the book itself and those that it includes.
	i := 3
	for v := object(i); v.IsCons(); v = object(i) {
		c.commands, i = append(c.commands, v), i+1
	}
	if wantsExpansions && object(i+1) == lisp.Symbol(":expansion-alist") {
		c.expansions = map[int64]lisp.Value{}
		for _, entry := range object(i + 2).Elements() {
			position, _ := entry.Car().Small()
			c.expansions[position] = entry.Cdr()
		}
	}
	if itself := object(len(objects) - 2).Car(); err != nil {
		return certificate{flaw: "cannot be read"}
	} else if !isUnchanged(book, itself) {
		return certificate{flaw: "does not record its present length and date", isStale: true}
	}
	return c
}

// isUnchanged reports whether a book has the length that its entry in a certificate ends with, and no later date.
// Debian sets back the dates of the books that it patches.
func isUnchanged(book string, entry lisp.Value) bool {
	const unixEpoch = 2_208_988_800 // in Lisp's seconds since 1900
	stamp := entry.Cdr().Cdr().Cdr().Cdr()
	date, _ := stamp.Cdr().Car().Cdr().Small()
	info, err := os.Stat(book)
	return err == nil && stamp.Car().Equal(lisp.Cons(lisp.Symbol(":book-length"), lisp.Int(info.Size()))) &&
		unixEpoch+info.ModTime().Unix() <= date
}

// runCertified processes the events of an included book. As in ACL2, each make-event stands for what it computed when
// the book was certified.
func (r *runner) runCertified(ctx context.Context, book string) error {
	c, position := r.readCertificate(ctx, book, true), int64(-1)
	r.hasStaleBook = r.hasStaleBook || c.isStale
	if report := r.report; c.flaw != "" {
		r.report = func(rep Report) {
			if rep.Failed && !rep.namesFile {
				rep.Message += " (the book's certificate " + c.flaw + ")"
			}
			report(rep)
		}
	}
	return r.runFile(ctx, book, func(ctx context.Context, event lisp.Form) error {
		position++
		if expansion, ok := c.expansions[position]; ok && !r.hasStaleBook && !r.needsNoExpansion(event) {
			event = lisp.FormOf(expansion, event.Line)
		}
		return r.run(ctx, event)
	})
}

// needsNoExpansion reports whether an event has a handler here, although in ACL2 it expands to a make-event.
func (r *runner) needsNoExpansion(event lisp.Form) bool {
	return handlers[event.Head()] != nil && !r.isRedefined(event.Head())
}

// recordedExpansion processes (record-expansion event expansion), which a certificate has inside an encapsulate.
func (r *runner) recordedExpansion(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 2, 2)
	if r.isIncluded && r.needsNoExpansion(args[0]) {
		return r.run(ctx, args[0])
	}
	return r.run(ctx, args[1])
}
