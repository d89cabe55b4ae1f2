package document

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
)

func (r reader) command(o *object) *Command {
	c := &Command{
		Base:            r.strings(o.get("baseCommand")),
		Stdin:           r.expression(o.get("stdin")),
		Stdout:          r.expression(o.get("stdout")),
		Stderr:          r.expression(o.get("stderr")),
		SuccessStatuses: r.statuses(o.get("successCodes")),
	}
	for item := range r.list(o.get("arguments")) {
		switch {
		case item.absent():
			r.wrong(item, "a string or a mapping")
		case item.kind == mappingNode:
			binding, _ := r.inputBinding(item)
			c.Arguments = append(c.Arguments, binding)
		default:
			binding := &InputBinding{At: item.at, Separate: true, ShellQuote: true, ValueFrom: r.expression(item)}
			c.Arguments = append(c.Arguments, binding)
		}
	}
	failures := append(r.statuses(o.get("temporaryFailCodes")), r.statuses(o.get("permanentFailCodes"))...)
	if !slices.Contains(failures, 0) && !slices.Contains(c.SuccessStatuses, 0) {
		c.SuccessStatuses = append(c.SuccessStatuses, 0)
	}
	return c
}

func (r reader) statuses(f field) (statuses []int) {
	for item := range r.list(f) {
		if status, ok := item.scalar.(int64); ok {
			statuses = append(statuses, int(status))
		} else {
			r.wrong(item, "a whole number")
		}
	}
	return statuses
}

// bindStdin makes an input of the type stdin the tool's standard input.
func (r reader) bindStdin(c *Command, p *Parameter) {
	r.needs(V11, p.At, "the type stdin")
	if p.InputBinding != nil {
		r.failf(p.At, "an input of the type stdin cannot have an inputBinding")
	} else if c.Stdin != nil {
		r.failf(p.At, "the tool's standard input is already given on line %d", c.Stdin.At.Line)
	}
	text := "$(inputs['" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(p.Name) + "'].path)"
	c.Stdin = r.expression(field{&node{scalar: text}, p.At})
}

// bindStream makes an output of the type stdout or stderr the file that receives that stream of the tool.
func (r reader) bindStream(c *Command, p *Parameter, stream string, tool *node) {
	if p.OutputBinding != nil {
		r.failf(p.At, "an output of the type %s cannot have an outputBinding", stream)
	}
	name := &c.Stdout
	if stream == "stderr" {
		name = &c.Stderr
	}
	if *name == nil {
		// The name is part of the command, so it must be the same in each run, wherever the project is.
		digest := sha256.New()
		_, _ = io.WriteString(digest, stream) // a hash never fails
		tool.writeContent(digest)
		*name = &Expression{At: p.At, Constant: hex.EncodeToString(digest.Sum(nil)[:20])}
	}
	p.OutputBinding = &OutputBinding{Globs: []*Expression{*name}, IsStream: true}
}

// writeContent writes n to a hash, without its documentation and metadata. Journals store the names that follow from
// it, so what it writes must not change.
func (n *node) writeContent(digest io.Writer) {
	_, _ = fmt.Fprintf(digest, "(%#v", n.scalar)
	for _, m := range n.members {
		if m.key != "doc" && m.key != "label" && !isExtension(m.key) {
			_, _ = io.WriteString(digest, " "+m.key)
			m.writeContent(digest)
		}
	}
	_, _ = io.WriteString(digest, ")")
}
