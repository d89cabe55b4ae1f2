//go:build unix

package journal

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPathsInATextAreStoredAsAtTheOrigin(t *testing.T) {
	root := newRoot(spelling{origin: "/old", now: "/new"})
	for actual, stored := range map[string]string{
		"/new":                             "/old",
		"--ref=/new/a,/new/b":              "--ref=/old/a,/old/b",
		"PATH=/bin:/new/bin":               "PATH=/bin:/old/bin",
		`cd "/new" && cc -I/new/h </new/x`: `cd "/old" && cc -I/old/h </old/x`,
		"file:///new/a":                    "file:///old/a",
		"/newer /new.1 /a/new ./new /neé":  "/newer /new.1 /a/new ./new /neé",
		"/old/a":                           "\x00/old/a",
	} {
		assert.Equal(t, stored, root.StoredText(actual))
		assert.Equal(t, actual, root.ActualText(stored))
	}
	assert.Equal(t, "/new copy/a", root.StoredPath("/new copy/a"))
}

// A function that has an inverse never gives two files the same stored path.
func TestTranslationCanBeUndone(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	join := func(n int, pieces ...string) (text string) {
		for range n {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	folder := func() string { return join(1+random.IntN(3), "/a", "/b", "/ab", "/a b") }
	translated := 0
	for range 20_000 {
		s := spelling{origin: folder(), now: folder()}
		root, path := newRoot(s), folder()+folder()
		text := join(random.IntN(8), "/a", "/b", "b", " ", "=", "/", "-I", s.origin, s.now)
		require.Equal(t, path, root.ActualPath(root.StoredPath(path)), s)
		require.Equal(t, text, root.ActualText(root.StoredText(text)), s)
		if below, inside := strings.CutPrefix(path, s.now+"/"); inside {
			require.Equal(t, s.origin+"/"+below, root.StoredPath(path), s)
			translated++
		}
	}
	assert.Greater(t, translated, 100)
}

func TestTheRootIsFoundWhereverTheProjectAndTheJournalGo(t *testing.T) {
	type place struct{ current, dir string }
	for name, c := range map[string]struct {
		prepare string
		first   place
		change  string
		then    place
		same    string // a path that is now stored as p/f was
	}{
		"renamed":               {"", place{"p", ".tarai"}, "mv p q", place{"q", ".tarai"}, "q/f"},
		"moved down":            {"", place{"p", ".tarai"}, "mv p q; mkdir p; mv q p", place{"p/q", ".tarai"}, "p/q/f"},
		"copied":                {"", place{"p", ".tarai"}, "cp -r p q", place{"q", ".tarai"}, "q/f"},
		"seen from outside":     {"", place{"p", ".tarai"}, "cp -r p q", place{"p", "../q/.tarai"}, "q/f"},
		"begun from outside":    {"", place{".", "p/.tarai"}, "mv p q", place{".", "q/.tarai"}, "q/f"},
		"another name":          {"", place{"p", "a/state"}, "mv p q", place{"q", "a/state"}, "q/f"},
		"journal is the folder": {"", place{"p", "."}, "mv p q", place{"q", "."}, "q/f"},
		"journal outside":       {"", place{"p", "../state"}, "mv p q", place{"q", "../state"}, "q/f"},
		"journal shared":        {"mkdir q", place{"p", "../state"}, "", place{"q", "../state"}, "p/f"},
		"journal linked":        {"mkdir -p s/.tarai; ln -s ../s/.tarai p", place{"p", ".tarai"}, "mv p q", place{"q", ".tarai"}, "q/f"},
		"journal moved alone":   {"mkdir s", place{"p", ".tarai"}, "mv p/.tarai s; ln -s ../s/.tarai p", place{"p", ".tarai"}, "p/f"},
		"link left behind":      {"", place{"p", ".tarai"}, "mv p q; ln -s q p", place{"p", ".tarai"}, "p/f"},
		"through a link":        {"mv p real; ln -s real p", place{"p", ".tarai"}, "mv real new; ln -s new q", place{"q", ".tarai"}, "q/f"},
	} {
		t.Run(name, func(t *testing.T) {
			top, err := filepath.EvalSymlinks(t.TempDir())
			require.NoError(t, err)
			stored := func(script string, at place, path string) string {
				t.Chdir(top)
				require.NoError(t, exec.Command("sh", "-ec", script).Run())
				t.Chdir(filepath.Join(top, at.current))
				j := open(t, at.dir)
				require.NoError(t, j.Close())
				return j.Root().StoredPath(filepath.Join(top, path))
			}
			require.NoError(t, os.Mkdir(filepath.Join(top, "p"), 0o777))
			require.Equal(t, top+"/p/f", stored(c.prepare, c.first, "p/f"))
			assert.Equal(t, top+"/p/f", stored(c.change, c.then, c.same))
		})
	}
}
