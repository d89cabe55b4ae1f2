package book_test

import (
	"strings"
	"testing"

	"github.com/tarai/tarai/examples/waterfall/book"
)

// Each included book has an event that changes how a later form is read. The padding puts those at every place in
// a batch of forms that are read ahead.
func TestReadingAheadSeesWhatEarlierEventsDid(t *testing.T) {
	const main = `(include-book "lib") (thm (equal (f) 'car))`
	for name, c := range map[string]struct{ text, failure string }{
		"a package":         {`(include-book "p") (defun f () 'p::car)`, ""},
		"a current package": {`(include-book "p") (progn (in-package "P")) (acl2::defun acl2::f () (acl2::quote car))`, ""},
		"a constant":        {`(defconst *a* 'car) (defconst *b* '#.*a*) (defun f () '#.*b*)`, ""},
		"an error":          {`(defun f () 'car) (defun g`, "never closed"},
	} {
		t.Run(name, func(t *testing.T) {
			for padding := range 30 {
				eventCase{main, "+", c.failure}.check(t, book.Options{}, map[string]string{
					"lib.lisp": strings.Repeat("(logic)", padding) + c.text,
					"p.lisp":   `(in-package "P")`,
					"p.acl2":   `(defpkg "P" '(car))`,
				})
			}
		})
	}
}
