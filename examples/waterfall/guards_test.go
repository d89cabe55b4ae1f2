package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// guarded returns a definition of f, with one declaration.
func guarded(declaration, body string) string {
	return "(defun f (x) (declare " + declaration + ") " + body + ")"
}

const anything, properList = "(xargs :guard t)", "(xargs :guard (true-listp x))"

func TestGuardsThatHoldAreVerified(t *testing.T) {
	for _, text := range []string{
		guarded(anything, "(if (atom x) 1 (+ (f (car x)) (f (cdr x))))"),
		guarded(anything, "(cond ((atom x) 0) ((and (integerp (car x)) (< 0 (car x)))) (t (or (atom (cdr x)) (cadr x))))"),
		guarded(properList, "(if (endp x) nil (append (f (cdr x)) (list (first x))))"),
		guarded("(xargs :guard (integer-listp x))", "(if (endp x) 0 (+ (car x) (f (cdr x))))"),
		guarded("(type (integer 0 *) x)", "(if (mbe :logic (zp x) :exec (eql x 0)) 1 (* x (f (1- x))))"),
		guarded("(type (unsigned-byte 7) x)", "(let ((y (- x 128))) (declare (type (signed-byte 8) y)) (the (integer -128 -1) y))"),
		guarded("(type (satisfies posp) x) (xargs :guard (< x 9))", "(floor 9 x)"),
		guarded(properList, "(cdr x)") + "(defun g (y) (declare (type null y)) (f y))",
		"(encapsulate () (local " + guarded(anything, "x") + ")" + guarded(anything, "x") + ") (defun g (y) (declare (type t y)) (f y))",
	} {
		out, code := command(t, text)
		assert.Equal(t, []any{"", exitProved}, []any{out, code}, text)
	}
}

func TestAGuardThatIsNotVerifiedFailsTheBook(t *testing.T) {
	const broken, uncheckedCall = "the guard of f is not verified: no proof", "the guard of f is not verified: it calls g"
	assertFails(t, map[string]string{
		guarded(anything, "(car x)"):                                            broken,
		guarded("(xargs :verify-guards t)", "(endp x)"):                         broken,
		guarded("(xargs :guard (car x))", "x"):                                  broken,
		guarded(anything, "(implies (consp x) (car x))"):                        broken,
		guarded(anything, "(let ((y (car x))) (if (consp x) y 0))"):             broken,
		guarded(anything, "(let ((y x)) (declare (type integer y)) y)"):         broken,
		guarded(anything, "(case (car x) (otherwise 1))"):                       broken,
		guarded(anything, "(- 1 'a)"):                                           broken,
		guarded(anything, "(mbe :logic x :exec 0)"):                             broken,
		guarded("(type (unsigned-byte 8) x)", "(the (unsigned-byte 8) (1+ x))"): broken,
		guarded("(xargs :guard (consp x))", "(if (atom x) 0 (f (cdr x)))"):      broken,
		guarded("(type float x)", "x"):                                          "unsupported: the type float",
		guarded("(xargs :verify-guards 1)", "x"):                                ":verify-guards takes t or nil",
		"(defun g (x) x)\n" + guarded(anything, "(g x)"):                        uncheckedCall,
		guarded(anything, "x") + "\n" + guarded(properList, "x"):                "f is already defined, with another guard",
	})
}

func TestAFunctionIsAdmittedThoughItsGuardFails(t *testing.T) {
	out, code := command(t, guarded(anything, "(car x)")+"(thm (equal (f 3) nil))")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, out, "thm: proved")
}
