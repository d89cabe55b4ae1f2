//go:build unix

package recipe_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/recipe"
)

func TestAJournalOfTheFirstVersionResumes(t *testing.T) {
	data, err := filepath.Abs("testdata")
	require.NoError(t, err)
	t.Setenv("DATA", data)
	text := contents(t, "testdata/first.json")
	for _, c := range []struct{ name, change, quality, want, out string }{
		{"done", "", "10", "", "10\n"},
		{"failed", "touch mended", "10", "edit tidy", "10\n"},
		{"done", "", "30", "move edit tidy", "30\n"},
		{"failed", "touch mended", "30", "edit tidy", "30\n"},
		{"done", "echo ab >done.txt; touch -t 203701010000 done.txt", "10", "copy move edit tidy", "10b\n"},
		{"done", "rm done.out", "10", "move edit tidy", "10\n"},
		{"hollow", "", "10", "copy", ""},
	} {
		t.Chdir(t.TempDir())
		sh(t, `echo a | tee done.txt done.a failed.txt failed.a failed.b; echo 10 >done.out; touch hollow.a hollow.out
			mkdir .tarai; gzip -dc "$DATA/first.db.gz" >.tarai/journal.db; `+c.change)
		run := func() (words string, outcome recipe.Outcome) {
			var out strings.Builder
			r := read(t, strings.Replace(text, "/10/", "/"+c.quality+"/", 1))
			require.NoError(t, r.Run(t.Context(), []string{c.name}, recipe.Options{Stdout: &out, Report: func(o recipe.Outcome) { outcome = o }}))
			return strings.Join(strings.Fields(out.String()), " "), outcome
		}
		words, o := run()
		assert.Equal(t, c.want, words, c)
		assert.Equal(t, c.out, contents(t, c.name+".out"), c)
		if c.name == "hollow" {
			assert.Equal(t, []string{"tidy"}, o.Blocked)
			continue
		}
		_, o = run()
		assert.True(t, o.Skipped, c)
		write(t, c.name+".txt", "new\n")
		run()
		assert.Equal(t, "new\n", contents(t, c.name+".out"), c)
	}
}
