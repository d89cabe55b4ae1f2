package prover_test

import (
	"maps"
	"math/rand/v2"
	"strings"
)

// A grammar gives the forms of each sort of expression. In a form, P, N, L and X stand for a formula, a number, a
// list and anything, and E stands for all of a defthm after its name.
type grammar map[byte][]string

// expand fills in a form at random. At depth 0 it uses only the first five forms of each sort, which lead to no
// further choices of the same sort.
func (g grammar) expand(rng *rand.Rand, form string, depth int) string {
	var b strings.Builder
	for _, c := range []byte(form) {
		forms := g[c]
		if forms == nil {
			b.WriteByte(c)
			continue
		}
		if depth <= 0 {
			forms = forms[:min(len(forms), 5)]
		}
		b.WriteString(g.expand(rng, forms[rng.IntN(len(forms))], depth-1))
	}
	return b.String()
}

// with returns g with the sorts of other in place of its own.
func (g grammar) with(other grammar) grammar {
	g = maps.Clone(g)
	maps.Copy(g, other)
	return g
}

var lists = grammar{
	'E': {"(implies P P)"},
	'P': {
		"x", "(consp x)", "(natp x)", "(integerp y)", "(true-listp y)",
		"(implies P P)", "(implies (and P P) P)", "(or P P)", "(not P)", "(iff P P)", "(if P P P)", "(equal X X)",
		"(equal N N)", "(equal L L)", "(< N N)", "(<= N N)", "(<= N N)", "(consp X)", "(integerp X)", "(zp X)",
		"(true-listp L)", "(symbolp X)", "(member X L)", "(subsetp L L)", "(acl2-numberp X)", "(booleanp X)",
		"(evenp N)", "(natp N)",
	},
	'N': {
		"x", "y", "0", "1", "-2",
		"(+ N N)", "(- N N)", "(* N N)", "(* 2 N)", "(1- N)", "(len L)", "(nfix X)", "(ifix X)", "(acl2-count X)",
		"(max N N)", "(floor N 2)", "(mod N 3)", "(length X)", "(if P N N)",
	},
	'L': {
		"x", "y", "z", "nil", "'(1 a)",
		"(cons X L)", "(cdr L)", "(append L L)", "(reverse L)", "(revappend L L)", "(remove X L)", "(nthcdr N L)",
		"(last L)",
	},
	'X': {"x", "y", "z", "t", "0", "N", "L", "P", "(car L)", "(nth N L)"},
}

// In numbers, T is a type test. With few variables and several hypotheses, many claims are nearly true.
var numbers = grammar{
	'E': {
		"(implies (and T T P) P) :rule-classes nil", "(implies (and T P P) P) :rule-classes nil",
		"(implies (and T T T P P P) P) :rule-classes nil", "(implies (and T T) (equal P P)) :rule-classes nil",
		"(implies (and T P) (<= N N)) :rule-classes :linear",
	},
	'T': {
		"(rationalp x)", "(rationalp y)", "(integerp x)", "(natp y)", "(posp x)",
		"(acl2-numberp x)", "(acl2-numberp y)", "(< 0 x)", "(< 0 y)", "(< y 0)", "(not (equal x 0))", "(bitp y)",
	},
	'P': {
		"(< N N)", "(<= N N)", "(equal N N)", "(not (equal N N))", "(integerp N)",
		"(< N N)", "(<= N N)", "(not (integerp N))", "(rationalp N)", "(complex-rationalp N)",
	},
	'N': {
		"x", "y", "0", "1", "C",
		"x", "y", "(+ N N)", "(- N N)", "(* N N)", "(* N N)", "(* C N)", "(+ C N)", "(/ N)", "(/ N N)", "(- N)",
		"(floor N N)", "(mod N N)", "(numerator N)", "(denominator N)", "(abs N)", "(realpart N)", "(imagpart N)",
		"(complex N N)", "(acl2-count N)", "(expt N 2)", "(expt N 1)",
	},
	'C': {"2", "-1", "1/2", "-3/2", "#c(0 1)", "#c(1 -1)"},
}

