package book_test

import (
	"strings"
	"testing"

	"github.com/tarai/tarai/examples/waterfall/book"
)

// Each included book has an event that changes how a later form is read. The padding puts those at every place in
// a batch of forms that are read ahead.
func TestReadingAheadSeesWhatEarlierEventsDid(t *testing.T) {
	const main = `(include-book "lib") (thm (equal (f) 'c))`
	for name, c := range map[string]struct{ text, failure string }{
		"a package":       {`(include-book "p") (defun f () 'p::c)`, ""},
		"the current one": {`(include-book "p") (progn (in-package "P")) (defun f () 1) (defun acl2::f () 'c)`, ""},
		"a constant":      {`(defconst *a* 'c) (defconst *b* '#.*a*) (defun f () '#.*b*)`, ""},
		"an error":        {`(defun f () 'c) (defun g`, "never closed"},
	} {
		t.Run(name, func(t *testing.T) {
			for padding := range 30 {
				eventCase{main, "+", c.failure}.check(t, book.Options{}, map[string]string{
					"lib.lisp": strings.Repeat("(logic)", padding) + c.text,
					"p.lisp":   `(in-package "P")`,
					"p.acl2":   `(defpkg "P" '(c defun))`,
				})
			}
		})
	}
}
