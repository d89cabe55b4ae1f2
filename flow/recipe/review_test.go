//go:build unix

package recipe_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/recipe"
)

// write makes files, given as paths and contents in turn.
func write(t *testing.T, files ...string) {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.WriteFile(files[i], []byte(files[i+1]), 0o777))
	}
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func sh(t *testing.T, script string) {
	t.Helper()
	out, err := exec.Command("/bin/sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// chain returns stages that run one after another. Each prints its number first.
func chain(commands ...string) string { return chainAfter("echo %d; ", commands) }

// chainAfter is like chain, but puts prefix before each command, with the stage's number for its %d.
func chainAfter(prefix string, commands []string) string {
	var stages []string
	for i, command := range commands {
		in := "[]"
		if i > 0 {
			in = fmt.Sprintf(`"%d"`, i)
		}
		stages = append(stages, fmt.Sprintf(`"%d": {"command": %q, "in": %s, "out": "%[1]d"}`, i+1, fmt.Sprintf(prefix, i+1)+command, in))
	}
	return strings.Join(stages, ",")
}

// ran runs stages that are to succeed for the name n, and returns what they print.
func ran(t *testing.T, stages string) string {
	t.Helper()
	words, o := run(t, stages, "n", recipe.Options{})
	assert.Empty(t, o.Failures)
	return strings.Join(words, " ")
}

func TestAFileThatACommandNamesIsAnInput(t *testing.T) {
	changes := map[string]string{
		"cp {}.txt {}.out":                           "echo b >n.txt",
		"cp -p {}.txt {}.out":                        "cp -p n.txt t; echo b >n.txt; touch -r t n.txt",
		"cat <{}.txt >{}.out":                        "echo b >n.txt",
		"ln -f {}.txt {}.out":                        "rm n.txt; echo b >n.txt",
		"dd if={}.txt of={}.out 2>{}.err":            "echo b >n.txt",
		`f={}.txt; cat "$PWD/$f" >{}.out`:            "echo b >n.txt",
		"cat $DATA/{}.txt >{}.out":                   "echo b >d/n.txt",
		"(cd d; cat {}.txt) >{}.out":                 "echo b >d/n.txt",
		"for e in txt; do cat {}.$e; done >{}.out":   "echo b >n.txt",
		"cat $(basename {}.x .x).txt >{}.out":        "echo b >n.txt",
		"cat $(printf %s.txt {}) >{}.out":            "echo b >n.txt",
		"mkdir -p w; cd w; cat ../{}.txt >../{}.out": "echo b >n.txt",
		"p=$(pwd); cd d; cat $p/{}.txt >$p/{}.out":   "echo b >n.txt",
		"p=$(realpath d); cat $p/{}.txt >{}.out":     "echo b >d/n.txt",
		"cd d; cd - >/dev/null; cat {}.txt >{}.out":  "echo b >n.txt",
		"sh -c 'cat {}.txt' >{}.out":                 "echo b >n.txt",
		"sh <<E >{}.out\ncat {}.txt\nE":              "echo b >n.txt",
		`cat "d"/*.txt >{}.out`:                      ": >d/n.txt; echo b >d/o.txt",
		"cat d/{}* | tail -1 >{}.out":                "echo b >d/new",
		"cat {}.txt d/{}* {}/f* | tail -1 >{}.out":   "rm n/f2",
		"grep -rh b {} | tail -1 >{}.out":            "echo c >n/f2",
		"./tool >{}.out":                             "echo echo b >tool",
		"tool >{}.out":                               "echo echo b >tool",
		"if test -e {}.b; then echo b; fi >{}.out":   "touch n.b",
		"test -e {}.txt || echo b >{}.out":           "rm n.txt",
		"mv {}.txt {}.out":                           "echo b >n.txt",
		"cat {}.txt >{}.out; echo {} >>log":          "echo b >n.txt",
		"echo b >{}.out; echo >{}.2":                 "cp -p n.out t; printf b >n.out; touch -r t n.out",
		"echo b >{}.out":                             "rm n.out",
		"echo b | tee {}.out >/dev/null":             ": >n.out",
	}
	for _, command := range sample(4, slices.Sorted(maps.Keys(changes))) {
		dir := t.TempDir()
		t.Chdir(dir)
		t.Setenv("DATA", "d")
		t.Setenv("PATH", os.Getenv("PATH")+":"+dir)
		sh(t, "mkdir d n; echo a | tee n.txt d/n.txt n/f2; echo b >n/f1; echo echo a >tool; chmod +x tool")
		stages := chain(command)
		require.Equal(t, "1", ran(t, stages), command)
		assert.Empty(t, ran(t, stages), command)
		sh(t, changes[command])
		assert.Equal(t, "1", ran(t, stages), command)
		assert.Equal(t, "b\n", contents(t, "n.out"), command)
		assert.Empty(t, ran(t, stages), command)
		require.NoError(t, os.Remove("tool"))
	}
}

func TestOtherChangesRedoNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	sh(t, "mkdir a a/out; echo a >a/n.txt; echo old >a/n.a; echo 'rm $1.c' >a/tidy")
	t.Chdir("a")
	stages := chain("cp {}.txt {}.a; echo >>log", "cp {}.a {}.b 2>{}.err; cp {}.a {}.c", "cp {}.b {}.out; cp {}.b out; ls {}.*t >/dev/null", "sh tidy {}")
	require.Equal(t, "1 2 3 4", ran(t, stages))
	for _, change := range []string{"touch n.txt", "echo >>log", "rm log n.err", "echo x >n.a", "rm n.a n.b", "echo edited >n.out", "touch out/other 1 2", "cp -R . ../b"} {
		sh(t, change)
		assert.Empty(t, ran(t, stages), change)
	}
	t.Chdir("../b")
	assert.Empty(t, ran(t, stages))
}

func TestAnInputOfANameThatIsNotUTF8IsWatched(t *testing.T) {
	t.Chdir(t.TempDir())
	const name = "a \xff[1]"
	if os.WriteFile(name, nil, 0o666) != nil {
		t.Skip("the file system takes only UTF-8")
	}
	for _, c := range []struct {
		text    string
		skipped bool
	}{{"a", false}, {"a", true}, {"b", false}} {
		write(t, name, c.text)
		_, o := run(t, chain("cat {}* >out"), name, recipe.Options{})
		assert.Equal(t, c.skipped, o.Skipped)
	}
}

func TestAChangedStageRerunsWithTheStagesWhoseFilesItNeeds(t *testing.T) {
	for _, c := range sample(3, []struct {
		commands []string
		want     string
	}{
		{[]string{"cp {}.txt {}.a", "sed s/a/10/ {}.a >{}.b", "cp {}.b {}.out"}, "2 3"},
		{[]string{"cp {}.txt {}.a; echo >>log", "sed s/a/10/ {}.a >{}.out; echo >>log"}, "2"},
		{[]string{"cp {}.txt {}.a", "sed s/a/10/ {}.a >{}.out", "rm -f {}.a"}, "1 2 3"},
		{[]string{"cp {}.txt {}.a", "cp {}.a {}.b", "mv {}.b {}.c", "sed s/a/10/ {}.c >{}.out && rm {}.c"}, "2 3 4"},
		{[]string{"cp {}.txt {}.a1", "cat {}.a* | sed s/a/10/ >{}.out; rm {}.a*"}, "1 2"},
		{[]string{"split {}.txt {}.p", "sed s/a/10/ {}.paa >{}.out; rm {}.paa"}, "1 2"},
		{[]string{"cp {}.txt {}.out", "sed -i.old s/a/10/ {}.out"}, "1 2"},
		{[]string{": >{}.out", "echo 10 >>{}.out"}, "1 2"},
		{[]string{"mkdir -p {}.d; cp {}.txt {}.d/a", "sed s/a/10/ {}.d/a >{}.out", "rm -r {}.d"}, "1 2 3"},
		{[]string{"cp {}.txt {}.a", `awk -v p={} 'BEGIN { getline a <(p ".a"); if (a) print 10 }' >{}.out`, "rm -f {}.a"}, "1 2 3"},
		{[]string{"cp {}.txt {}.a", "sh script {} 10"}, "1 2"},
		{[]string{"cp {}.txt {}.a", "sed s/a/10/ {}.a >{}.out", "sh script {} a other"}, "1 2 3"},
	}) {
		t.Chdir(t.TempDir())
		write(t, "n.txt", "a\n", "script", `sed s/a/$2/ $1.a >$1.${3:-out}; rm $1.a`)
		stages := chain(c.commands...)
		ran(t, stages)
		stages = strings.Replace(stages, "10", "30", 1)
		assert.Equal(t, c.want, ran(t, stages), c.commands)
		assert.Equal(t, "30\n", contents(t, "n.out"), c.commands)
		assert.Empty(t, ran(t, stages), c.commands)
	}
}

func TestRemovingAStageUndoesWhatItDidInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	ran(t, chain("echo a >{}.out", "sed -i.old s/a/b/ {}.out"))
	assert.Equal(t, "1", ran(t, chain("echo a >{}.out")))
	assert.Equal(t, "a\n", contents(t, "n.out"))
}

