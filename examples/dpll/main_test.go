package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func solveText(t *testing.T, stdin, args string) (status int, out string, err error) {
	t.Helper()
	var text strings.Builder
	status, err = run(t.Context(), strings.Fields(args), strings.NewReader(stdin), &text, io.Discard)
	return status, text.String(), err
}

func TestOutput(t *testing.T) {
	const twoForced = "p cnf 9 2\n2 0 -2 9 0\n"
	for _, c := range []struct {
		stdin, args, want string
		status            int
	}{
		{twoForced, "-", "s SATISFIABLE\nv -1 2 -3 -4 -5 -6 -7 -8\nv 9 0\n", 10},
		{twoForced, "-any -", "s SATISFIABLE\nv -1 2 -3 -4 -5 -6 -7 -8\nv 9 0\n", 10},
		{"p cnf 0 0", "-", "s SATISFIABLE\nv 0\n", 10},
		{"p cnf 70 0", "-count -", "s SATISFIABLE\nc s exact arb int 1180591620717411303424\n", 10},
		{"", "-count testdata/queens8.cnf", "s SATISFIABLE\nc s exact arb int 92\n", 10},
		{"", "testdata/pigeons5.cnf", "s UNSATISFIABLE\n", 20},
		{"", "-any testdata/pigeons5.cnf", "s UNSATISFIABLE\n", 20},
		{"", "-count testdata/pigeons5.cnf", "s UNSATISFIABLE\nc s exact arb int 0\n", 20},
	} {
		for _, how := range []string{"", "-serial ", "-workers 8 "} {
			status, out, err := solveText(t, c.stdin, how+c.args)
			assert.Equal(t, []any{c.status, c.want, nil}, []any{status, out, err}, how+c.args)
		}
	}
}

func TestTheModelIsTheSerialOne(t *testing.T) {
	_, want, err := solveText(t, "", "-serial testdata/queens8.cnf")
	require.NoError(t, err)
	assert.Equal(t, 64-8, strings.Count(want, "-"), "empty squares")
	_, got, err := solveText(t, "", "-workers 8 testdata/queens8.cnf")
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestMistakesAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"":                     "want one file",
		"- -any":               "want one file, after the flags",
		"-any -count -":        "only one of -any and -count",
		"-serial -workers 2 -": "only one of -serial and -workers",
		"-workers -1 -":        "-workers must not be negative",
		"nonesuch.cnf":         "open nonesuch.cnf",
		"main.go":              "main.go: line 1: want the header",
	} {
		_, out, err := solveText(t, "", args)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, out)
	}
}