var texts = lists.with(grammar{
	'E': {"(implies P P)", "(implies (and P P) P)"},
	'P': {
		"(stringp x)", "(characterp x)", "(character-listp y)", "(consp y)", "(natp z)",
		"(not P)", "(equal X X)", "(equal L L)", "(< N N)", "(<= N N)", "(stringp X)", "(characterp X)",
		"(character-listp L)", "(true-listp X)", "(consp X)",
	},
	'N': {"z", "0", "255", "(char-code x)", "(length x)", "(char-code X)", "(len L)", "(length X)", "(acl2-count X)"},
	'L': {"y", "nil", "(coerce x 'list)", `'(#\a)`, "x", "(coerce X 'list)", "(cons X L)", "(cdr L)", "(reverse L)"},
	'X': {"x", "y", `""`, `#\a`, `"ab"`, "N", "L", "(code-char N)", "(coerce L 'string)", "(car L)", "(reverse X)"},
})

// rulesSetup has a rule of every class, about functions that are then disabled, so that only the rules apply.
const rulesSetup = `
(defun same-len (x y) (equal (len x) (len y)))
(defequiv same-len)
(defun same-shape (x y) (equal (consp x) (consp y)))
(defequiv same-shape)
(defrefinement same-len same-shape)
(defun app (x y) (if (consp x) (cons (car x) (app (cdr x) y)) y))
(defun blank (x) (if (consp x) (cons 0 (blank (cdr x))) nil))
(defun size (x) (len x))
(defun smallp (x) (and (natp x) (< x 3)))
(defun head (x) (car x))
(defun tail (x) (cdr x))
(defthm len-app (equal (len (app x y)) (+ (len x) (len y))))
(defthm len-blank (equal (len (blank x)) (len x)))
(defcong same-len equal (size x) 1)
(defcong same-len same-len (app x y) 1)
(defcong same-len same-len (app x y) 2)
(defcong same-len same-len (cons x y) 2)
(defthm blank-same-len (same-len (blank x) x))
(defthm app-commutes (same-len (app x y) (app y x)))
(defthm smallp-type (implies (smallp x) (natp x)) :rule-classes :compound-recognizer)
(defthm smallp-bound (implies (smallp x) (< x 3)) :rule-classes :forward-chaining)
(defthm app-type (implies (true-listp y) (true-listp (app x y))) :rule-classes :type-prescription)
(defthm size-app (implies (consp x) (< (size y) (size (app x y)))) :rule-classes (:linear :generalize))
(defthm head-tail (implies (consp x) (equal (cons (head x) (tail x)) x)) :rule-classes :elim)
(defthm size-forced (implies (force (consp x)) (equal (size (tail x)) (+ -1 (size x)))))
(in-theory (disable same-len same-shape size smallp head tail))
`

// In rules, H is a list of hints, and R has the classes of a rule.
var rules = lists.with(grammar{
	'E': {"(implies P P) :rule-classes R", "(implies (and P P) P) :rule-classes R :hints H", "(implies P P) :hints H"},
	'R': {"nil", ":rewrite", ":forward-chaining", ":type-prescription", ":linear"},
	'H': {
		`(("goal" :cases (P P)))`, `(("goal" :use (:instance size-app (x L) (y L))))`, `(("goal" :induct (app x y)))`,
		`(("goal" :in-theory (enable size smallp same-len)))`, `(("goal" :expand ((app x y) (size x))))`,
		`(("goal" :by blank-same-len))`, `(("goal" :induct (list (blank y) (nth z x))))`,
	},
	'P': {
		"(same-len x y)", "(consp x)", "(smallp z)", "(same-shape x y)", "(true-listp y)",
		"(not P)", "(or P P)", "(same-len L L)", "(same-len L L)", "(same-shape L L)", "(equal L L)", "(equal N N)",
		"(< N N)", "(smallp N)", "(consp L)", "(true-listp L)", "(iff L L)",
	},
	'N': {"z", "2", "(size x)", "(size y)", "0", "(size L)", "(size L)", "(len L)", "(+ N N)", "(head L)"},
	'L': {"x", "y", "nil", "(blank x)", "(app x y)", "(app L L)", "(blank L)", "(cons N L)", "(tail L)", "(if L L L)"},
})

var subjects = []struct {
	name, setup string
	grammar
}{{"lists", "", lists}, {"numbers", "", numbers}, {"texts", "", texts}, {"rules", rulesSetup, rules}}