func TestAFileThatALaterStageEmptiesIsNotLost(t *testing.T) {
	for _, command := range []string{": >{}.a", "sh empty {}"} {
		t.Chdir(t.TempDir())
		write(t, "empty", ": >$1.a")
		ran(t, chain("echo a >{}.a", command))
		assert.Empty(t, ran(t, chain("echo a >{}.a", command)), command)
	}
}

func TestAResultThatIsOlderThanItsRecordIsMadeAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	// Moving a folder leaves the times of its files alone, and so puts back an old one as a power cut may.
	sh(t, "mkdir before out; echo old >before/n")
	stamp, err := executor.StampOf("before/n")
	require.NoError(t, err)
	require.NoError(t, stamp.Settle(t.Context()))
	stages := chain("echo new >out/{}")
	ran(t, stages)
	sh(t, "rm -r out; mv before out")
	assert.Equal(t, "1", ran(t, stages))
	assert.Equal(t, "new\n", contents(t, "out/n"))
}

func TestAChangedVariableRedoesTheStagesThatMentionIt(t *testing.T) {
	t.Chdir(t.TempDir())
	stages := chain("true $TMPDIR", "echo $((Q))", "sh -c 'echo $R'")
	for _, c := range []struct {
		q, r string
		env  []string
		want string
	}{
		{"10", "a", nil, "1 2 10 3 a"}, {"10", "a", []string{"Q"}, ""}, {"30", "a", nil, "2 30 3 a"}, {"30", "b", nil, "3 b"},
		{"30", "b", []string{"R=c"}, "1 2 30 3 c"}, {"30", "b", nil, "1 2 30 3 b"},
	} {
		t.Setenv("Q", c.q)
		t.Setenv("R", c.r)
		t.Setenv("TMPDIR", t.TempDir())
		words, _ := run(t, stages, "n", recipe.Options{Env: c.env})
		assert.Equal(t, c.want, strings.Join(words, " "), c)
	}
}

