//go:build unix

package recipe_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/flow/recipe"
)

// run runs some stages for one name, and returns the words that they print.
func run(t require.TestingT, stages, name string, opts recipe.Options) (words []string, outcome recipe.Outcome) {
	var out strings.Builder
	opts.Stdout, opts.Report = &out, func(o recipe.Outcome) { outcome = o }
	require.NoError(t, read(t, `{"stages": {`+stages+`}}`).Run(context.Background(), []string{name}, opts))
	return strings.Fields(out.String()), outcome
}

// stopper cancels a run when a command prints on standard error.
type stopper context.CancelFunc

func (s stopper) Write(p []byte) (int, error) { s(); return len(p), nil }

const stopUnlessMended = `test -e mended || { echo >&2; sleep 60; }`

func interrupt(t *testing.T, r *recipe.Recipe, opts recipe.Options, names ...string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts.Stderr = stopper(cancel)
	require.ErrorIs(t, r.Run(ctx, names, opts), context.Canceled)
}

func touch(t *testing.T, path string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, nil, 0o666))
}

func TestTokensAreSeparateForEachRun(t *testing.T) {
	t.Chdir(t.TempDir())
	var out strings.Builder
	r := read(t, `{"stages": {"if": {"command": "test {} = b", "out": "t"}, "then": {"command": "echo {}", "in": "t"}}}`)
	require.NoError(t, r.Run(t.Context(), []string{"a", "b", "c", "b"}, recipe.Options{Stdout: &out}))
	assert.Equal(t, "b\n", out.String())
}

func TestAConsumerRunsOnceAfterTheFirstProducer(t *testing.T) {
	t.Chdir(t.TempDir())
	// What overlapping commands print comes through separate pipes, in any order, so they write to a file.
	run(t, `"quick": {"command": "echo quick >>log", "out": "t"},
		"slow": {"command": "until test -e taken; do sleep 0.01; done; echo slow >>log", "out": "t"},
		"taker": {"command": "echo taker >>log; touch taken", "in": "t"}`, "x", recipe.Options{Jobs: 3})
	log, err := os.ReadFile("log")
	require.NoError(t, err)
	assert.Equal(t, "quick\ntaker\nslow\n", string(log))
}

func TestAStageIsRetriedOnlyIfAsked(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, retries := range []int{0, 2} {
		words, o := run(t, `"a": {"command": "echo try; echo why >&2; exit 3", "out": "t"}, "b": {"command": "", "in": "t"}`, "x", recipe.Options{Retries: retries})
		assert.Len(t, words, retries+1)
		assert.Equal(t, []string{"b"}, o.Blocked)
		assert.Regexp(t, `(?s)^a failed: exit status 3.*command: echo try.*stderr: why\n  log: \S*tarai-logs/\S*$`, strings.Join(o.Failures, ""))
	}
}

func TestAChangeRedoesWhatFollowsIt(t *testing.T) {
	t.Chdir(t.TempDir())
	const stages = `"a": {"command": "echo a", "out": "a"}, "b": {"command": "echo %s", "in": "a", "out": "b"},
		"c": {"command": "echo c; test -e done", "in": "b"}`
	for _, c := range []struct {
		b, want string
		fresh   bool
	}{{"b", "a b c", false}, {"b", "c", false}, {"B", "B c", false}, {"b; touch done", "b c", false}, {"B", "B c", false}, {"B", "", false}, {"B", "a B c", true}} {
		words, o := run(t, fmt.Sprintf(stages, c.b), "x", recipe.Options{Fresh: c.fresh})
		assert.Equal(t, c.want, strings.Join(words, " "))
		assert.Equal(t, c.want == "", o.Skipped)
	}
}

func TestAFinishedNameRunsTheStagesThatAreNew(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range [][2]string{
		{`"a": {"command": "echo a"}`, "a"},
		{`"a": {"command": "echo a", "out": "t"}, "b": {"command": "echo b", "in": "t"}`, "b"},
		{`"a": {"command": "echo a", "out": "t"}, "renamed": {"command": "echo b", "in": "t"}`, "b"},
		{`"a": {"command": "echo a"}`, ""},
	} {
		words, o := run(t, c[0], "x", recipe.Options{})
		assert.Equal(t, c[1], strings.Join(words, " "))
		assert.Equal(t, c[1] == "", o.Skipped)
	}
}

func TestANameIsNotFinishedWhileAStageIsCutShort(t *testing.T) {
	t.Chdir(t.TempDir())
	const stages = `"quick": {"command": "true", "out": "t"}, "end": {"command": "touch ended", "in": "t"},
		"slow": {"command": "until test -e ended; do sleep 0.01; done; sleep 0.2; ` + stopUnlessMended + `; echo slow", "out": "t"}`
	interrupt(t, read(t, `{"stages": {`+stages+`}}`), recipe.Options{Jobs: 3}, "x")
	touch(t, "mended")
	for _, want := range []string{"slow", ""} {
		words, o := run(t, stages, "x", recipe.Options{Jobs: 3})
		assert.Equal(t, want, strings.Join(words, " "))
		assert.Equal(t, want == "", o.Skipped)
	}
}

