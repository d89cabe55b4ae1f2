package monitor

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/shared/resources"
)

var browser = flag.String("browser", "", "open timeline pages in this Chromium `program`")

// simulateRun writes the page of a run on some workers of four cores each, in which some attempts fail or are lost.
func simulateRun(t *testing.T, path string, workers, attemptsPerWorker int) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, Options{Title: markup, Unit: "app", Timeline: filepath.Join(t.TempDir(), "unused.html")})
		close(m.closing) // the bubble's clock would have the page rewritten thousands of times
		m.background.Wait()
		m.opts.Timeline = path
		var lanes sync.WaitGroup
		for lane := range 2 * workers {
			lanes.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(lane)))
				for i := range attemptsPerWorker / 2 {
					kind := []string{"align", "sort", "call", markup}[random.IntN(4)]
					needs := resources.Amount{Cores: 1 + lane%2*2, Memory: 4 << 30}
					a := m.Start(Job{Name: fmt.Sprintf("%s s%d", kind, lane*attemptsPerWorker+i), Kind: kind, Needs: needs}, fmt.Sprint("node", lane/2), 1)
					r := Result{Took: time.Duration(random.ExpFloat64() * float64(time.Minute)), PeakMemory: random.Int64N(5 << 30), Log: "a.log"}
					if r.CPU = r.Took * time.Duration(needs.Cores) * 3 / 4; random.IntN(attemptsPerWorker) == 0 {
						r.Status, r.Failure = AttemptFailed+Status(random.IntN(2)), markup
					}
					time.Sleep(r.Took)
					a.End(r)
				}
			})
		}
		lanes.Wait()
		require.NoError(t, m.writeTimeline(true, nil))
	})
}

func TestThePageWorksInABrowser(t *testing.T) {
	if *browser == "" {
		t.Skip("give -browser chromium")
	}
	for _, c := range []struct {
		workers, each int
		want          string
	}{{3, 10, `<dd class="value">30</dd>`}, {50, 2000, "100 of 100,000 rows."}} {
		path := filepath.Join(t.ArtifactDir(), fmt.Sprint(c.workers*c.each, ".html"))
		simulateRun(t, path, c.workers, c.each)
		cmd := exec.CommandContext(t.Context(), *browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
			"--disable-component-update", "--disable-sync", "--user-data-dir="+t.TempDir(), "--dump-dom", "file://"+path)
		if os.Geteuid() == 0 {
			cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium does not start as root otherwise
		}
		out, err := cmd.Output()
		require.NoError(t, err)
		shown, _, _ := strings.Cut(string(out), "<script")
		assert.Contains(t, shown, c.want)
		assert.Regexp(t, `<canvas [^>]*width="[1-9]`, shown, "drawing the chart is the last thing that the script does")
		assert.NotContains(t, shown, "<img")
	}
}
