package flow

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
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
	flow string // see flowAt

	mu        sync.Mutex
	run       string   // the prefix of this run's keys; "" until it has a part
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

// prefix begins the keys of the lists that this run supersedes. It covers the program's arguments, because a run
// for one sample or one workflow must not discard what an interrupted run has made for another.
func (u *usage) prefix(j *journal.Journal) string {
	arguments := j.Root().StoredTexts(os.Args[min(1, len(os.Args)):])
	return runKey + executor.Key(append([]string{u.flow}, arguments...)...) + "/"
}

// note adds an execution to the list. If changes is going to be written anyway, or a part is full, note adds that
// part to changes.
func (u *usage) note(j *journal.Journal, key string, changes map[string]any) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.unwritten = append(u.unwritten, key); len(changes) > 0 || len(u.unwritten) >= longestPart {
		u.addPart(j, changes)
	}
}

// addPart adds the unwritten keys to changes. The caller must hold mu, unless every task has ended.
func (u *usage) addPart(j *journal.Journal, changes map[string]any) {
	if len(u.unwritten) == 0 {
		return
	}
	if u.run == "" {
		u.run = u.prefix(j) + rand.Text()[:12] + "/"
	}
	changes[u.run+strconv.Itoa(u.parts)] = u.unwritten
	u.parts, u.unwritten = u.parts+1, nil
}

// end stores the rest of the list. It is called when every task has ended, just before the journal is closed.
func (u *usage) end(j *journal.Journal, succeeded bool) error {
	changes, prefix := map[string]any{}, u.prefix(j)
	if succeeded && u.repeatsLastRun(j, prefix) {
		u.unwritten = nil
		return nil
	}
	if u.addPart(j, changes); succeeded && u.run != "" {
		parts, err := journal.Keys(j, prefix)
		if err != nil {
			return err
		}
		for _, part := range parts {
			if !strings.HasPrefix(prefix+part, u.run) {
				changes[prefix+part] = nil
			}
		}
		changes[u.run+finishedPart] = []string{}
	}
	return j.PutLater(changes)
}

// repeatsLastRun reports whether this run has written nothing, and the only list under prefix is that of a run
// which succeeded with the same executions. So a run with nothing to do does not write to the disk.
func (u *usage) repeatsLastRun(j *journal.Journal, prefix string) bool {
	if u.parts > 0 {
		return false
	}
	runs, err := readPastRuns(j, prefix)
	for _, run := range runs {
		slices.Sort(run.used)
		slices.Sort(u.unwritten)
		return err == nil && len(runs) == 1 && run.finished && slices.Equal(run.used, u.unwritten)
	}
	return false
}

// A pastRun is the list of a run that has ended.
type pastRun struct {
	parts    []string // their keys in the journal
	used     []string
	finished bool
}

// readPastRuns returns the lists whose keys begin with prefix. A flow has those of its last run that succeeded, and
// of the runs since then.
func readPastRuns(j *journal.Journal, prefix string) (map[string]pastRun, error) {
	parts, err := journal.Scan[[]string](j, prefix)
	runs := map[string]pastRun{}
	for key, used := range parts {
		i := strings.LastIndexByte(key, '/') + 1
		run := runs[key[:i]]
		runs[key[:i]] = pastRun{append(run.parts, prefix+key), append(run.used, used...), run.finished || key[i:] == finishedPart}
	}
	return runs, err
}