func TestANameIsNotRunWithoutAnInputThatItHad(t *testing.T) {
	for want, command := range map[string]string{"n.txt of 1 is gone": "sort {}.txt >{}.out", "deleted its input n.txt": "sort {}.txt >{}.out && rm {}.txt"} {
		t.Chdir(t.TempDir())
		write(t, "n.txt", "a\n")
		ran(t, chain(command))
		require.NoError(t, os.RemoveAll("n.txt"))
		changed := chain(strings.Replace(command, "sort", "sort -r", 1))
		for range 2 {
			words, o := run(t, changed, "n", recipe.Options{})
			assert.Empty(t, words)
			assert.Equal(t, []string{"1"}, o.Blocked)
			assert.Contains(t, strings.Join(o.Failures, ""), want)
		}
		assert.Equal(t, "a\n", contents(t, "n.out"))
		write(t, "n.txt", "a\nb\n")
		ran(t, changed)
		assert.Equal(t, "b\na\n", contents(t, "n.out"))
	}
}

func TestAStageThatWasCutShortAfterDeletingItsInputDoesNotRunWithoutIt(t *testing.T) {
	for input, want := range map[string]string{"n.a": "1 2", "n.txt": ""} {
		t.Chdir(t.TempDir())
		write(t, "n.txt", "a\n")
		stages := chain("cp {}.txt {}.a", "cat "+input+" >{}.out; rm "+input+"; "+stopUnlessMended)
		interrupt(t, read(t, `{"stages": {`+stages+`}}`), recipe.Options{}, "n")
		touch(t, "mended")
		words, _ := run(t, stages, "n", recipe.Options{})
		assert.Equal(t, want, strings.Join(words, " "))
		assert.Equal(t, "a\n", contents(t, "n.out"))
	}
}

func TestAFolderIsAnInputUnlessTheNameWritesInIt(t *testing.T) {
	t.Chdir(t.TempDir())
	sh(t, "mkdir n.in n.out; touch n.in/a")
	stages := splitJoin("ls {}.out >/dev/null; echo 2", "ls {}.in {}.out >/dev/null; echo $$ >{}.out/##")
	for _, change := range []string{"", "touch n.in/b"} {
		sh(t, change)
		assert.Equal(t, "join n.0 n.1 last", ran(t, stages))
		assert.Empty(t, ran(t, stages))
	}
}