func TestAFolderIsTheSameThroughALink(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(dir, link))
	for _, way := range []string{dir, link} {
		t.Chdir(way)
		_, o := run(t, `"a": {"command": "true"}`, "x", recipe.Options{Dir: "state"})
		assert.Equal(t, way == link, o.Skipped)
	}
}

func TestNamingTheDefaultFolderChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"", "./.tarai"} {
		_, o := run(t, `"a": {"command": "true"}`, "x", recipe.Options{Dir: dir})
		assert.Equal(t, dir != "", o.Skipped)
	}
}

func TestAnInterruptedFreshRunLeavesNoNameLookingFinished(t *testing.T) {
	t.Chdir(t.TempDir())
	r, names := read(t, `{"stages": {"a": {"command": "`+stopUnlessMended+`"}}}`), strings.Split("abcdefghijklmnopqrstuvwxyz", "")
	touch(t, "mended")
	require.NoError(t, r.Run(t.Context(), names, recipe.Options{}))
	require.NoError(t, os.Remove("mended"))
	interrupt(t, r, recipe.Options{Fresh: true, Jobs: 1}, names...)
	touch(t, "mended")
	require.NoError(t, r.Run(t.Context(), names, recipe.Options{Report: func(o recipe.Outcome) { assert.Equal(t, 1, o.Ran, o.Name) }}))
}

func TestResumingDoesNotTakeTheOtherBranch(t *testing.T) {
	const stages = `"make": {"command": "touch f", "out": "made"},
		"no": {"command": "! test -e f || { echo $$ >pid; touch asked; false; }", "in": "made", "out": "no"},
		"yes": {"command": "test -e f", "in": "made", "out": "yes"},
		"eat": {"command": "until test -e asked; do sleep 0.01; done; rm f", "in": "yes", "out": "eaten"},
		"then": {"command": "%s && echo then", "in": "eaten", "out": "end"},
		"else": {"command": "echo else", "in": "no", "out": "end"},
		"end": {"command": "echo end", "in": "end"}`
	for _, obstacle := range []string{"test -e mended", "test -e mended || { while kill -0 $(cat pid) 2>/dev/null; do sleep 0.01; done; sleep 0.5; echo >&2; sleep 60; }"} {
		t.Chdir(t.TempDir())
		text, opts := fmt.Sprintf(stages, obstacle), recipe.Options{Jobs: 3}
		if strings.Contains(obstacle, "sleep") {
			interrupt(t, read(t, `{"stages": {`+text+`}}`), opts, "x")
		} else {
			for range 2 {
				words, o := run(t, text, "x", opts)
				assert.Empty(t, words)
				assert.Equal(t, []string{"end"}, o.Blocked)
			}
		}
		touch(t, "mended")
		words, _ := run(t, text, "x", opts)
		assert.Equal(t, []string{"then", "end"}, words)
	}
}

func splitJoin(count, work string) string {
	return `"splitjoin": {
		"split": {"command": "true", "fanout": "piece"},
		"count": "` + count + `",
		"stages": {"work": {"command": "` + work + `", "in": "piece", "out": "worked"}},
		"join": {"command": "echo join @({}.##)", "fanin": "worked", "out": "joined"}},
		"last": {"command": "echo last", "in": "joined"}`
}

func TestASplitJoinRunsEachChunkOnce(t *testing.T) {
	many := 2000
	if testing.Short() {
		many = 101
	}
	for n, name := range map[int]string{0: "x", 1: "##", 12: "@(x){}", many: "a$b"} {
		t.Chdir(t.TempDir())
		words, o := run(t, splitJoin(fmt.Sprint("echo ", n), "echo {}.##"), name, recipe.Options{})
		chunks := []string{}
		for i := range n {
			chunks = append(chunks, fmt.Sprint(name, ".", i))
		}
		require.Empty(t, o.Failures)
		assert.Equal(t, slices.Sorted(slices.Values(chunks)), slices.Sorted(slices.Values(words[:n])))
		assert.Equal(t, slices.Concat([]string{"join"}, chunks, []string{"last"}), words[n:])
	}
}

func TestAJoinMayBeLongerThanOneArgument(t *testing.T) {
	t.Chdir(t.TempDir())
	name := strings.Repeat("n", 4000)
	words, _ := run(t, splitJoin("echo 60", ""), name, recipe.Options{})
	require.Len(t, words, 62)
	assert.Equal(t, name+".59", words[60])
}

