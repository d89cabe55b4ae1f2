package book

import (
	"context"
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
}

// readCertificate returns the certificate of a book. It is empty if there is none that can be read. It has expansions
// only if they are wanted, and the book is as it was when it was certified.
func (r *runner) readCertificate(ctx context.Context, book string, wantsExpansions bool) (c certificate) {
	path := strings.TrimSuffix(book, ".lisp") + ".cert"
	if !exists(path) {
		return c
	}
	text, err := readFile(ctx, path, r.Timeout)
	objects := lisp.SplitSerialized(text)
	take := func() (object string) {
		if len(objects) > 0 {
			object, objects = objects[0], objects[1:]
		}
		return object
	}
	next := func() (v lisp.Value) {
		if err == nil {
			v, err = lisp.ReadSerialized(take())
		}
		return v
	}
	take() // an in-package
	take() // ACL2's version
	take() // :begin-portcullis-cmds
	for v := next(); err == nil && v.IsCons(); v = next() {
		c.commands = append(c.commands, v)
	}
	if err != nil {
		return certificate{}
	}
	if !wantsExpansions || next() != lisp.Symbol(":expansion-alist") {
		return c
	}
	expansions := next()
	if next() == lisp.Symbol(":cert-data") { // and then come the books of the portcullis
		take()
		take()
	}
	if itself := next().Car(); err == nil && isUnchanged(book, itself) {
		c.expansions = map[int64]lisp.Value{}
		for _, entry := range expansions.Elements() {
			position, _ := entry.Car().Small()
			c.expansions[position] = entry.Cdr()
		}
	}
	return c
}

// isUnchanged reports whether a book has the length and the date that its entry in a certificate ends with.
func isUnchanged(book string, entry lisp.Value) bool {
	const unixEpoch = 2_208_988_800 // in Lisp's seconds since 1900
	info, err := os.Stat(book)
	return err == nil && entry.Cdr().Cdr().Cdr().Cdr().Equal(lisp.ListOf(
		lisp.Cons(lisp.Symbol(":book-length"), lisp.Int(info.Size())),
		lisp.Cons(lisp.Symbol(":book-write-date"), lisp.Int(unixEpoch+info.ModTime().Unix())),
	))
}

// runCertified processes the events of an included book. As in ACL2, each make-event stands for what it computed when
// the book was certified.
func (r *runner) runCertified(ctx context.Context, book string) error {
	expansions, position := r.readCertificate(ctx, book, true).expansions, int64(-1)
	return r.runFile(ctx, book, func(ctx context.Context, event lisp.Form) error {
		position++
		if expansion, ok := expansions[position]; ok && !r.needsNoExpansion(event) {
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