func TestASplitThatMakesFewerChunksLeavesNoOldOnes(t *testing.T) {
	t.Chdir(t.TempDir())
	const stages = `"splitjoin": {
		"split": {"command": "awk '{print > (\"{}.part\" (NR-1))}' {}.txt", "fanout": "p"}, "count": "ls {}.part* | wc -l",
		"stages": {"w": {"command": "cat {}.part## key## >{}.done##; echo ##", "in": "p", "out": "d"}},
		"join": {"command": "cat {}.done* >{}.out", "fanin": "d"}}`
	write(t, "n.txt", "a\nb\nc\n", "key0", "", "key1", "", "key2", "")
	ran(t, stages)
	write(t, "key2", "!\n")
	assert.Equal(t, "2", ran(t, stages))
	assert.Equal(t, "a\nb\nc\n!\n", contents(t, "n.out"))
	write(t, "n.txt", "d\n")
	assert.Equal(t, "0", ran(t, stages))
	assert.Equal(t, "d\n", contents(t, "n.out"))
	assert.FileExists(t, "key2")
	write(t, "n.txt", "")
	_, o := run(t, strings.Replace(stages, "cat {}.done*", "cat /dev/null @({}.done##)", 1), "n", recipe.Options{})
	assert.Empty(t, o.Failures)
	assert.Empty(t, contents(t, "n.out"))
}

func TestOldPiecesAreRemovedEvenIfTheirChunksNeverRan(t *testing.T) {
	t.Chdir(t.TempDir())
	const stages = `"gate": {"command": "test -e open", "out": "g"}, "splitjoin": {
		"split": {"command": "awk '{print > (\"{}.part\" (NR-1))}' {}.txt", "fanout": "p"}, "count": "ls {}.part* | wc -l",
		"stages": {"w": {"command": "cat {}.part## >{}.done##", "in": ["p", "g"], "out": "d"}},
		"join": {"command": "cat @({}.done##) >{}.out", "fanin": "d"}}`
	write(t, "n.txt", "a\nb\nc\n")
	run(t, stages, "n", recipe.Options{})
	write(t, "n.txt", "d\n", "open", "")
	ran(t, stages)
	assert.Equal(t, "d\n", contents(t, "n.out"))
}

// pieces returns a splitjoin that cuts n.txt into lines and joins them again.
func pieces(split, chunk string) string {
	return fmt.Sprintf(`"splitjoin": {"split": {"command": %q, "fanout": "p"}, "count": "ls {}.part* | wc -l",
		"stages": {"w": {"command": %q, "in": "p", "out": "d"}}, "join": {"command": "cat @({}.done##) >{}.out", "fanin": "d"}}`, split, chunk)
}

const splitWithAwk = `awk '{print > ("{}.part" (NR-1))}' {}.txt`

func TestOldPiecesAreRemovedWhateverTheirNamesAndAfterBeingOverwritten(t *testing.T) {
	for _, stages := range []string{
		pieces("split -l1 {}.txt {}.part", "cat $(ls {}.part* | sed -n $((##+1))p) >{}.done##"),
		pieces(splitWithAwk, "cat {}.part## >{}.done##"),
	} {
		t.Chdir(t.TempDir())
		write(t, "n.txt", "a\nb\nc\n")
		ran(t, stages)
		sh(t, "touch -t 200001010000 n.part*") // so that writing them again shows within a tick of the clock
		run(t, stages, "n", recipe.Options{Fresh: true})
		write(t, "n.txt", "d\n")
		ran(t, stages)
		assert.Equal(t, "d\n", contents(t, "n.out"), stages)
	}
}

func TestASplitFailsIfPiecesOfUnknownOriginWouldBeCounted(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "n.txt", "a\n", "n.part0", "old\n", "n.part1", "old\n")
	_, o := run(t, pieces(splitWithAwk, "cat {}.part## >{}.done##"), "n", recipe.Options{})
	assert.Contains(t, strings.Join(o.Failures, ""), "did not write n.part1")
	assert.FileExists(t, "n.part1")
}

