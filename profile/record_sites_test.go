package profile

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/profile/internal/library"
)

func TestOnlyTheUsersFunctionsCanBeCallSites(t *testing.T) {
	for _, c := range []struct {
		pkg, file string
		call      string
		isUsers   bool
	}{
		{"plet", "let.go", "plet.F", false},
		{"plet", "let_test.go", "", true},
		{"internal/core", "fork.go", "", false},
		{"internal/panics", "panics.go", "", false},
		{"internal/shared/remote", "remote.go", "", false},
		{"internal/testing/program", "run.go", "", true},
		{"examples/pfib", "main.go", "", true},
	} {
		call, isUsers := classify(library.Module+c.pkg+".F.func1", moduleDir+"/"+c.pkg+"/"+c.file)
		assert.Equal(t, c.call, call, c.pkg)
		assert.Equal(t, c.isUsers, isUsers, c.pkg)
	}
	_, isUsers := classify("example.com/tarai/internal/core.F", "/elsewhere/tarai/internal/core/f.go")
	assert.True(t, isUsers, "another module's internal package")
}
