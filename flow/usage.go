package flow

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
)

// Named outputs do not lead to every record that the next run will want. Go code may read an intermediate, and an
// interrupted run has made intermediates for outputs that do not exist yet. So that [Clean] can keep those, a run
// lists in the journal the executions that it has used, whether it ran them or skipped them.
//
// The list is written in parts. A part goes with each success, in the same write, so it costs no sync and a
// killed run has listed all that it made. A run that succeeds deletes the lists of the flow's earlier runs. Any
// other run leaves them, since it may not have got as far as they did.

const (
	// finishedPart names an empty part, which shows that the run succeeded.
	finishedPart = "finished"
	// longestPart bounds the memory that a run of skipped apps takes.
	longestPart = 4096
)

// A usage is the list of the executions that this run has used.
type usage struct {
	flow string // the same in every run of this flow; see flowAt

	mu        sync.Mutex
	run       string   // identifies this run; "" until it has a part
	parts     int      // how many parts it has
	unwritten []string // the keys for the next part
}

// flowAt identifies a flow by its program and by the function that calls Run, so that the flows which share a
// journal each have a last run. It leaves out the line, which any edit may change.
func flowAt(where callSite) string {
	program, frame := "", where.frame()
	if info, ok := debug.ReadBuildInfo(); ok {
		program = info.Path
	}
	return executor.Key(program, filepath.Base(frame.File), frame.Function)
}

// note adds an execution to the list. If changes is going to be written anyway, or a part is full, note adds that
// part to changes.
func (u *usage) note(key string, changes map[string]any) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.unwritten = append(u.unwritten, key); len(changes) > 0 || len(u.unwritten) >= longestPart {
		u.addPart(changes)
	}
}

// addPart adds the unwritten keys to changes. The caller must hold mu, unless every task has ended.
func (u *usage) addPart(changes map[string]any) {
	if len(u.unwritten) == 0 {
		return
	}
	if u.run == "" {
		u.run = rand.Text()[:12]
	}
	changes[fmt.Sprintf("%s%s/%s/%d", runKey, u.flow, u.run, u.parts)] = u.unwritten
	u.parts, u.unwritten = u.parts+1, nil
}

// end writes the rest of the list. It is called when every task has ended.
func (u *usage) end(j *journal.Journal, succeeded bool) error {
	changes, prefix := map[string]any{}, runKey+u.flow+"/"
	if u.addPart(changes); succeeded && u.run != "" {
		parts, err := journal.Keys(j, prefix)
		if err != nil {
			return err
		}
		for _, part := range parts {
			if !strings.HasPrefix(part, u.run+"/") {
				changes[prefix+part] = nil
			}
		}
		changes[prefix+u.run+"/"+finishedPart] = []string{}
	}
	if len(changes) == 0 {
		return nil
	}
	return j.Put(changes)
}

// A pastRun is the list of a run that has ended.
type pastRun struct {
	used     []string
	finished bool
}

// readPastRuns returns, for each flow, its last run that succeeded and the runs since then.
func readPastRuns(j *journal.Journal) (map[string]pastRun, error) {
	parts, err := journal.Scan[[]string](j, runKey)
	runs := map[string]pastRun{}
	for key, used := range parts {
		i := strings.LastIndexByte(key, '/') + 1
		run := runs[key[:i]]
		runs[key[:i]] = pastRun{append(run.used, used...), run.finished || key[i:] == finishedPart}
	}
	return runs, err
}
