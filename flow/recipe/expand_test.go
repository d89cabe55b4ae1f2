package recipe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/flow/recipe"
)

func splitJoinOf(chunk, join string) string {
	return fmt.Sprintf(`{"stages": {"splitjoin": {"split": {"command": ""}, "count": "",
		"stages": {"c": {"command": %q}},
		"join": {"command": %q}}}}`, chunk, join)
}

func TestAChunkHasItsNumberOrTwoHashes(t *testing.T) {
	for command, want := range map[string]string{
		`grep -v '^\##' {}.part##`:            `grep -v '^##' x.part1`,
		`echo "\### a" \## '#' >##`:           `echo "### a" \## '#' >1`,
		`cp "{}.part##" "$D/p##" '##_{}'`:     `cp "x.part1" "$D/p1" '1_x'`,
		`echo ## $((## + 1)) "$(cat p##)"`:    `echo 1 $((1 + 1)) "$(cat p1)"`,
		`echo ${f##*/} ${1##x} ${@##x} ##_##`: `echo ${f##*/} ${1##x} ${@##x} 1_1`,
		`echo ##>${out}## p##>f`:              `echo 1 >${out}1 p1>f`,
		`cat p## # it's '^##'`:                `cat p1 # it's '^##'`,
	} {
		assert.Contains(t, dryRun(t, splitJoinOf(command, ""), "x"), "c/1\n"+want+"\n")
	}
	assert.Contains(t, dryRun(t, splitJoinOf("", `grep -v '^##' @("{}.##") | grep '\@(#)' @(-e '\##'##)`), "x"),
		`grep -v '^##' "x.0" "x.1" | grep '@(#)' -e '##'0 -e '##'1`)
}

func TestHashesThatMayNotBeTheNumberAreRefused(t *testing.T) {
	for _, command := range []string{
		`grep -v '^##' {}.part##`, `grep -v "^##"`, `grep -v ^##`, `grep '##'`, `awk '!/^##/'`, `sed 's/##//'`, `sed s/##//`, `sed 's#{}##'`, `sed s#x##`,
		`echo "## {}"`, `echo '##fileformat=VCF'`, `echo '##{}'`, `echo a###`, "cat <<E\n## Title\nE", `echo \\##`,
		`cat $PREFIX##`, `cat "$D/$name_##"`,
	} {
		_, err := recipe.Read(strings.NewReader(splitJoinOf(command, "")), "r.json")
		assert.ErrorContains(t, err, `r.json:2: the command of the stage "splitjoin/stages/c" has a "##" that may`, command)
	}
	for _, join := range []string{`cat @(<(grep -v '^##' p##))`, `grep '@(#)'`, `ls @(a|b)`} {
		_, err := recipe.Read(strings.NewReader(splitJoinOf("", join)), "r.json")
		assert.ErrorContains(t, err, `r.json:3: the command of the stage "splitjoin/join"`, join)
	}
}
