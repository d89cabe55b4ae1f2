//go:build unix

package recipe

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func directOf(sh shell, script string) []string {
	tree, err := sh.parse(asUTF8(script))
	if err != nil {
		return nil
	}
	return sh.direct(script, tree)
}

func TestOnlyALiteralCommandNeedsNoShell(t *testing.T) {
	assert.Equal(t, []string{"./tool", "a b", "--k=c*d", ""}, directOf(defaultShell, `./tool 'a b' --k="c*"d '' ; # note`))
	assert.Nil(t, directOf(shell{"bash"}, "tool"))
	for _, script := range []string{
		"", "# note", "''", "a; b", "a && b", "a | b", "a &", "! a", "a >b", "x=1 a", "x=1", "(a)", "{ a; }", "a $x", `a "$x"`, "a `b`", "a $'b'", `a $"b"`,
		"a *", "a ?", "a [b]", "a {b,c}", "a ~", `a \b`, "a\r", "a \xff", "echo a", "'cd' a", "time a", "exec a", "setsid a", "nice setsid a",
	} {
		assert.Nil(t, directOf(defaultShell, script), script)
	}
}

// Every short sequence of awkward pieces that is taken for literal words must be those words in real shells.
func TestShellsAgreeOnTheWordsOfADirectCommand(t *testing.T) {
	pieces := []string{"", " ", "\t", "a", "é", "\u00a0", "'", `"`, "''", "#", "=", "$", "!", "%", "^", ",", "]", "}", "@", "+", ":", "-", "\n", "(", "`"}
	var script, want strings.Builder
	for _, a := range pieces {
		for _, b := range pieces {
			for _, c := range pieces {
				command := "words first " + a + b + c
				if args := directOf(defaultShell, command); args != nil {
					script.WriteString(command + "\n")
					want.WriteString("<" + strings.Join(args[1:], "><") + ">")
				}
			}
		}
	}
	require.Greater(t, want.Len(), 10_000)
	for _, sh := range [][]string{{"/bin/sh"}, {"bash", "--posix"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(sh[0]); err != nil {
			continue
		}
		cmd := exec.Command(sh[0], sh[1:]...)
		cmd.Stdin = strings.NewReader(`words() { printf '<%s>' "$@"; }` + "\n" + script.String())
		got, err := cmd.Output()
		require.NoError(t, err, sh)
		assert.Equal(t, strings.Split(want.String(), "<first>"), strings.Split(string(got), "<first>"), sh)
	}
}
