//go:build unix

package recipe_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/recipe"
)

const exome = "exome_best_practices_pipeline.json"

// public returns one of precipes' own files, which are not part of this project.
func public(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../../shared/data/recipes/" + name)
	if os.IsNotExist(err) {
		t.Skip("precipes' recipes are absent")
	}
	require.NoError(t, err)
	return string(data)
}

func TestTheSmallRecipesOfPrecipesRun(t *testing.T) {
	for file, want := range map[string]string{"hello_world.json": `(?s)hello .*world\n$`, "test_pipeline.json": `^(.*world\.\n){3}Done with A and B for world\.\n$`} {
		var out strings.Builder
		require.NoError(t, read(t, public(t, file)).Run(t.Context(), []string{"world"}, recipe.Options{Dir: t.TempDir(), Stdout: &out}))
		assert.Regexp(t, want, out.String())
	}
}

func TestTheExomeRecipeRunsDryOnAllItsNames(t *testing.T) {
	t.Parallel()
	names, err := recipe.ReadNames(strings.NewReader(public(t, "exome_sample_list.txt")), "list")
	require.NoError(t, err)
	require.Len(t, names, 903)
	names = sample(30, names)
	out := dryRun(t, public(t, exome), names...)
	assert.Equal(t, len(names)*21*2, strings.Count(out, "\n"))
	assert.NotContains(t, out, "{}")
}

// standIn is both bwa and java. It joins its inputs, and so fails if one is missing.
const standIn = `#!/bin/sh
case "$*" in *"$STOP_AT"*) ` + stopUnlessMended + `;; esac
while [ $# -gt 0 ]; do
	case $1 in
	I=*) in="$in ${1#I=}";; -I) in="$in $2";; *.fastq.gz) in="$in $1";;
	O=*) out=${1#O=};; -o) out=$2;;
	esac
	shift
done
if [ "$out" ]; then cat $in >"$out"; else cat $in; fi
`

func TestTheExomeRecipeRunsOnEachKindOfSample(t *testing.T) {
	r := read(t, public(t, exome))
	changed := read(t, strings.Replace(public(t, exome), "-T HaplotypeCaller", "-T Other", 1))
	for _, stop := range sample(2, []string{"nowhere", "mixed.paired_1", "mixed.recal -o"}) {
		dir := t.TempDir()
		t.Chdir(dir)
		require.NoError(t, os.Mkdir("local", 0o777))
		require.NoError(t, os.WriteFile("java", []byte(standIn), 0o777))
		for _, reads := range []string{"paired_1", "paired_2", "unpaired", "mixed", "mixed_1", "mixed_2"} {
			require.NoError(t, os.WriteFile(reads+".filt.fastq.gz", []byte(reads+" "), 0o666))
		}
		for key, value := range map[string]string{
			"PATH": dir + ":" + os.Getenv("PATH"), "READS": ".", "LOCAL_DIR": "local", "BWA": "java", "STOP_AT": stop,
			"CHECK_EXISTS": "test -e", "CHECK_NOT_EXISTS": "test ! -e", "FETCH": "sh fetch",
		} {
			t.Setenv(key, value)
		}
		require.NoError(t, os.WriteFile("fetch", []byte(`test -e "$1" && cp "$1" "$2"`), 0o666))
		if stop != "nowhere" {
			interrupt(t, r, recipe.Options{Jobs: 1}, "mixed")
			touch(t, "mended")
		}
		require.NoError(t, r.Run(t.Context(), []string{"paired", "unpaired", "mixed"}, recipe.Options{Report: func(o recipe.Outcome) {
			assert.Empty(t, o.Failures)
			assert.Equal(t, o.Name == "mixed" && stop != "nowhere", o.Resumed > 0)
		}}))
		left, err := filepath.Glob("local/*")
		require.NoError(t, err)
		assert.Len(t, left, 3)
		for name, want := range map[string]string{"paired": "paired_1 paired_2 ", "unpaired": "unpaired ", "mixed": "mixed mixed_1 mixed_2 "} {
			got, err := os.ReadFile("local/" + name + ".vcf")
			require.NoError(t, err)
			assert.Equal(t, want, string(got))
		}
		if stop != "nowhere" {
			continue
		}
		// The last stage needs files that were deleted all the way back, and only one sample has new reads.
		for _, c := range []struct {
			recipe *recipe.Recipe
			redone []string
		}{{r, nil}, {changed, []string{"paired", "unpaired", "mixed"}}, {changed, []string{"unpaired"}}} {
			if len(c.redone) == 1 {
				write(t, "unpaired_1.filt.fastq.gz", "1 ", "unpaired_2.filt.fastq.gz", "2 ")
			}
			require.NoError(t, c.recipe.Run(t.Context(), []string{"paired", "unpaired", "mixed"}, recipe.Options{Report: func(o recipe.Outcome) {
				assert.Empty(t, o.Failures)
				assert.Equal(t, !slices.Contains(c.redone, o.Name), o.Skipped, o)
			}}))
		}
		assert.Equal(t, "mixed mixed_1 mixed_2 ", contents(t, "local/mixed.vcf"))
		assert.Equal(t, "unpaired 1 2 ", contents(t, "local/unpaired.vcf"))
	}
}
