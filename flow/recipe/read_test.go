package recipe_test

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarai/tarai/flow/recipe"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "40"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// sample returns the cases of a large table to run: all of them, or every nth under -short.
func sample[T any](n int, cases []T) (chosen []T) {
	for i, c := range cases {
		if i%n == 0 || !testing.Short() {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

func read(t require.TestingT, text string) *recipe.Recipe {
	r, err := recipe.Read(strings.NewReader(text), "r.json")
	require.NoError(t, err)
	return r
}

func dryRun(t *testing.T, text string, names ...string) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, read(t, text).DryRun(&out, names))
	return out.String()
}

// savedForms returns a text in the forms in which various editors would save it.
func savedForms(t *testing.T, text string) []string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	return []string{text, crlf, "\ufeff" + crlf, wide, strings.ReplaceAll(text, "\n", "\r"), "\n" + strings.ReplaceAll(text, "\n", "\n \n")}
}

func TestARecipeReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, text := range savedForms(t, `// a comment
{"data-collections": ["t"], "stages": {
	"b": {"command": "echo é//{}", "in": ["t", "t"]}, // another
	"a": {"command": "true", "out": "t"}
}} // with no newline`) {
		assert.Equal(t, "# x: a\ntrue\n# x: b\necho é//x\n", dryRun(t, text, "x", "x"))
	}
}

func TestErrorsAreReportedWithTheirLines(t *testing.T) {
	const parts = `"split": {"command": "s", "fanout": "c"}, "count": "n", "stages": {"w": {"command": "w", "out": "p"}},`
	for stages, want := range map[string]string{
		`"a": {"command": "x",|"inn": "t"}`:                                                           `:3: the stage "a" has the unknown key "inn"`,
		`"a": {"command": "x", "in": [||"t"]}`:                                                        `:4: the stage "a" takes the token "t", which no stage gives`,
		`"a": {"command": "x", "in": "t", "out": "t"}`:                                                `:2: there is a cycle: "a" waits for "a"`,
		`|"a": {"command": "x", "in": "t", "out": "u"}, "b": {"command": "x", "in": "u", "out": "t"}`: `:3: there is a cycle: "a" waits for "b" waits for "a"`,
		`"a": {"command": "x"},|"a": {"command": "y"}`:                                                `:3: "stages" has "a" twice: also on line 2`,
		`"a": {"command": "\u0000"}`:                                                                  `:2: the command of the stage "a" has a NUL`,
		`"a": {}`:                                                                                     `:2: the stage "a" has no "command"`,
		`"a": {"command": 1}`:                                                                         `:2: the command of the stage "a" must be a string`,
		`"a": {"command": "x"}|"b": {}`:                                                               `:3: it is not JSON`,
		"|\"a\": {\"command\": \"caf\xe9\"}":                                                          `:3: it is not UTF-8`,
		``:                                                                                            `:1: it has no stages`,
		`"a": {"command": "ls >\u00a0x"}`:                                                             `:2: the command of the stage "a" has the invisible character U+00A0`,
		`|"a": {"command": "echo 'x"}`:                                                                `:3: the command of the stage "a" cannot be parsed`,
		`"a": {"command": "x"}},|"shell": "fish", "data-collections": {`:                              `:3: "shell" must name a shell`,
		`"a": {"command": "x"}},|"shell": [], "data-collections": {`:                                  `:3: "shell" must name a shell`,
		`"splitjoin/join": {"command": "x"}`:                                                          `:2: names that begin with "splitjoin/"`,
		`"splitjoin": {` + parts + `}`:                                                                `:2: the splitjoin has no "join"`,
		`"splitjoin": {` + parts + `|"join": {"command": "@(x"}}`:                                     `:3: the command of the stage "splitjoin/join" has a "@(" with no ")"`,
		`"splitjoin": {` + parts + `"join": {"command": "j"}},|"z": {"command": "z", "in": "p"}`: `:3: the stage "z" takes the token "p", which is private`,
	} {
		_, err := recipe.Read(strings.NewReader("{\"stages\": {\n"+strings.ReplaceAll(stages, "|", "\n")+"}}"), "r.json")
		assert.ErrorContains(t, err, "r.json"+want)
	}
}

