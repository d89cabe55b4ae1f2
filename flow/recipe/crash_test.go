package recipe

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/flow/internal/executor"
)

func TestEveryOutputIsSyncedUnlessItsLossCanBeDetected(t *testing.T) {
	assert.False(t, needsSync(fileRecord{Fate: made, Created: true, Stamp: executor.Stamp{Size: 64 << 10}}, writes))
	assert.False(t, needsSync(fileRecord{Fate: input}, reads))
	assert.False(t, needsSync(fileRecord{Fate: logged}, logs))

	assert.True(t, needsSync(fileRecord{Fate: made, Created: true, Stamp: executor.Stamp{Size: 1 << 20}}, writes))
	assert.True(t, needsSync(fileRecord{Fate: made, Created: true, Path: rawPath(t.TempDir())}, writes))
	assert.True(t, needsSync(fileRecord{Fate: made}, writes))
	assert.True(t, needsSync(fileRecord{Fate: altered}, writes))
	assert.True(t, needsSync(fileRecord{Fate: logged}, appends))
}
