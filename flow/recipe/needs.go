package recipe

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tailscale/hujson"

	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/resources"
)

// needsKeys are the keys under which a stage says what it needs. They are no part of its sum, so changing them
// runs nothing again.
var needsKeys = []string{"cores", "memory", "resources", "time"}

// readNeeds reads the fields in needsKeys.
func (p *parser) readNeeds(s *stage, fields map[string]*hujson.Value) {
	what := func(key string) string { return fmt.Sprintf("the %q of the stage %q", key, s.name) }
	if v := fields["cores"]; v != nil {
		s.needs.Cores = p.wholeNumber(v, what("cores"), 1)
	}
	s.needs.Memory = quantity(p, fields["memory"], what("memory"), resources.ParseMemory)
	s.timeLimit = quantity(p, fields["time"], what("time"), resources.ParseTimeLimit)
	for _, m := range p.members(fields["resources"], what("resources")) {
		if err := resources.CheckName(m.name); err != nil {
			p.errorf(m.line, "%s: %.300v", what("resources"), err)
			continue
		}
		n := p.wholeNumber(m.value, what(m.name), 0)
		s.needs = s.needs.Plus(resources.Amount{Named: map[string]int{m.name: n}})
	}
}

// scalarText returns the text of a string or a number. Programs that write JSON differ on which of the two a
// setting is, and the text means the same in either.
func scalarText(v *hujson.Value) (text string, ok bool) {
	literal, ok := v.Value.(hujson.Literal)
	if !ok {
		return "", false
	}
	return literal.String(), literal.Kind() == '"' || literal.Kind() == '0'
}

func (p *parser) wholeNumber(v *hujson.Value, what string, least int) int {
	const most = 1_000_000
	text, _ := scalarText(v)
	n, err := strconv.ParseFloat(text, 64) // some programs write 2 as 2.0
	if err != nil || n != float64(int(n)) || int(n) < least || n > most {
		p.errorf(p.lineOf(v), "%s must be a whole number from %d to %d", what, least, most)
		return 0
	}
	return int(n)
}

// quantity reads a number with its unit, or returns zero if v is nil.
func quantity[T any](p *parser, v *hujson.Value, what string, parse func(string) (T, error)) (value T) {
	if v == nil {
		return value
	}
	text, ok := scalarText(v)
	if !ok {
		p.errorf(p.lineOf(v), "%s must be a string", what)
		return value
	}
	value, err := parse(text)
	if err != nil {
		p.errorf(p.lineOf(v), "%s: %.300v", what, err)
	}
	return value
}

// An unfitStage is a stage that needs more than this machine offers.
type unfitStage struct {
	*stage
	reason   string
	reported bool
}

func (b *batch) findUnfit() {
	c := b.opts.config()
	for _, s := range b.stages {
		if reason := c.WhyUnfit(s.needs); reason != "" {
			b.unfit = append(b.unfit, unfitStage{stage: s, reason: reason})
		}
	}
}

// reportUnfit calls printf for each stage that a name has yet to get through, and that this machine cannot run.
// The user would otherwise learn of it only when the stages before it had run, or never if another branch takes
// its place. A stage is reported once in a batch.
func (r *review) reportUnfit(printf func(format string, args ...any)) {
	b := r.commands.batch
	b.reporting.Lock()
	defer b.reporting.Unlock()
	for i, u := range b.unfit {
		if !u.reported && !r.hasPassed(u.stage) {
			printf("the stage %s cannot run here, because %s", naming.Quote(u.name), u.reason)
			b.unfit[i].reported = true
		}
	}
}

// isBlockedByUnfit reports whether the name needs a stage that this machine cannot run, and that no other branch
// can replace.
func (r *review) isBlockedByUnfit() bool {
	return slices.ContainsFunc(r.commands.unfit, func(u unfitStage) bool {
		return (!u.mayFail || u.role == roleCount) && !r.hasPassed(u.stage)
	})
}

// hasPassed reports whether the stage, or its first chunk, has a valid record of success.
func (r *review) hasPassed(s *stage) bool {
	m, known := r.records[step{s, 0}.key()]
	return known && !m.Failed
}
