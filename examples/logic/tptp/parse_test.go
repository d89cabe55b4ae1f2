package tptp_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarai/tarai/examples/logic/tptp"
)

// written returns a problem as fof statements.
func written(p *tptp.Problem) string {
	var out strings.Builder
	for _, s := range p.Statements {
		fmt.Fprintf(&out, "fof(%s,%s,%v).", s.Name, s.Role, s.Formula)
	}
	return out.String()
}

var wellFormed = map[string]string{
	"fof(a,axiom,p => q).":                                   "(~p | q)",
	"fof(a,axiom,p <= q).":                                   "(p | ~q)",
	"fof(a,axiom,p<=>q).":                                    "(p <=> q)",
	"fof(a,axiom,p <~> q).":                                  "~(p <=> q)",
	"fof(a,axiom,p ~| q).":                                   "~(p | q)",
	"fof(a,axiom,p ~& q).":                                   "~(p & q)",
	"fof(a,axiom,p & ~q & (r | $true | $false)).":            "(p & ~q & (r | $true | $false))",
	"fof(a,axiom,~ a = b & f(a) != b).":                      "(~a = b & ~f(a) = b)",
	"fof(a,axiom,![A]: p(A) & q).":                           "(![X]: p(X) & q)",
	"fof(a,axiom,![A,B]: (?[A]: p(A,B) & q(A))).":            "![X,Y]: (?[Z]: p(Z,Y) & q(X))",
	`fof('A b',axiom,'p'('abc','X','it\'s','$true','%')).`:   `p(abc,'X','it\'s','$true','%')`,
	`fof(1,axiom,p("a b",12,-1/2,1.5e-3,'Gödel')).`:          `p("a b",12,-1/2,1.5e-3,'Gödel')`,
	"fof(a,axiom, /* x\n * y */ p % z\n ).":                  "p",
	"fof(a,axiom,p,inference(r,[s(t)],['a.b':$f(~X)]),[u]).": "p",
	"cnf(a,axiom,( p(A) | ~q(B,A) | A != B )).":              "![X,Y]: (p(X) | ~q(Y,X) | ~X = Y)",
	"fof(a,axiom,$distinct(a,f(b),c)).":                      "(~a = f(b) & ~a = c & ~f(b) = c)",
	"fof(a,axiom,$distinct(a)).":                             "$true",
	"cnf(a,axiom,p | ~$distinct(a,b,c)).":                    "(p | ~(~a = b & ~a = c & ~b = c))",
	"cnf(a,axiom,$false).":                                   "$false",
}

func TestWellFormed(t *testing.T) {
	for text, want := range wellFormed {
		p, err := tptp.Parse(t.Context(), text)
		require.NoError(t, err, text)
		require.Len(t, p.Statements, 1, text)
		assert.Equal(t, want, p.Statements[0].Formula.String(), text)
	}
}

var faulty = map[string]string{
	"fof(a,axiom,p)":                     `1:15: syntax error: expected ".", found the end of the file`,
	"fof(a,axiom,\n  p(a,)).":            `2:7: syntax error: expected a term, found ")"`,
	"% é\r\n\r\nfof('é',axiom,&).":       `3:15: syntax error: expected a formula, found "&"`,
	"fof(a,axiom,p => q => r).":          `1:20: syntax error: "=>" after "=>" needs brackets`,
	"fof(a,axiom,![X]: p(X) => q(X)).":   `1:29: syntax error: no quantifier binds the variable "X"`,
	"fof(a,axiom,![x]: p).":              `1:15: syntax error: expected a variable`,
	"fof(a,axiom,![X:$i]: p).":           `1:16: syntax error: expected "]" (variables have no types in fof)`,
	"fof(a,axiom,Rains).":                `1:13: syntax error: "Rains" is a term, not a formula`,
	"fof(a,conjectur,p).":                `1:7: syntax error: expected a role`,
	"fof(A,axiom,p).":                    `1:5: syntax error: expected a name`,
	"cnf(a,axiom,p & q).":                `1:13: syntax error: cnf takes only literals`,
	"fof(a,axiom,'p).\nfof(b,axiom,q').": `1:13: syntax error: this quote is not closed on its line`,
	`fof(a,axiom,'a\b').`:                `1:15: syntax error: a backslash`,
	"fof(a,axiom,'\x1b[2J').":            `1:14: syntax error: unexpected character '\x1b'`,
	"fof(a,axiom,'caf\xe9').":            `1:17: syntax error: this is not UTF-8 text`,
	"fof(a,axiom,p ∧ q).":                `1:15: syntax error: unexpected character '∧'`,
	"fof(a,axiom,p). /* and":             `1:17: syntax error: this comment is never closed`,
	"fof(a,axiom,p,[x).\nfof(b,axiom,q)": `1:17: syntax error: expected "]"`,
	"p(a).":                              `1:1: syntax error: expected cnf, fof or include, found "p"`,
	"tff(a,type,p: $o).":                 `1:1: unsupported input`,
	"thf(a,axiom,p @ a).":                `1:1: unsupported input`,
	"fof(a,type,p).":                     `1:7: unsupported input`,
	"fof(a,axiom-,p).":                   `1:13: syntax error: expected a subrole`,
	"include('a',*,space).":              `1:14: unsupported input`,
	"fof(a,axiom,$distinct()).":          `1:23: syntax error: expected a term`,
	"fof(a,axiom,$less(1,2)).":           `1:13: unsupported input: "$less"`,
	"fof(a,axiom,p($true)).":             `1:15: unsupported input`,
}

