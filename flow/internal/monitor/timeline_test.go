package monitor

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/shared/resources"
)

var dataElement = regexp.MustCompile(`<script type="application/json" id="data">(.*?)</script>`)

// readPage returns the text of a timeline page, and its data if it has any.
func readPage(t *testing.T, path string) (text string, data pageData) {
	t.Helper()
	raw, err := os.ReadFile(path)
	require.NoError(t, err)
	if match := dataElement.FindSubmatch(raw); match != nil {
		require.NoError(t, json.Unmarshal(match[1], &data))
	}
	return string(raw), data
}

func TestThePageHasEveryAttemptAndTheTotals(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		m := start(t, Options{Timeline: "pages/run.html"})
		align := Job{Name: "align a", Kind: "align", Needs: resources.Amount{Cores: 2, Memory: 100, Named: map[string]int{"gpu": 1, "fpga": 2}}}
		first := m.Start(align, "alpha", 1)
		time.Sleep(time.Second)
		first.End(Result{Status: AttemptFailed, Failure: "exit status 1", CPU: time.Second / 2, PeakMemory: 150, Log: "logs/a #1?%.log"})
		second := m.Start(align, "beta", 2)
		m.Start(Job{Name: "sort"}, "alpha", 1)
		m.Start(Job{Name: "refused"}, "gamma", 2).End(Result{Status: AttemptNotStarted})
		time.Sleep(2500 * time.Millisecond)
		second.Release()
		assert.Equal(t, []string{"sort"}, m.snapshot().oldest)
		time.Sleep(500 * time.Millisecond)
		second.End(Result{Took: 2 * time.Second, PeakMemory: 90, PickedUp: true})
		require.NoError(t, m.Close(errors.New("the run's error")))
	})
	text, data := readPage(t, "pages/run.html")
	assert.Contains(t, text, "the run&#39;s error")
	assert.NotContains(t, text, "had not ended")
	const named = "fpga=2 gpu=1"
	assert.Equal(t, []pageAttempt{
		{
			Name: "align a", Number: 1, Status: "failed", Failure: "exit status 1", Log: "./../logs/a%20%231%3F%25.log",
			End: 1e6, Took: 1e6, CPU: 5e5, Peak: 150, Cores: 2, Memory: 100, Named: named,
		},
		{Name: "align a", Site: 1, Number: 2, Status: "succeeded", PickedUp: true, Start: 1e6, End: 3.5e6, Took: 2e6, Peak: 90, Cores: 2, Memory: 100, Named: named},
		{Name: "sort", Kind: 1, Number: 1, Status: "interrupted", Start: 1e6, End: 4e6, Took: 3e6, Cores: 1},
	}, data.Attempts)
	assert.Equal(t, []*pageTotal{
		{Name: "align", Attempts: 2, Failed: 1, Took: 3e6, CPU: 5e5, Reserved: 2e6, Longest: 2e6, Peak: 150, Cores: 2, Memory: 100},
		{Name: "sort", Attempts: 1, Took: 3e6, Longest: 3e6, Cores: 1},
	}, data.Kinds)
	require.Len(t, data.Sites, 2)
	assert.EqualValues(t, []int64{4e6, 2e6, 6e6}, []int64{data.Sites[0].Took, data.Sites[1].Took, data.Total.Took})
}

func TestThePageIsKeptCurrentDuringARun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.html")
	synctest.Test(t, func(t *testing.T) {
		m := start(t, Options{Timeline: path})
		assert.NoFileExists(t, path)
		m.Start(Job{Name: "long"}, "here", 1)
		time.Sleep(2*timelineInterval + time.Second)
		text, data := readPage(t, path)
		assert.Contains(t, text, "had not ended")
		require.Len(t, data.Attempts, 1)
		assert.Equal(t, "running", data.Attempts[0].Status)
		assert.Equal(t, (2 * timelineInterval).Microseconds(), data.Attempts[0].End)
		require.NoError(t, m.Close(nil))
	})
}

const markup = `</script></title></pre><!--<img src=x onerror="document.title='run'">` + "\u2028"

func TestUsersTextStaysTextInThePage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.html")
	m := start(t, Options{Title: markup, Timeline: path})
	m.SetDetail(markup)
	m.Start(Job{Name: markup + "\xff"}, markup, 1).End(Result{Failure: markup, Log: filepath.Join(filepath.Dir(path), "javascript:x")})
	require.NoError(t, m.Close(errors.New(markup)))
	text, data := readPage(t, path)
	assert.NotContains(t, text, "<img")
	assert.NotContains(t, text, "<!--")
	assert.Equal(t, 2, strings.Count(text, "</script>"))
	require.Len(t, data.Attempts, 1)
	assert.Equal(t, markup+"\ufffd", data.Attempts[0].Name)
	assert.True(t, strings.HasPrefix(data.Attempts[0].Log, "./"))
}

func TestAPageReplacesOnlyAnEarlierPage(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("run.html", nil, 0o666))
	for _, title := range []string{"first", "second"} {
		require.NoError(t, start(t, Options{Title: title, Timeline: "run.html"}).Close(nil))
		text, _ := readPage(t, "run.html")
		assert.Contains(t, text, "Timeline of "+title)
		assert.Contains(t, text, "No command ran.")
	}

	require.NoError(t, os.WriteFile("reads.fq", []byte("@read"), 0o666))
	for path, want := range map[string]string{"reads.fq": "not a timeline", ".": "not a timeline", "reads.fq/run.html": "reads.fq/run.html"} {
		_, err := New(Options{Timeline: path})
		assert.ErrorContains(t, err, want)
	}
	files, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{"reads.fq", "run.html"}, files)
}

func TestCloseReportsAPageThatCannotBeWritten(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "pages")
	m := start(t, Options{Timeline: filepath.Join(folder, "run.html")})
	require.NoError(t, os.Remove(folder))
	assert.ErrorContains(t, m.Close(nil), "write the timeline")
}

func TestThePageDoesNotReplaceAFileThatTheRunMade(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	m := start(t, Options{Timeline: path})
	require.NoError(t, os.WriteFile(path, []byte("a result"), 0o666))
	assert.ErrorContains(t, m.Close(nil), "not a timeline")
	text, _ := readPage(t, path)
	assert.Equal(t, "a result", text)
}
