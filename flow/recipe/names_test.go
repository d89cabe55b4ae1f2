package recipe_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/recipe"
)

func TestNamesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	for _, list := range []string{
		"a b\n# a comment\n é \nlast",
		"\ufeffa b\n\ufeff# a second list\n\ufeffé\nlast\n\x1a",
		"sep=,\n\"a b\"\n\"é\",\"\"\n\"\"\n\"last\"",
		"a b,\n,\né;;\n,last\t\n",
		"\u200ba b\u200b\n\u200b\n\u00a0é\u200e\n\u2060last\u00ad",
	} {
		for _, text := range savedForms(t, list) {
			names, err := recipe.ReadNames(strings.NewReader(text), "names")
			require.NoError(t, err)
			assert.Equal(t, []string{"a b", "é", "last"}, names)
		}
	}
}

func TestANameInAListMayHaveAnyVisibleCharacter(t *testing.T) {
	for line, want := range map[string]string{
		`"Smith, J"`: "Smith, J", `"#1"`: "#1", `"say ""x"""`: `say "x"`, `it's`: "it's", `5"`: `5"`, "run #2": "run #2", "می\u200cشود": "می\u200cشود",
	} {
		names, err := recipe.ReadNames(strings.NewReader(line), "names")
		require.NoError(t, err)
		assert.Equal(t, []string{want}, names)
	}
}

func TestALineThatCouldBeReadInTwoWaysIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"A1,B1": "columns", "A1;2": "columns", "A1\tB1": "columns", `"A1","B1"`: "columns", "'A1'": "quotation", "“A1”": "quotation", `"A1`: "quotation",
		"```csv": "quotation", "A1 # the first": "comment", "A\u200b1": "U+200B", "A1\ufeffB1": "U+FEFF", "caf\xe9": "UTF-8", "b\x00": "NUL",
	} {
		_, err := recipe.ReadNames(strings.NewReader("a\n\n"+line), "names")
		assert.ErrorContains(t, err, "names:3: ")
		assert.ErrorContains(t, err, want)
	}
}
