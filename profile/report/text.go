package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

const (
	// These are how many sites and ranges of depths a table lists in a terminal.
	textSites, textDepths = 15, 16
	// textWidth is the column at which paragraphs are wrapped.
	textWidth = 100
)

// WriteText writes the report as plain text. Its tables list the 15 heaviest call sites.
func (r *Report) WriteText(w io.Writer) error {
	c := r.content(textSites, textDepths)
	var text bytes.Buffer
	text.WriteString(c.Title + "\n\n")
	var figures []string
	for _, f := range c.Figures {
		figures = append(figures, f.Name+"\t"+f.Value+"\t"+f.Meaning)
	}
	align(&text, figures, 0)
	writeParagraphs(&text, c.Warnings)
	tables := []table{c.Scaling, c.Sites, c.Path}
	if c.Depths != nil {
		tables = append(tables, *c.Depths)
	}
	if tables = append(tables, c.Policies...); c.TrivialSpace == "" {
		tables = slices.Concat(tables, c.Space, c.Holders)
	} else {
		c.Notes = append([]string{c.TrivialSpace}, c.Notes...)
	}
	for _, t := range tables {
		t.writeText(&text)
	}
	writeParagraphs(&text, c.Notes)
	_, err := text.WriteTo(w)
	return err
}

// writeParagraphs writes an empty line, and then each paragraph with its later lines indented.
func writeParagraphs(text *bytes.Buffer, paragraphs []string) {
	if len(paragraphs) > 0 {
		text.WriteString("\n")
	}
	for _, paragraph := range paragraphs {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			switch {
			case line == "":
				line = word
			case len(line)+1+len(word) > textWidth:
				text.WriteString(line + "\n")
				line = "  " + word
			default:
				line += " " + word
			}
		}
		text.WriteString(line + "\n")
	}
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
		if t.BySite { // the site comes last, so that a long name does not push other columns aside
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
