//go:build unix

package recipe

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// placements pairs commands with what they print, with "§" for the name.
var placements = [][2]string{
	{`printf '<%s>' {} a{}b {}{}`, `<§><a§b><§§>`},
	{`printf '<%s>' "{}" '{}' "it's {}" 'a "{}"'`, `<§><§><it's §><a "§">`},
	{`printf '<%s>' "$(printf %s. {} '{}' "{}")"`, `<§.§.§.>`},
	{"printf '<%s>' \"`printf %s. {} '{}' \"{}\"`\"", `<§.§.§.>`},
	{"x=`printf %s. \"\\`printf %s. {} '{}'\\`\" {}`; printf '<%s>' \"$x\"", `<§.§..§.>`},
	{"printf '<%s>' \"`printf %s. \\\"{}\\\"`\"", `<§.>`},
	{`V=v; printf '<%s>' $V{} "$V{}" ${V}{} {}$V '$V{}'`, `<v§><v§><v§><§v><$V§>`},
	{`printf '<%s>' "${}" \${} '${}' \\{} '\{}' \{}`, `<$§><$§><$§><\§><\§><{}>`},
	{`unset U; printf '<%s>' ${U:-{}} "${U:-{}}" "${U:-'{}'}"`, `<§><§><'§'>`},
	{`x={}.{}; printf '<%s>' "${x#{}}" "${x%{}}"`, `<.§><§.>`},
	{`printf '<%s>' {}>&1 # {}`, `<§>`},
	{`case {} in {}) printf same;; esac`, `same`},
	{"cat <<EOF\n{}\n'{}' \"{}\" $(printf %s. {})\nEOF\nprintf %s {}", "§\n'§' \"§\" §.\n§"},
	{"cat <<'EOF'\n{}\n$V \\{} `x` ${} \\\nEOF\nprintf %s \"$0\"{}", "§\n$V \\§ `x` $§ \\\n/bin/sh§"},
	{"cat <<-\\EOF; printf %s '{}'\n\t{}\n\tEOF", "§\n§"},
}

func TestANameIsTextWhereverItStands(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/bait", nil, 0o666))
	check := func(t require.TestingT, name string, placement [2]string) {
		script, err := defaultShell.fill(placement[0], name)
		require.NoError(t, err)
		cmd := exec.Command("/bin/sh", defaultShell.command(script)[1:]...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		assert.NoError(t, err, script)
		assert.Equal(t, strings.ReplaceAll(placement[1], "§", name), string(out), script)
		files, _ := os.ReadDir(dir)
		require.Len(t, files, 1, script)
	}
	odd := []string{
		"a", "2", "EOF", "a  b", "it's", `"`, `\`, "$(touch x)", "`touch x`", "; touch x", "*", "[a-z]*", "\n", "\nEOF\ntouch x\n",
		"{}", "##", "@(x)", "-n", "\xff\x81", "~", "$V", "é", "\t", "}", ")",
	}
	for _, placement := range placements {
		for _, name := range odd[:11] {
			check(t, name, placement)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom(odd), 1, 8).Draw(t, "name"), "")
		for _, placement := range rapid.SliceOfN(rapid.SampledFrom(placements), 4, 4).Draw(t, "placements") {
			check(t, name, placement)
		}
	})
}

func TestANameIsRefusedWhereItCannotBeText(t *testing.T) {
	for _, command := range []string{"echo $(({} + 1))", "cat <<'A B'\n{}\nA B", "echo '{}", "eval echo {}", `sh -c 'echo {}'`, `timeout 5 /bin/bash -ec "echo {}"`} {
		_, err := defaultShell.fill(command, "$(touch x)")
		assert.Error(t, err, command)
	}
	_, err := defaultShell.fill(`sh -c 'wc "$1"' sh {}; sh tool -x; grep -c {}`, "$(touch x)")
	require.NoError(t, err)
	script, err := defaultShell.fill("echo $(({} + 1))", "-3")
	require.NoError(t, err)
	assert.Contains(t, script, "$((-3 + 1))")
}
