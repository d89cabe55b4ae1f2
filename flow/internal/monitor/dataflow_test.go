package monitor

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func named(name string) File { return File{ID: name, Name: name} }

// pipeline returns jobs that index a reference, align each sample, and merge the alignments.
func pipeline(samples int) []DataflowJob {
	index := File{ID: 0, Name: "index", Intermediate: true}
	jobs := []DataflowJob{
		{Name: "index", Command: "bwa index", Reads: []File{named("ref.fa")}, Writes: []File{index}},
		{Name: "merge", Writes: []File{named("all.bam")}},
	}
	for i := 1; i <= samples; i++ {
		bam := File{ID: i, Name: "bam", Intermediate: true}
		jobs[1].Reads = append(jobs[1].Reads, bam)
		jobs = append(jobs, DataflowJob{Name: fmt.Sprint("align s", i), Kind: "align", Reads: []File{index, named(fmt.Sprintf("s%d.fq", i))}, Writes: []File{bam}})
	}
	return jobs
}

func graphOf(jobs []DataflowJob) *Graph {
	var d Dataflow
	for _, job := range jobs {
		d.Add(job)
	}
	return d.Graph("flow")
}

// arrows describes the edges by the labels of their nodes.
func arrows(g *Graph) (list []string) {
	labels := map[string]string{}
	for _, n := range g.Nodes {
		labels[n.ID] = n.Label
	}
	for _, e := range g.Edges {
		list = append(list, strings.ReplaceAll(fmt.Sprintf("%s -%s-> %s", labels[e.From], e.Label, labels[e.To]), "\n", " "))
	}
	return list
}

func TestASmallGraphHasANodeForEachJob(t *testing.T) {
	assert.ElementsMatch(t, []string{
		"ref.fa --> index", "index -index-> align s1", "index -index-> align s2", "s1.fq --> align s1", "s2.fq --> align s2",
		"align s1 -bam-> merge", "align s2 -bam-> merge", "merge --> all.bam",
	}, arrows(graphOf(pipeline(2))))
}

func TestALargeGraphHasANodeForEachKind(t *testing.T) {
	g := graphOf(pipeline(10_000))
	assert.Len(t, g.Nodes, 6)
	assert.ElementsMatch(t, []string{
		"ref.fa --> index", "index -index-> align × 10,000", "s1.fq s10.fq and 9,998 more --> align × 10,000",
		"align × 10,000 -bam-> merge", "merge --> all.bam",
	}, arrows(g))
}

func TestTheGraphDoesNotDependOnTheOrderOfJobs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for samples := range maxSeparateJobs + 5 {
		jobs := pipeline(samples)
		want := graphOf(jobs)
		random.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
		require.Equal(t, want, graphOf(jobs))
	}
}

func TestUsersTextStaysTextInAGraph(t *testing.T) {
	var dot strings.Builder
	require.NoError(t, graphOf([]DataflowJob{{Name: `a"];\N&lt;` + "\x00\xff", Command: "x\n\\N", Writes: []File{named(strings.Repeat("f", 100))}}}).Write(&dot))
	file := `"` + strings.Repeat("f", labelWidth-1) + `…"`
	assert.Equal(t, `digraph flow {
	node [shape=box];
	"job1" [label="a\"];\\N&amp;lt;\\x00\\xff", tooltip="x\n\\\\N"];
	"files1" [label=`+file+`, tooltip=`+file+`, shape=note];
	"job1" -> "files1" [label=""];
}
`, dot.String())
}

func TestALongTooltipIsShortened(t *testing.T) {
	var dot strings.Builder
	g := Graph{Name: "recipe", Nodes: []Node{{ID: "a", Tooltip: strings.Repeat("é", 20_000)}}}
	require.NoError(t, g.Write(&dot))
	assert.Contains(t, dot.String(), `tooltip="`+strings.Repeat("é", tooltipLength-1)+`…"`)
}