func TestHugeRecipesAreRefused(t *testing.T) {
	t.Parallel()
	var allToAll strings.Builder
	for i := range 450 { // each of 450 stages depends on 450 others
		fmt.Fprintf(&allToAll, `"a%d": {"command": "", "out": "t"}, "b%[1]d": {"command": "", "in": "t"},`, i)
	}
	for want, text := range map[string]string{
		"larger than 4 MiB": strings.Repeat(" ", recipe.MaxRecipeBytes+1),
		"brackets":          strings.Repeat("[", 200_001),
		"not JSON":          strings.Repeat("[", 199_000),
		"links":             `{"stages": {` + allToAll.String() + `}}`,
	} {
		_, err := recipe.Read(strings.NewReader(text), "r.json")
		assert.ErrorContains(t, err, want)
	}
}

func TestCommandsThatAreTooDeepOrLongAreRefused(t *testing.T) {
	t.Parallel()
	recipeOf := func(command string) string { return `{"stages": {"a": {"command": "` + command + `"}}}` }
	for _, c := range sample(7, [][3]string{
		{"echo ", "$(", ""}, {"", "(", ""}, {"", "( ", ""}, {"", "if ", ""}, {"", "! (", ""}, {"", "f() ", ""}, {"", "time ", "a <(b)"},
		{"echo ", "${x:-", ""}, {"echo $((", "(", ""}, {"echo $((", "!", "1))"}, {"echo $((", "1+", "1))"}, {"echo $((", "a=", "1))"},
		{"[[ ", "! ", "a ]] <(b)"}, {"", "a|", "a"}, {"", "a&&", "a"}, {"if a;then b;", "elif a;then b;", "fi"},
	}) {
		_, err := recipe.Read(strings.NewReader(recipeOf(c[0]+strings.Repeat(c[1], 26_000)+c[2])), "r.json")
		assert.ErrorContains(t, err, `r.json:1: the command of the stage "a" cannot be parsed`, c)
	}
	_, err := recipe.Read(strings.NewReader(recipeOf(strings.Repeat("a|", 300_001)+"a")), "r.json")
	assert.ErrorContains(t, err, "more than 300000")
	read(t, recipeOf("echo "+strings.Repeat(`\"$(echo `, 500)+strings.Repeat(`)\"`, 500)))
	read(t, recipeOf(strings.Repeat("a|", 999)+"a"))
	read(t, recipeOf(strings.Repeat("a&&", 10_000)+"a"))
}

// Expanding each level of these anew would take hours.
func TestALongCommandThatIsDeeplyNestedIsPrepared(t *testing.T) {
	t.Chdir(t.TempDir())
	lengths := []int{100_000, 2_000_000} // below and above the limit on one argument
	if testing.Short() {
		lengths[1] = 140_000
	}
	for _, length := range lengths {
		command := "exit 0; " + strings.Repeat("$(basename ", 499) + strings.Repeat("a", length) + strings.Repeat(")", 499)
		require.NoError(t, read(t, `{"stages": {"a": {"command": "`+command+`"}}}`).Run(t.Context(), nil, recipe.Options{}))
	}
}

func TestTheGraphHasAnEdgeForEachToken(t *testing.T) {
	var dot strings.Builder
	require.NoError(t, read(t, `{"stages": {"a\"": {"command": "x\\", "out": "t"}, "b": {"command": "y", "in": "t"}}}`).WriteGraph(&dot))
	assert.Equal(t, `digraph recipe {
	node [shape=box];
	"a\"" [tooltip="x\\\\"];
	"b" [tooltip="y"];
	"a\"" -> "b" [label="t"];
}
`, dot.String())
}
