package recipe

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/internal/shared/naming"
)

const (
	// maxListed limits the failures that are printed for one name, and the messages about names that ran again.
	maxListed = 10
	// maxQuoted limits the names in one message.
	maxQuoted = 5
)

// A progress tells a Monitor of the outcomes of names, and prints the messages that they call for. Its methods
// must not be called concurrently.
type progress struct {
	*monitor.Monitor
	redone       int      // how many names had stages that ran again
	skipped      int      // how many names had nothing to run
	firstSkipped []string // the first few of those
	stages       Outcome  // the sums of Ran, Resumed and Failed
}

// newProgress starts a Monitor for a run of the given number of distinct names. The caller must call close.
func newProgress(opts monitor.Options, names int) (*progress, error) {
	opts.Unit = "run"
	m, err := monitor.New(opts)
	m.Expect(names)
	return &progress{Monitor: m}, err
}

// add counts one name's outcome, and prints its failures.
func (p *progress) add(o Outcome) {
	p.stages.Ran, p.stages.Resumed, p.stages.Failed = p.stages.Ran+o.Ran, p.stages.Resumed+o.Resumed, p.stages.Failed+o.Failed
	if o.Redone != "" {
		if p.redone++; p.redone <= maxListed {
			p.Printf("ran stages of %s again, because %s", naming.Quote(o.Name), o.Redone)
		}
	}
	switch {
	case o.Skipped:
		if p.skipped++; p.skipped <= maxQuoted {
			p.firstSkipped = append(p.firstSkipped, o.Name)
		}
		p.Count(monitor.Skipped)
	case len(o.Blocked) == 0:
		p.Count(monitor.Finished)
	default:
		var failures strings.Builder
		for _, failure := range o.Failures[:min(len(o.Failures), maxListed)] {
			failures.WriteString("\n  " + strings.ReplaceAll(failure, "\n", "\n  "))
		}
		if more := len(o.Failures) - maxListed; more > 0 {
			fmt.Fprintf(&failures, "\n  and %d more failures", more)
		}
		p.Printf("%s did not get through %s:%s", naming.Quote(o.Name), quoteFirstFew(o.Blocked, len(o.Blocked)), &failures)
		p.Count(monitor.Failed)
	}
}

// quoteFirstFew quotes the first few of total names, and says how many more there are.
func quoteFirstFew(first []string, total int) string {
	if total > maxQuoted {
		return fmt.Sprintf("%s and %d more", naming.Quote(first[:maxQuoted]...), total-maxQuoted)
	}
	return naming.Quote(first...)
}

// close prints the last messages, and closes the Monitor of a run that ended with runErr.
func (p *progress) close(runErr error) error {
	if p.redone > maxListed {
		p.Printf("ran stages of %s again", english.Plural(p.redone-maxListed, "more name", ""))
	}
	if p.skipped > 0 {
		p.Printf("skipped %s, finished earlier; --fresh runs a name again", quoteFirstFew(p.firstSkipped, p.skipped))
	}
	p.SetDetail(fmt.Sprintf("stages: %d succeeded, %d failed, %d done earlier", p.stages.Ran, p.stages.Failed, p.stages.Resumed))
	return p.Close(runErr)
}
