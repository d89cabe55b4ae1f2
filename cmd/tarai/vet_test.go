package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inModule makes a user's module, and moves to it. The module's copy of Tarai has only signatures, so go vet
// has little to compile.
func inModule(t *testing.T, files map[string]string) {
	t.Helper()
	const library = "github.com/tarai/tarai"
	t.Chdir(t.TempDir())
	t.Setenv(beTarai, "1")
	t.Setenv("GOWORK", "off")
	t.Setenv("GOARCH", "") // the host's packages are likely to be compiled already
	files["go.mod"] = "module user\ngo 1.26\nrequire " + library + " v0.0.0\nreplace " + library + " => ./tarai\n"
	files["tarai/go.mod"] = "module " + library + "\ngo 1.26\n"
	files["tarai/future/future.go"] = `package future
import "context"
type Future[T any] struct{}
func Novel[T any](context.Context, func(context.Context) (T, error)) *Future[T] { return nil }
`
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o666))
	}
}

func TestVet(t *testing.T) {
	const header = "package user\n\nimport (\n\t\"context\"\n\n\t\"github.com/tarai/tarai/future\"\n)\n\n"
	inModule(t, map[string]string{
		"base/base.go": "package base\nimport \"context\"\nvar Context = context.Background()\n",
		"user.go": strings.Replace(header, "\"context\"\n", "\"context\"\n\t\"user/base\"\n", 1) + `func start(ctx context.Context) any {
	return future.Novel(ctx, func(context.Context) (int, error) { return 0, base.Context.Err() })
}
`,
		"user_test.go": "//go:build extra\n\n" + header + "func drop(ctx context.Context) { future.Novel[int](ctx, nil) }\n",
	})
	const wrong = "user.go:11:74: operand of future.Novel uses the stored base.Context in place of its own context\n"
	const lost = "user_test.go:11:34: the future from future.Novel is neither read nor aborted: it is dropped\n"
	expect := func(wantCode int, wantStderr string, args ...string) (stdout string) {
		t.Helper()
		code, stdout, stderr := tarai(t, append([]string{"vet"}, args...)...)
		assert.Equal(t, wantCode, code, args)
		assert.Contains(t, stderr, wantStderr, args)
		assert.Equal(t, wantStderr == "", stderr == "", "%s: %s", args, stderr)
		return stdout
	}

	expect(exitFailure, wrong, "./...")
	expect(exitFailure, lost, "-C", ".", "-tags", "extra")
	self, err := os.Executable()
	require.NoError(t, err)
	out, err := exec.CommandContext(t.Context(), "go", "vet", "-vettool="+self, "./...").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), wrong)

	before := contents(t, "user.go")
	assert.Contains(t, expect(exitFailure, "", "./...", "-diff"), "func(ctx context.Context) (int, error) { return 0, ctx.Err() }")
	assert.Equal(t, before, contents(t, "user.go"))
	expect(exitFailure, lost, "--fix", "-tags=extra", "./...")
	assert.NotContains(t, contents(t, "user.go"), "base")
	expect(0, "", "./...")

	expect(exitFailure, "absent", "./absent")
	expect(exitUsage, "-absent", "-absent")
	expect(exitUsage, "maybe", "-fix=maybe")
	assert.Contains(t, expect(0, "", "-h"), "//tarai:ignore")
	t.Setenv("PATH", "")
	expect(exitFailure, "tarai: running go vet")
}

func TestVersion(t *testing.T) {
	code, stdout, _ := tarai(t, "--version")
	assert.Zero(t, code)
	assert.Regexp(t, `^tarai version \S+ go.* `+runtime.GOOS+"/"+runtime.GOARCH+"\n$", stdout)
	for want, module := range map[string]debug.Module{
		"v1.2.3":  {Version: "v1.2.3"},
		"v1.2.4":  {Version: "v1.2.3", Replace: &debug.Module{Version: "v1.2.4"}},
		"(devel)": {},
	} {
		assert.Equal(t, want, moduleVersion(&debug.BuildInfo{Main: module}))
	}
}
