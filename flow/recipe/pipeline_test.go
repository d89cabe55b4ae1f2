//go:build unix

package recipe_test

import (
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/recipe"
)

// runIn runs one command in a shell, and returns what it prints and how it failed.
func runIn(t *testing.T, shell, command string) (printed, failure string) {
	t.Helper()
	var out strings.Builder
	r := read(t, fmt.Sprintf(`{"shell": %q, "stages": {"a": {"command": %q}}}`, shell, command))
	require.NoError(t, r.Run(t.Context(), []string{"a b"}, recipe.Options{Fresh: true, Stdout: &out, Report: func(o recipe.Outcome) {
		failure = strings.Join(o.Failures, "")
	}}))
	return strings.Join(strings.Fields(out.String()), " "), failure
}

// failuresOf runs each command as an independent stage of one recipe, which is much quicker than a run for each.
// It returns the failure of each command.
func failuresOf(t *testing.T, shell string, commands []string) map[string]string {
	t.Helper()
	var stages []string
	for _, command := range commands {
		stages = append(stages, fmt.Sprintf(`%q: {"command": %[1]q}`, command))
	}
	failures := map[string]string{}
	r := read(t, fmt.Sprintf(`{"shell": %q, "stages": {%s}}`, shell, strings.Join(stages, ",")))
	require.NoError(t, r.Run(t.Context(), []string{"a b"}, recipe.Options{Report: func(o recipe.Outcome) {
		for i, stage := range o.Blocked {
			failures[stage] = o.Failures[i]
		}
	}}))
	return failures
}

// outputsOf runs commands that must succeed, one after another, as the stages of one recipe. It returns the words
// that each prints.
func outputsOf(t *testing.T, shell string, commands []string) map[string]string {
	t.Helper()
	var out strings.Builder
	r := read(t, fmt.Sprintf(`{"shell": %q, "stages": {%s}}`, shell, chainAfter("echo '<stage %d>'; ", commands)))
	require.NoError(t, r.Run(t.Context(), []string{"a b"}, recipe.Options{Stdout: &out, Report: func(o recipe.Outcome) {
		assert.Empty(t, o.Failures)
	}}))
	outputs := map[string]string{}
	for i, text := range regexp.MustCompile(`<stage \d+>`).Split(out.String(), -1)[1:] {
		outputs[commands[i]] = strings.Join(strings.Fields(text), " ")
	}
	return outputs
}

func TestAPipelineFailsIfAnyCommandFailsExceptBySIGPIPE(t *testing.T) {
	for _, shell := range sample(3, []string{"/bin/sh", "zsh", "mksh", "bash", "busybox sh"}) {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(strings.Fields(shell)[0]); err != nil {
				t.Skip("it is not installed")
			}
			t.Chdir(t.TempDir())
			statuses := map[string]int{
				"cat {}.missing | sort > {}.sorted":         1,
				"echo a | (cat; exit 3) | cat":              3,
				"exit 4 | yes | head -1":                    4,
				"exit 4 | exit 5":                           5,
				"true | exit 141":                           141,
				"true && exit 3|cat && true":                3,
				"x=$(exit 3 | cat)":                         3,
				"x=`exit 3 | cat`":                          3,
				"{ exit 3 | cat; } | cat":                   3,
				"f() { exit 3 | cat; }; f":                  3,
				"set -e; { false; true; } | cat; true":      1,
				"cat <<E | (exit 3) | cat\na\nE":            3,
				"{ exit 3 | cat; } & wait $!":               3,
				"(trap 'echo bye' EXIT; exit 3) | cat":      3,
				"sh -c 'exit 3' | sh -c 'exit 4' | cat":     4,
				"(sleep 0.05; exit 3) | exit 4 | cat":       4,
				"exec sh -c 'exit 3' | cat":                 3,
				"tr() { exec sh -c 'exit 3'; }; tr | cat":   3,
				"sh -c 'kill -9 $$' | cat":                  137,
				"cat <missing | cat || exit 3":              3,
				"IFS=3; set -eu; exit 3 | cat; true":        3,
				"! true | true":                             1,
				"exec 9>f 8>g; exit 3 | cat >&9":            3,
				"for i in 1; do exit 3 |\n# why\ncat\ndone": 3,
			}
			failures := failuresOf(t, shell, slices.Sorted(maps.Keys(statuses)))
			for command, status := range statuses {
				assert.Contains(t, failures[command], fmt.Sprintf("exit status %d ", status), command)
			}
			outputs := map[string]string{
				"yes | head -1 && echo {}":                          "y a b",
				"set -eu; yes | cat | head -1; echo on":             "y on",
				"while :; do echo x; done | head -1":                "x",
				"false | cat || echo caught":                        "caught",
				"for c in false true; do $c | cat; echo $?; done":   "1 0",
				"{ false | cat; true; } | cat && echo on":           "on",
				"printf '%0999999d' 0 | head -c1":                   "0",
				"! false | true":                                    "",
				"if yes | grep -q y; then echo found; fi":           "found",
				"(exit 7); echo $? | cat":                           "7",
				"echo a | cat - /dev/fd/3 3<<E; echo c\nb\nE":       "a b c",
				"cat <<E\n$(echo a | tr a b)\nE":                    "b",
				"echo \"`echo \\\"{}\\\" | tr a b`\"":               "b b",
				"echo `echo \\`echo a | tr a b\\` | tr b c`":        "c",
				"c=echo; echo `\\$c a | \\$c b`":                    "b",
				"x=a; echo `echo \\$x | tr a \\$x\\$x`":             "a",
				"echo a \\\n | tr a b \\\n | cat # the end":         "b",
				"set -- p q; IFS=1; echo \"$2\" | cat":              "q",
				"case a in a|b) echo '|' | cat;; esac":              "|",
				"{ echo e >&2; } 2>&1 | (cat) | { cat; } >f; cat f": "e",
				"echo é | while read x; do echo $x | cat; done":     "é",
			}
			assert.Equal(t, outputs, outputsOf(t, shell, slices.Sorted(maps.Keys(outputs))))
		})
	}
}

func TestARecipeMayNameItsShell(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("it needs bash")
	}
	t.Chdir(t.TempDir())
	printed, failure := runIn(t, "/usr/bin/env bash -u", `a=({} c); exit 3 |& cat <(echo "${a[0]}"); echo ${PIPESTATUS[0]}; echo $unset`)
	assert.Equal(t, "a b 3", printed)
	assert.Contains(t, failure, "unbound variable")
}

func TestAStageFailsWithAProcessSubstitutionThatItReads(t *testing.T) {
	for _, shell := range []string{"bash", "zsh"} {
		if _, err := exec.LookPath(shell); err != nil {
			continue
		}
		t.Chdir(t.TempDir())
		for _, command := range []string{"sort <(cat missing)", "cat <(cat missing | sort) | cat", "while read x; do :; done < <(exit 3)"} {
			_, failure := runIn(t, shell, command)
			assert.Contains(t, failure, "a process substitution failed", "%s: %s", shell, command)
		}
		printed, failure := runIn(t, shell, "head -1 <(yes); cat <(echo a|cat) <(false || true) <(cat <(echo b) # why\n)|cat")
		assert.Empty(t, failure, shell)
		assert.Equal(t, "y a b", printed, shell)
	}
}