func TestPiecesThatMayBeTheOnlyCopyStay(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "n.txt", "a\n", "fetch", "mv $1.txt $1.part0")
	stages := pieces("sh fetch {}", "cat {}.part## >{}.done##")
	ran(t, stages)
	write(t, "fetch", "mv -v $1.txt $1.part0")
	run(t, stages, "n", recipe.Options{})
	assert.Equal(t, "a\n", contents(t, "n.part0"))
}

// Each stage joins some earlier files and its parameter, in one of the ways that recipes do.
func TestRandomChangesGiveWhatAFreshRunWould(t *testing.T) {
	t.Chdir(t.TempDir())
	serial := 0
	rapid.Check(t, func(r *rapid.T) {
		serial++
		name, count := fmt.Sprint("n", serial, "x"), rapid.IntRange(2, 4).Draw(r, "stages")
		sources, forms, parameters := make([][]int, count), make([]int, count), make([]int, count)
		lastReader := map[int]int{}
		for i := range count {
			sources[i] = append(rapid.SliceOfN(rapid.IntRange(0, i), 0, 1).Draw(r, "sources"), i)
			forms[i] = rapid.IntRange(0, 5).Draw(r, "form")
			for _, source := range sources[i] {
				lastReader[source] = i
			}
		}
		text := "first\n"
		write(t, name+".0", text)
		for round := range 2 {
			values, commands := []string{text}, []string{}
			for i := range count {
				value, files, garbage := "", "", ""
				for _, source := range sources[i] {
					value, files = value+values[source], files+fmt.Sprintf(" {}.%d", source)
					if source > 0 && lastReader[source] == i {
						garbage += fmt.Sprintf(" {}.%d", source)
					}
				}
				values = append(values, fmt.Sprintln(value+fmt.Sprint(parameters[i])))
				read, tag := fmt.Sprintf("cat%s >{}.%d", files, i+1), fmt.Sprintf("echo %d >>{}.%d", parameters[i], i+1)
				switch gate := "test ! -e {}.stop || exit 1"; forms[i] {
				case 0:
					commands = append(commands, read+" && "+tag)
				case 1:
					commands = append(commands, read+" && "+tag+" && rm -f"+garbage)
				case 2:
					commands = append(commands, read+" && "+tag, "rm -f"+garbage)
				case 3:
					commands = append(commands, read, tag+"; rm -f"+garbage)
				case 4:
					commands = append(commands, read+" && rm -f"+garbage+" && "+tag+" && "+gate)
				case 5:
					commands = append(commands, fmt.Sprintf("cat%s >{}.t%d", files, i), fmt.Sprintf("mv {}.t%d {}.%d && %s", i, i+1, tag))
				}
			}
			if rapid.Bool().Draw(r, "fails") {
				touch(t, name+".stop")
				run(r, chain(commands...), name, recipe.Options{})
				require.NoError(r, os.Remove(name+".stop"))
			}
			prediction := predicted(r, chain(commands...), name)
			words, o := run(r, chain(commands...), name, recipe.Options{})
			require.Empty(r, o.Failures, commands)
			require.ElementsMatch(r, prediction, words, commands)
			require.Equal(r, values[count], contents(t, fmt.Sprint(name, ".", count)), commands)
			_, o = run(r, chain(commands...), name, recipe.Options{})
			require.True(r, o.Skipped, o.Redone, commands)

			if i := rapid.IntRange(-1, count-1).Draw(r, "change"); i >= 0 {
				parameters[i]++
			} else {
				text = fmt.Sprintln("edit", round)
				write(t, name+".0", text)
			}
			if lost := rapid.IntRange(0, count).Draw(r, "lost"); lost > 0 {
				require.NoError(r, os.RemoveAll(fmt.Sprint(name, ".", lost)))
			}
		}
	})
}

func TestAResultFolderIsMadeAgainOnlyIfItHasLostAllItsFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	const fill = "mkdir -p out/{} && sh fill.sh"
	write(t, "fill.sh", "echo a >out/n/a; echo b >out/n/b")
	stages := chain(fill)
	skips := func() bool {
		_, o := run(t, stages, "n", recipe.Options{})
		return o.Skipped
	}
	require.False(t, skips())
	require.NoError(t, os.Remove("out/n/a"))
	assert.True(t, skips())
	require.NoError(t, os.Remove("out/n/b"))
	assert.False(t, skips())
	assert.FileExists(t, "out/n/a")

	write(t, "tidy.sh", "rm out/n/*")
	stages = chain(fill, "sh tidy.sh")
	require.False(t, skips())
	assert.True(t, skips(), "the recipe itself emptied the folder")
}
