package book_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTrueClaimsAboutEveryKindOfValue(t *testing.T) {
	for _, claim := range []string{
		"(equal (list (/ 3 6) (* #c(0 1) #c(0 1)) (/ #c(1 1))) '(1/2 -1 #c(1/2 -1/2)))",
		"(equal (list (floor 7/2 -1) (floor #c(3 1) 1) (expt 2/3 -2)) '(-4 0 9/4))",
		"(equal (access clause-id '((0 . (1)) (2) . 3) :case-lst) '(2))",
		"(equal (list (ceiling 7 2) (truncate -7 2) (round 5 2) (round -7 2) (rem -7 2)) '(4 -3 2 -4 -1))",
		"(equal (list (logand -4 7) (logior) (logxor 1 3 7) (ash -5 -1) (integer-length -256)) '(4 0 5 -3 8))",
		`(equal (list (concatenate 'string "a" "b" "c") (reverse "ab") (char-upcase #\a)) '("abc" "ba" #\A))`,
		`(equal (list (intern "CAR" "ACL2") (intern "A" "KEYWORD") (packn '(a- 1/2 "x"))) '(car :a |A-1/2x|))`,
		`(equal (merge-sort-lexorder '((1) a "a" #\a #c(0 1) 1)) '(1 #c(0 1) #\a "a" a (1)))`,
		"(equal (aref1 'a (aset1 'a '((:header :dimensions (2) :maximum-length 3 :default d)) 1 'x) 0) 'd)",
		"(implies (stringp x) (character-listp (coerce x 'list)))",
		"(implies (and (lexorder x y) (lexorder y x)) (equal (f x) (f y)))",
		"(implies (nat-listp x) (true-listp x))",
	} {
		signs, messages := verdicts(t, "(defstub f (x) t) (thm "+claim+")")
		assert.Equal(t, "+", signs, "%s\n%s", claim, messages)
	}
}

func TestFalseClaimsAboutEveryKindOfValue(t *testing.T) {
	for _, claim := range []string{
		"(implies (acl2-numberp x) (<= 0 (* x x)))",
		"(implies (and (rationalp x) (< 0 x)) (<= 1 x))",
		"(equal (* x (/ x)) 1)",
		"(equal (code-char (char-code c)) c)",
		"(equal (coerce (coerce x 'string) 'list) x)",
		"(equal '|a| 'a)",
		`(equal (symbol-package-name 'car) "ACL2")`,
		"(implies (and (symbolp x) (symbolp y) (equal (symbol-name x) (symbol-name y))) (equal x y))",
		`(equal (pkg-imports "NO-SUCH-PACKAGE") nil)`,
		"(not (bad-atom x))",
		"(not (state-p1 x))",
		`nil :hints (("Goal" :use (:functional-instance lexorder-reflexive (lexorder (lambda (x y) nil)))))`,
		`nil :hints (("Goal" :use (:functional-instance bad-atom<=-total (bad-atom<= (lambda (x y) nil)))))`,
	} {
		signs, _ := verdicts(t, "(thm "+claim+")")
		assert.Equal(t, "-", signs, claim)
	}
}
