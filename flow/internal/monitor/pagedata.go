package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// pageData is what timeline.js shows. Times are in microseconds, and memory is in bytes. A field that is left out
// is zero or unknown.
type pageData struct {
	Elapsed  int64         `json:"elapsed"`
	Attempts []pageAttempt `json:"attempts"` // in order of start
	Kinds    []*pageTotal  `json:"kinds"`    // in order of first start
	Sites    []*pageTotal  `json:"sites"`    // likewise
	Total    pageTotal     `json:"total"`
}

type pageAttempt struct {
	Name     string `json:"name"`
	Kind     int    `json:"kind"` // an index in Kinds
	Site     int    `json:"site"` // an index in Sites
	Number   int    `json:"number"`
	Status   string `json:"status"`
	Failure  string `json:"failure,omitempty"`
	PickedUp bool   `json:"pickedUp,omitempty"`
	Log      string `json:"log,omitempty"` // a URL

	Start int64 `json:"start"`
	End   int64 `json:"end"`
	Took  int64 `json:"took"`
	CPU   int64 `json:"cpu,omitempty"`
	Peak  int64 `json:"peak,omitempty"`

	// These are what the job asked for.
	Cores  int    `json:"cores"`
	Memory int64  `json:"memory,omitempty"`
	Named  string `json:"named,omitempty"`
}

// A pageTotal sums some attempts.
type pageTotal struct {
	Name     string `json:"name"`
	Attempts int    `json:"attempts"`
	Failed   int    `json:"failed"`
	Lost     int    `json:"lost"`
	Took     int64  `json:"took"`
	CPU      int64  `json:"cpu,omitempty"`
	// Reserved is the time multiplied by the cores, for the attempts whose processor time is known.
	Reserved int64 `json:"reserved"`

	// These are the greatest of any one attempt.
	Longest int64 `json:"longest"`
	Peak    int64 `json:"peak,omitempty"`
	Cores   int   `json:"cores"`
	Memory  int64 `json:"memory,omitempty"`
}

var statusNames = [statusCount]string{"succeeded", "failed", "lost", "interrupted"}

// newPageData describes attempts for a page in the given folder. Those that have no result are running, or were
// interrupted if the run has ended.
func newPageData(attempts []Attempt, elapsed time.Duration, runEnded bool, folder string) *pageData {
	d := &pageData{Elapsed: elapsed.Microseconds(), Attempts: make([]pageAttempt, len(attempts)), Kinds: []*pageTotal{}, Sites: []*pageTotal{}}
	kinds, sites := map[string]int{}, map[string]int{}
	for i, a := range attempts {
		r, needs, status := a.result, a.job.Needs, statusNames[a.result.Status]
		if a.element != nil {
			a.end = elapsed
		}
		if !a.ended && runEnded {
			status = statusNames[AttemptInterrupted]
		} else if !a.ended {
			status = "running"
		}
		d.Attempts[i] = pageAttempt{
			Name: a.job.Name, Kind: indexOf(a.job.Kind, kinds, &d.Kinds), Site: indexOf(a.site, sites, &d.Sites), Number: a.number,
			Status: status, Failure: r.Failure, PickedUp: r.PickedUp, Log: linkTo(r.Log, folder),
			Start: a.start.Microseconds(), End: a.end.Microseconds(), Took: cmp.Or(r.Took, a.end-a.start).Microseconds(),
			CPU: r.CPU.Microseconds(), Peak: r.PeakMemory, Cores: needs.Cores, Memory: needs.Memory, Named: listNamed(needs.Named),
		}
		p := &d.Attempts[i]
		for _, total := range []*pageTotal{d.Kinds[p.Kind], d.Sites[p.Site], &d.Total} {
			total.add(p)
		}
	}
	return d
}

// indexOf returns the index in totals of the one with the given name, which it appends if necessary.
func indexOf(name string, indexes map[string]int, totals *[]*pageTotal) int {
	i, ok := indexes[name]
	if !ok {
		i, indexes[name] = len(*totals), len(*totals)
		*totals = append(*totals, &pageTotal{Name: name})
	}
	return i
}

func (t *pageTotal) add(a *pageAttempt) {
	t.Attempts++
	switch a.Status {
	case statusNames[AttemptFailed]:
		t.Failed++
	case statusNames[AttemptLost]:
		t.Lost++
	}
	if t.Took += a.Took; a.CPU > 0 {
		t.CPU, t.Reserved = t.CPU+a.CPU, t.Reserved+a.Took*int64(a.Cores)
	}
	t.Longest, t.Peak, t.Cores, t.Memory = max(t.Longest, a.Took), max(t.Peak, a.Peak), max(t.Cores, a.Cores), max(t.Memory, a.Memory)
}

func listNamed(named map[string]int) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(named)) {
		list = append(list, fmt.Sprintf("%s=%d", name, named[name]))
	}
	return strings.Join(list, " ")
}

// linkTo returns the URL of a file for a page in folder, or "" if path is empty. The URL is relative, so that it
// still works when the project is moved, or is seen through a mount or a web server.
func linkTo(path, folder string) string {
	if path == "" {
		return ""
	}
	path, _ = filepath.Abs(path) // fails only if the current folder is gone
	relative, err := filepath.Rel(folder, path)
	if err != nil { // the file is on another of Windows's drives
		return (&url.URL{Scheme: "file", Path: "/" + filepath.ToSlash(path)}).String()
	}
	return (&url.URL{Path: "./" + filepath.ToSlash(relative)}).String()
}
