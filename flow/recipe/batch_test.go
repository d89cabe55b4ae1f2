//go:build unix

package recipe_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/recipe"
)

func TestAProjectThatIsMovedOrCopiedRunsNothingAgain(t *testing.T) {
	const text = `{"stages": {"a": {"command": "cat \"$PWD/key\" $REF {} >{}.out"}}}`
	for _, c := range []struct{ relocate, recipe, dir string }{
		{"mv", "r.json", ""}, {"cp -R", "r.json", "state/journal"}, {"mv", "$PWD/r.json", "state"}, {"cp -R", "../r.json", ""}, {"mv", "../r.json", "state"},
	} {
		top := t.TempDir()
		runIn := func(project string) (o recipe.Outcome) {
			work := filepath.Join(top, project, "work")
			t.Chdir(work)
			t.Setenv("REF", work+"/ref")
			r, err := recipe.Read(strings.NewReader(text), os.ExpandEnv(c.recipe))
			require.NoError(t, err)
			require.NoError(t, r.Run(t.Context(), []string{work + "/n"}, recipe.Options{Dir: c.dir, Report: func(got recipe.Outcome) { o = got }}))
			t.Chdir(top)
			return o
		}
		t.Chdir(top)
		sh(t, "mkdir -p old/work; cd old/work; echo a >key; echo b >ref; echo c >n")
		require.Equal(t, 1, runIn("old").Ran)
		sh(t, c.relocate+" old new")
		assert.True(t, runIn("new").Skipped, c)

		write(t, "new/work/ref", "B\n")
		assert.Equal(t, "ref has changed", runIn("new").Redone, c)
		assert.Equal(t, "a\nB\nc\n", contents(t, "new/work/n.out"), c)
		if c.relocate != "mv" {
			assert.True(t, runIn("old").Skipped, c)
			assert.Equal(t, "a\nb\nc\n", contents(t, "old/work/n.out"), c)
		}
	}
}
