//go:build unix

package flow_test

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// globbed returns the keys of a glob, in order, and checks that each file can be read.
func globbed(t *testing.T, pattern string) (keys string, err error) {
	err = flow.Run(t.Context(), func(ctx context.Context) error {
		all, err := flow.Glob(ctx, pattern).All(ctx)
		keys = strings.Join(slices.Sorted(maps.Keys(all)), " ")
		for _, file := range all {
			_, err := file.Read(ctx)
			assert.NoError(t, err)
		}
		return err
	})
	return keys, err
}

func TestGlobMatchesAsAShellDoes(t *testing.T) {
	inFreshFolder(t)
	for path := range strings.FieldsSeq("in/a.txt in/._a.txt in/.checkpoints/a.txt in/d/1.txt in/d/.b.txt in/d/e.txt/f.txt " +
		"other/x.txt other/deep/y.txt cases[v2]/text cases2/pattern */star") {
		write(t, path, "")
	}
	require.NoError(t, os.Symlink("../other", "in/link"))
	require.NoError(t, os.Symlink(".", "other/deep/loop"))
	for pattern, want := range map[string]string{
		"in/**/*.txt":                 "a.txt d/1.txt d/e.txt/f.txt link/x.txt",
		"./in//**":                    "a.txt d/1.txt d/e.txt/f.txt",
		"in/**/**/y.txt":              "",
		"other/**/y.txt":              "deep/loop/y.txt deep/y.txt",
		"in/*/*.txt":                  "d/1.txt link/x.txt",
		"in/*/a.txt":                  "",
		"in/[!a]*":                    "",
		"in/[.]_a.txt":                "",
		"in/?_a.txt":                  "",
		"in/.*":                       "._a.txt",
		"in/**/.*.txt":                "._a.txt d/.b.txt",
		"in/.checkpoints/*":           "a.txt",
		"in/**/.checkpoints/*":        ".checkpoints/a.txt",
		"in/{d/e.txt,.checkpoints}/*": ".checkpoints/a.txt d/e.txt/f.txt",
		"in/{a,*}.txt":                "a.txt",
		"in/d/{0..3}.txt":             "1.txt",
		"in/d/[[:digit:]].txt":        "1.txt",
		"in/a.txt":                    "a.txt",
		"in/link/../other/*":          "x.txt",
		os.Getenv("TOP") + "/in/*":    "a.txt",
		"cases[v2]/*":                 "text",
		`cases\[v2\]/*`:               "text",
		"cases[123]/*":                "cases2/pattern",
		"*/a.txt":                     "in/a.txt",
	} {
		got, err := globbed(t, pattern)
		require.NoError(t, err, pattern)
		assert.Equal(t, want, got, pattern)
	}
	for pattern, want := range map[string]string{"missing/*": "no such file", "in/a.txt/*": "not a directory", "in/[z-a]": "not a valid pattern"} {
		_, err := globbed(t, pattern)
		assert.ErrorContains(t, err, want, pattern)
	}
}

func TestGlobEntersFoldersWhoseNamesAreNotUTF8(t *testing.T) {
	inFreshFolder(t)
	if os.Mkdir("caf\xe9", 0o700) != nil {
		t.Skip("the file system refuses such names")
	}
	write(t, "caf\xe9/\xe9.txt", "")
	got, err := globbed(t, "**/*.txt")
	require.NoError(t, err)
	assert.Equal(t, "caf\xe9/\xe9.txt", got)
}
