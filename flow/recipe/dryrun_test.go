//go:build unix

package recipe_test

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/recipe"
)

func preview(t require.TestingT, stages, name string) string {
	var out strings.Builder
	require.NoError(t, read(t, `{"stages": {`+stages+`}}`).Preview(context.Background(), &out, []string{name}, recipe.Options{}))
	return out.String()
}

var stepComment = regexp.MustCompile(`(?m)^# .*?: (\S+), because (.*)`)

// predicted returns the labels of the steps that a dry run shows.
func predicted(t require.TestingT, stages, name string) (labels []string) {
	for _, match := range stepComment.FindAllStringSubmatch(preview(t, stages, name), -1) {
		labels = append(labels, match[1])
	}
	return labels
}

func TestADryRunGivesTheReasonForEachStepAndChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "n.txt", "a\n")
	stages := chain("cp {}.txt {}.a", "sed s/a/$Q/ {}.a >{}.out; rm {}.a", "test ! -e stop")
	reasons := func(stages string) (reasons []string) {
		for _, match := range stepComment.FindAllStringSubmatch(preview(t, stages, "n"), -1) {
			reasons = append(reasons, match[1]+": "+match[2])
		}
		return reasons
	}
	assert.Equal(t, []string{"1: it has not run yet", "2: it has not run yet", "3: it has not run yet"}, reasons(stages))
	assert.NoDirExists(t, ".tarai")

	touch(t, "stop")
	run(t, stages, "n", recipe.Options{})
	assert.Equal(t, []string{"3: it failed in an earlier run"}, reasons(stages))
	require.NoError(t, os.Remove("stop"))
	ran(t, stages)
	assert.Equal(t, "# 1 name: 0 to run, 0 that would fail, 1 up to date\n", preview(t, stages, "n"))

	journal := contents(t, ".tarai/journal.db")
	assert.Equal(t, []string{"3: the stage 3 has changed"}, reasons(strings.Replace(stages, "stop", "halt", 1)))
	t.Setenv("Q", "q")
	assert.Equal(t, []string{"1: 2 needs n.a as it was made", "2: $Q has changed", "3: it depends on 2"}, reasons(stages))
	write(t, "n.txt", "b\n")
	assert.Equal(t, []string{"1: n.txt has changed", "2: it depends on 1", "3: it depends on 2"}, reasons(stages))
	require.NoError(t, os.Remove("n.txt"))
	assert.Regexp(t, "^# n would fail: the input n.txt of 1 is gone; nothing would run: .*\n# .* 1 that would fail", preview(t, stages, "n"))
	assert.True(t, journal == contents(t, ".tarai/journal.db"))
}

func TestADryRunIsAScriptThatDoesWhatTheRunWould(t *testing.T) {
	t.Chdir(t.TempDir())
	const name = "it's\ntouch trap"
	stages := `"splitjoin": {
		"split": {"command": "to={} awk '{print > (ENVIRON[\"to\"] \".part\" (NR-1))}' <{}.txt", "fanout": "p"},
		"count": "set -- {}.part*; echo $#",
		"stages": {"w": {"command": "cat {}.part## >{}.done##", "in": "p", "out": "d"}},
		"join": {"command": "{ cat {}.done*; echo $TARAI_CORES; } >out", "fanin": "d", "cores": 2}}`
	write(t, name+".txt", "a\nb\nc\n")
	run(t, stages, name, recipe.Options{Jobs: 2})
	require.NoError(t, os.Remove("out"))
	assert.Equal(t, []string{"splitjoin/join"}, predicted(t, stages, name))

	write(t, name+".txt", "d\ne\n")
	script := preview(t, stages, name)
	assert.FileExists(t, name+".done2")
	sh(t, script)
	assert.Equal(t, "d\ne\n2\n", contents(t, "out"))
	assert.NoFileExists(t, "trap")
}

func TestADryRunWorksDuringARun(t *testing.T) {
	t.Chdir(t.TempDir())
	stages := chain("true")
	require.NoError(t, read(t, `{"stages": {`+stages+`}}`).Run(t.Context(), []string{"n"}, recipe.Options{Report: func(recipe.Outcome) {
		assert.Empty(t, predicted(t, stages, "n"))
		assert.Equal(t, []string{"1"}, predicted(t, stages, "other"))
	}}))
}