func TestABadCountBlocksTheJoin(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, count := range []string{"false", "echo 2; kill $$", "true", "echo -1", "echo 1.5", "echo 2 file", "echo 100001", "echo 99999999999999999999"} {
		words, o := run(t, splitJoin(count, "echo ##"), "x", recipe.Options{})
		assert.Empty(t, words, count)
		assert.Equal(t, []string{"last"}, o.Blocked)
		assert.Regexp(t, "^splitjoin/count failed", strings.Join(o.Failures, ""))
	}
}

func TestACountIsJudgedByWhatItPrints(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, count := range []string{"grep -c x /dev/null", "ls -d {}.part* 2>/dev/null | wc -l"} {
		words, _ := run(t, splitJoin(count, "echo ##"), "x", recipe.Options{})
		assert.Equal(t, []string{"join", "last"}, words, count)
	}
}

func TestASplitJoinResumesAfterItsChunksAreDeleted(t *testing.T) {
	t.Chdir(t.TempDir())
	const stages = `"splitjoin": {
		"split": {"command": "touch c0 c1 c2", "fanout": "c"},
		"count": {"command": "ls c? | wc -l"},
		"stages": {
			"gone": {"command": "! test -e c## || { touch asked##; false; }", "in": "c", "out": "d"},
			"eat": {"command": "until test -e asked##; do sleep 0.01; done; rm c## && echo ##", "in": "c", "out": "e"},
			"after": {"command": "test ## != 1 -o -e mended && echo after##", "in": "e", "out": "d"}},
		"join": {"command": "echo @(d##)", "fanin": "d"}}`
	words, o := run(t, stages, "x", recipe.Options{Jobs: 6})
	assert.ElementsMatch(t, []string{"0", "1", "2", "after0", "after2"}, words)
	assert.Equal(t, []string{"splitjoin/join"}, o.Blocked)
	assert.Contains(t, strings.Join(o.Failures, ""), "splitjoin/stages/after/1 failed")
	touch(t, "mended")
	words, o = run(t, stages, "x", recipe.Options{Jobs: 6})
	assert.Equal(t, []string{"after1", "d0", "d1", "d2"}, words)
	assert.Equal(t, 2, o.Ran)
}

func TestRandomRecipesMatchASerialModel(t *testing.T) {
	t.Chdir(t.TempDir())
	serial := 0
	rapid.Check(t, func(t *rapid.T) {
		type stage struct {
			Command string   `json:"command"`
			In      []string `json:"in,omitempty"`
			Out     []string `json:"out,omitempty"`
		}
		// Stages come in layers, each of which takes only the tokens of those before.
		stages, given, taken := map[string]stage{}, map[string]bool{}, map[string]bool{}
		var tokens, tried, succeeded []string
		for layer := range rapid.IntRange(1, 4).Draw(t, "layers") {
			earlier := slices.Clone(tokens)
			for range rapid.IntRange(1, 3).Draw(t, "width") {
				name, fails := strconv.Itoa(len(stages)), rapid.IntRange(0, 3).Draw(t, "luck") == 3
				s := stage{Command: "echo " + name, Out: []string{fmt.Sprint(layer, rapid.Bool().Draw(t, "out"))}}
				if fails {
					s.Command += "; test -e mended"
				}
				if layer > 0 {
					s.In = rapid.SliceOfN(rapid.SampledFrom(earlier), 0, 3).Draw(t, "in")
				}
				ready := true
				for _, token := range s.In {
					taken[token], ready = true, ready && given[token]
				}
				if ready {
					if tried = append(tried, name); !fails {
						succeeded, given[s.Out[0]] = append(succeeded, name), true
					}
				}
				stages[name], tokens = s, append(tokens, s.Out...)
			}
		}
		var blocked []string
		for name, s := range stages {
			if !taken[s.Out[0]] && !slices.Contains(succeeded, name) {
				blocked = append(blocked, name)
			}
		}
		text, err := json.Marshal(stages)
		require.NoError(t, err)
		serial++
		members, name := string(text[1:len(text)-1]), fmt.Sprint("run", serial)

		require.NoError(t, os.RemoveAll("mended"))
		words, o := run(t, members, name, recipe.Options{Jobs: 3})
		require.ElementsMatch(t, tried, words)
		require.ElementsMatch(t, blocked, o.Blocked)
		for i, word := range words {
			for _, token := range stages[word].In {
				require.True(t, slices.ContainsFunc(words[:i], func(w string) bool { return stages[w].Out[0] == token && slices.Contains(succeeded, w) }))
			}
		}

		require.NoError(t, os.WriteFile("mended", nil, 0o666))
		prediction := predicted(t, members, name)
		words, o = run(t, members, name, recipe.Options{Jobs: 3})
		require.ElementsMatch(t, prediction, words)
		require.Empty(t, o.Blocked)
		require.Equal(t, len(blocked) == 0, o.Skipped)
		for _, word := range words {
			require.NotContains(t, succeeded, word)
		}
	})
}
