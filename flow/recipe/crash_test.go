package recipe

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/flow/internal/executor"
)

func TestEveryOutputIsSyncedUnlessItsLossCanBeDetected(t *testing.T) {
	assert.False(t, fileRecord{Fate: made, Created: true, Stamp: executor.Stamp{Size: 64 << 10}}.needsSync(writes))
	assert.False(t, fileRecord{Fate: input}.needsSync(reads))
	assert.False(t, fileRecord{Fate: logged}.needsSync(logs))

	assert.True(t, fileRecord{Fate: made, Created: true, Stamp: executor.Stamp{Size: 1 << 20}}.needsSync(writes))
	assert.True(t, fileRecord{Fate: made, Created: true, Path: rawPath(t.TempDir())}.needsSync(writes))
	assert.True(t, fileRecord{Fate: made}.needsSync(writes))
	assert.True(t, fileRecord{Fate: altered}.needsSync(writes))
	assert.True(t, fileRecord{Fate: logged}.needsSync(appends))
}
