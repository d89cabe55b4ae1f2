package executor

import (
	"fmt"

	"github.com/tarai/tarai/internal/shared/resources"
)

// WhyUnfit tells ahead of a job's turn why it could not run on this machine, or returns "" if it could. On a
// cluster it always returns "", because the workers may change before then.
func (c Config) WhyUnfit(needs resources.Amount) string {
	if c.Pool != nil || needs.Fits(resources.Amount{Cores: 1}) {
		return ""
	}
	capacity := c.localCapacity()
	if needs.Fits(capacity) {
		return ""
	}
	return fmt.Sprintf("it needs %v, and this machine offers %v", needs, capacity)
}
