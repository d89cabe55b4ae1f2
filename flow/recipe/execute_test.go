//go:build unix

package recipe

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/internal/estimate"
	"github.com/tarai/tarai/flow/internal/executor"
)

// testBatch returns a batch in the current folder, whose journal is empty.
func testBatch(t *testing.T, stages string) *batch {
	t.Helper()
	r, err := Read(strings.NewReader(`{"stages": {`+stages+`}}`), "r.json")
	require.NoError(t, err)
	b, err := r.openBatch(Options{}, true)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.journal.Close()) })
	b.times = estimate.New(b.journal, b.id)
	return b
}

func runScript(t *testing.T, script string) {
	t.Helper()
	out, err := exec.Command("/bin/sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestAStepIsPickedUpUnlessTheUserMayHaveChangedItsFiles(t *testing.T) {
	for _, c := range []struct {
		command, then string
		pickedUp      bool
	}{
		{"sort {}.txt -o {}.out", "touch other", true},
		{"sort {}.txt -o {}.old", "", true},
		{"mv {}.txt {}.out", "", true},
		{"sort {}.txt >{}.out; echo >>log; cp {}.txt all", "echo >>log; echo >>all", true},
		{"sort {}.txt -o {}.out", "echo b >>n.txt", false},
		{"sort {}.txt -o {}.out", "rm n.out", false},
		{"sort {}.txt >{}.out", ": >n.out", false},
		{"sort <{}.txt >{}.out", "rm n.txt", false},
		{"sort {}.t* >{}.out", "touch n.too", false},
		{"test -e {}.extra || true", "touch n.extra", false},
		{"ls {}.extra || true", "touch n.extra", false},
	} {
		t.Chdir(t.TempDir())
		runScript(t, "echo a >n.txt; touch n.old")
		l := testBatch(t, `"a": {"command": `+strconv.Quote(c.command)+`}`).commandsOf("n")
		s := step{l.stages[0], 0}
		sent := l.newExecution(s, newFileTracker(l, new(history)).beforeStep(s, 1))
		sub := sent.submit(map[string]fileClass{"n.old": {product: true}})
		runScript(t, sent.script)
		r := executor.Result{Sizes: executor.SizesOf(sent.job)}
		runScript(t, c.then)

		e := l.resume(s, 1, sub)
		require.Equal(t, c.pickedUp, e != nil && e.outputsIntact(r), c)
		if c.pickedUp {
			want, _ := sent.finish(t.Context(), r, 1)
			got, _ := e.finish(t.Context(), r, 1)
			assert.Equal(t, want, got, c)
			assert.Equal(t, sent.job, e.job, c)
		}
	}
}

func TestTheLongestNamesAndPathsGoFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, size := range map[string]int64{"a": 1, "b": 50 << 20, "c": 2, "d": 9 << 20} {
		require.NoError(t, os.WriteFile(name, nil, 0o666))
		require.NoError(t, os.Truncate(name, size))
	}
	b := testBatch(t, `"first": {"command": "wc {}", "out": "t"}, "quick": {"command": "", "in": "t"}, "slow": {"command": "", "in": "t"}`)
	names := []string{"a", "b", "c", "d"}
	b.sortLongestFirst(t.Context(), names)
	assert.Equal(t, []string{"b", "d", "a", "c"}, names, "by size, and otherwise as given")

	for i, name := range []string{"a", "b", "c", "d"} {
		f := &forecast{batch: b, prefix: b.prefixOf(name)}
		for n, took := range []time.Duration{time.Second, time.Minute, time.Duration(i+1) * time.Hour} {
			b.times.Record(f.job(step{b.stages[n], 0}), took)
		}
	}
	b.sortLongestFirst(t.Context(), names)
	assert.Equal(t, []string{"d", "c", "b", "a"}, names, "by time")
	expected, remaining := (&forecast{batch: b, prefix: b.prefixOf("b")}).of(step{b.stages[0], 0})
	assert.Equal(t, []time.Duration{time.Second, 2*time.Hour + time.Second}, []time.Duration{expected, remaining})
}

func TestOnlyStagesOnBranchesMayFail(t *testing.T) {
	t.Chdir(t.TempDir())
	var mayFail []string
	for _, s := range testBatch(t, `"if": {"command": "", "out": "yes"}, "then": {"command": "", "in": "yes", "out": "t"}, "else": {"command": "", "out": "t"},
		"splitjoin": {"split": {"command": "", "in": "t"}, "count": "", "stages": {}, "join": {"command": ""}}`).stages {
		if s.mayFail {
			mayFail = append(mayFail, s.name)
		}
	}
	assert.Equal(t, []string{"if", "then", "else", "splitjoin/count"}, mayFail)
}
