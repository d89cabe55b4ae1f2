package flow

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInternalPackagesAreLibraryCodeButTestSupportIsNot(t *testing.T) {
	const module = "github.com/tarai/tarai/"
	for function, want := range map[string]bool{
		module + "internal/core.(*Task).run":       true,
		module + "internal/shared/delay.For":       true,
		module + "flow/internal/executor.With":     true,
		module + "plet.Let2[...]":                  true,
		module + "internal/testing/promises.TestX": false,
		module + "plet_test.TestX":                 false,
		module + "examples/sweep.main":             false,
		"example.com/internal/core.Run":            false,
	} {
		assert.Equal(t, want, isLibrary(function), function)
	}
}