func TestAFaultIsNamedWithItsLineAndColumn(t *testing.T) {
	for text, want := range faulty {
		_, err := tptp.Parse(t.Context(), text)
		assert.ErrorContains(t, err, "input:"+want, text)
	}
}

func TestRoles(t *testing.T) {
	for text, want := range map[string]tptp.Role{
		"unknown": "unknown", "axiom-local": "axiom", "axiom-1": "axiom", "lemma-from(a,[b,c])": "lemma",
		"conjecture-global": tptp.Conjecture, "negated_conjecture - local": tptp.NegatedConjecture,
	} {
		p, err := tptp.Parse(t.Context(), "fof(a,"+text+",p).")
		require.NoError(t, err, text)
		assert.Equal(t, "fof(a,"+string(want)+",p).", written(p))
	}
}

func TestADistinctWithTooManyPairsIsRefused(t *testing.T) {
	_, err := tptp.Parse(t.Context(), "fof(a,axiom,$distinct(a"+strings.Repeat(",a", 2000)+")).")
	assert.ErrorIs(t, err, tptp.ErrTooLarge)
}

func TestHowAFileWasSavedMakesNoDifference(t *testing.T) {
	const clean = "% A comment.\nfof(a,axiom,\n  p('é')).\n% Another.\ncnf(b,axiom,~p(X)).\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":              clean,
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":                "\ufeff" + clean,
		"joined files":       strings.ReplaceAll(clean, "%", "\ufeff%"),
		"UTF-16":             utf16,
		"no final newline":   strings.TrimSpace(clean),
		"comment at the end": clean + "% The end",
		"blank lines":        strings.ReplaceAll(clean, "\n", " \t\n\n"),
		"Latin-1 comment":    "% G\xf6del\n" + clean,
	} {
		p, err := tptp.Parse(t.Context(), text)
		require.NoError(t, err, name)
		assert.Equal(t, "fof(a,axiom,p('é')).fof(b,axiom,![X]: ~p(X)).", written(p), name)
	}
}

func TestNestingIsLimited(t *testing.T) {
	for _, nest := range []struct{ before, open, inner, close string }{
		{"", "(", "p", ")"}, {"", "~", "p", ""}, {"", "![X]:", "p", ""}, {"", "f(", "a", ")"}, {"p,", "[", "", "]"},
	} {
		parse := func(depth int) error {
			body := strings.Repeat(nest.open, depth) + nest.inner + strings.Repeat(nest.close, depth)
			_, err := tptp.Parse(t.Context(), "fof(a,axiom,"+nest.before+body+").")
			return err
		}
		require.NoError(t, parse(tptp.MaxNesting), nest.open)
		require.ErrorIs(t, parse(tptp.MaxNesting+1), tptp.ErrTooLarge, nest.open)
	}
}

func TestALongChainIsNotNesting(t *testing.T) {
	p, err := tptp.Parse(t.Context(), "fof(a,axiom,p"+strings.Repeat("&p", 2*tptp.MaxNesting)+").")
	require.NoError(t, err)
	assert.Len(t, p.Statements[0].Formula.Operands, 2*tptp.MaxNesting+1)
}

func TestParseStopsWithItsContext(t *testing.T) {
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	_, err := tptp.Parse(ctx, "fof(a,axiom,p).")
	assert.ErrorIs(t, err, cause)
}

// FuzzParse checks that any text is refused with a position or else read, and that what is read survives printing.
func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{wellFormed, faulty} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 2000 || strings.Contains(text, "include") {
			t.Skip("long terms are cut short in print, and includes would open arbitrary files")
		}
		p, err := tptp.Parse(t.Context(), text)
		if err != nil {
			var fault *tptp.Error
			require.ErrorAs(t, err, &fault)
			require.Positive(t, min(fault.Line, fault.Column))
			require.LessOrEqual(t, fault.Line+fault.Column, len(text)+2)
			return
		}
		again, err := tptp.Parse(t.Context(), written(p))
		require.NoError(t, err)
		require.Equal(t, written(p), written(again))
	})
}
