package recipe

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/flow/internal/executor"
)

func TestEveryOutputIsSyncedButOneWhoseLossWouldShow(t *testing.T) {
	assert.False(t, record{Fate: made, Created: true, Stamp: executor.Stamp{Size: 64 << 10}}.needsSync(writes))
	assert.False(t, record{Fate: input}.needsSync(reads))
	assert.False(t, record{Fate: logged}.needsSync(logs))

	assert.True(t, record{Fate: made, Created: true, Stamp: executor.Stamp{Size: 1 << 20}}.needsSync(writes))
	assert.True(t, record{Fate: made, Created: true, Path: rawPath(t.TempDir())}.needsSync(writes))
	assert.True(t, record{Fate: made}.needsSync(writes))
	assert.True(t, record{Fate: altered}.needsSync(writes))
	assert.True(t, record{Fate: logged}.needsSync(appends))
}
