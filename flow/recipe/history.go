package recipe

import (
	"context"
	"slices"
	"strings"

	"github.com/tarai/tarai/internal/journal"
	"github.com/tarai/tarai/internal/site"
	"github.com/tarai/tarai/sched"
)

// A mark is the journal's record of a stage in one name's run, or of the run's end.
type mark struct {
	Sum    string `json:"sum"` // the stage's, or the recipe's
	Failed bool   `json:"failed,omitempty"`
	Chunks int    `json:"chunks,omitempty"` // what the count printed
}

// A history is the marks of one name's run, by label. Tokens are not files, so there is nothing
// on disk to check: a success stands until its stage, or one that it follows, is changed.
type history struct {
	journal *journal.Journal
	prefix  string
	marks   map[string]mark // from earlier runs
}

const finishedLabel = ""

// recall reads a name's marks, and deletes those that no longer hold.
func (b *batch) recall(ctx context.Context, name string) (h *history, err error) {
	h = &history{journal: b.journal, prefix: "recipe/" + site.Key(b.id, name) + "/"}
	if h.marks, err = journal.Scan[mark](b.journal, h.prefix); err != nil || len(h.marks) == 0 {
		return h, err
	}
	current := map[string]bool{b.sum: true}
	for _, s := range b.stages {
		current[s.sum] = true
	}
	stale := map[string]any{}
	for label, m := range h.marks {
		if b.opts.Fresh || !current[m.Sum] {
			stale[h.prefix+label] = nil
			delete(h.marks, label)
		}
	}
	if len(stale) > 0 {
		sched.Blocking(ctx, func() { err = b.journal.Put(stale) })
	}
	return h, err
}

// note returns when the mark is on disk.
func (h *history) note(ctx context.Context, label string, m mark) (err error) {
	sched.Blocking(ctx, func() { err = h.journal.Put(map[string]any{h.prefix + label: m}) })
	return err
}

// keyOf returns the label under which a stage's marks are kept. It is never empty, and no chunk's is another stage's.
func keyOf(s *stage, n int) string { return site.Key(s.name) + strings.TrimPrefix(s.label(n), s.name) }

func (h *history) succeeded(s *stage, n int) bool {
	m, ok := h.marks[keyOf(s, n)]
	return ok && !m.Failed
}

// needed returns the stages that a final one still waits for.
//
// A failure is also how a recipe says "if", and a test that is made again after later stages
// have deleted its files may come out otherwise. So only these are tried again.
func (h *history) needed(stages []*stage) map[*stage]bool {
	needed := map[*stage]bool{}
	given := func(s *stage) bool { return s.role != chunk && h.succeeded(s, 0) }
	for _, s := range slices.Backward(stages) {
		if needed[s] = !given(s) && (needed[s] || s.final()); needed[s] {
			for _, givers := range s.givers {
				if !slices.ContainsFunc(givers, given) {
					for _, giver := range givers {
						needed[giver] = true
					}
				}
			}
		}
	}
	return needed
}
