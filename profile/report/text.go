package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// summarySites is how many sites a table lists in a terminal.
const summarySites = 15

// WriteText writes the summary as plain text. Its tables list the 15 heaviest call sites.
func (r *Report) WriteText(w io.Writer) error {
	c := r.content(summarySites)
	var text bytes.Buffer
	text.WriteString(c.Title + "\n\n")
	var figures []string
	for _, f := range c.Figures {
		figures = append(figures, f.Name+"\t"+f.Value+"\t"+f.Meaning)
	}
	align(&text, figures, 0)
	text.WriteString("\n")
	for _, note := range append(c.Notes, c.Assumption) {
		text.WriteString(note + "\n")
	}
	for _, t := range slices.Concat(c.Scaling, c.Holders, []table{c.Path, c.Sites}) {
		t.writeText(&text)
	}
	_, err := text.WriteTo(w)
	return err
}

func (t table) writeText(text *bytes.Buffer) {
	text.WriteString("\n" + t.Title + "\n")
	if len(t.Rows) == 0 {
		text.WriteString("  none\n")
		return
	}
	heading := row{Cells: t.Columns, Site: "site"}
	var lines []string
	for _, r := range slices.Concat([]row{heading}, t.Rows) {
		line := strings.Join(r.Cells, "\t") + "\t"
		if t.BySite { // last, where a long name pushes nothing aside
			line += "  " + r.Site
		}
		lines = append(lines, line)
	}
	align(text, lines, tabwriter.AlignRight)
	if t.Omitted != "" {
		text.WriteString("  " + t.Omitted + "\n")
	}
}

func align(text *bytes.Buffer, lines []string, flags uint) {
	columns := tabwriter.NewWriter(text, 0, 0, 2, ' ', flags)
	_, _ = fmt.Fprintln(columns, strings.Join(lines, "\n")) // a buffer does not fail
	_ = columns.Flush()
}
