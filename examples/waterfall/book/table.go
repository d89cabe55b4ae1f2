package book

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() { handlers["table"] = (*runner).table }

// A table is an association list in ACL2's world. Few tables are ever read, so this records the event that last changed
// one, and the entries are computed when they are first wanted.
type table struct {
	before  scope
	event   lisp.Form
	entries atomic.Pointer[lisp.Value]
}

// tableEvents has the events that set the entries of acl2-defaults-table that affect what a book claims.
var tableEvents = map[string]string{
	":verify-guards-eagerness": "(set-verify-guards-eagerness $1)",
	":well-founded-relation":   "(set-well-founded-relation $1)",
	":ruler-extenders":         "(set-ruler-extenders '$1)",
	":ttag":                    "(defttag $1)",
}

// operation returns what a table event does, such as :put.
func operation(event lisp.Form) string {
	switch args := event.Items[1:]; {
	case len(args) > 3:
		return args[3].Name()
	case len(args) == 3:
		return ":put"
	}
	return ":get"
}

func (r *runner) table(ctx context.Context, event lisp.Form, rep *Report) error {
	args := arguments(event, 1, 5)
	switch name, op := args[0].Name(), operation(event); {
	case args[0].Kind == lisp.Other: // no form that can be evaluated names this table
	case name == "":
		refuse(event, "a table needs a name")
	case !slices.Contains([]string{":put", ":clear", ":get", ":alist", ":guard"}, op):
		refuse(event, "the operation on a table is :put, :clear, :get, :alist or :guard")
	case op != ":put" && op != ":clear":
	case name == "acl2-defaults-table" || name == "macro-aliases-table":
		return r.changeSetting(ctx, event, rep)
	case name == "xdoc" && args[1].Head() == "quote" && symbolName(arguments(args[1], 1, 1)[0]) == "DOC":
		// Like a defxdoc, this adds documentation, which is not kept.
	default:
		r.tables = r.tables.With(name, &table{before: r.scope, event: event})
	}
	return nil
}

// changeSetting processes a change to one of the tables that ACL2 itself consults.
func (r *runner) changeSetting(ctx context.Context, event lisp.Form, rep *Report) error {
	args, tr := event.Items[1:], r.translator(ctx)
	key, value := lisp.FormOf(tr.evaluate(args[1]), event.Line), lisp.FormOf(tr.evaluate(args[2]), event.Line)
	switch {
	case operation(event) != ":put" || key.Name() == ":measure-function":
		r.hasClash = r.hasClash || r.isIncluded // later definitions would be trusted with the wrong mode or measure
		rep.isGrave = true
		unsupported(event, "this operation on "+args[0].Name())
	case args[0].Name() == "macro-aliases-table":
		return r.run(ctx, template(event.Line, "(add-macro-alias $1 $2)", key, value))
	case key.Name() == ":defun-mode" && (value.Name() == ":logic" || value.Name() == ":program"):
		return r.run(ctx, listForm(event.Line, symbolForm(value.Name()[1:])))
	case key.Name() == ":defun-mode":
		refuse(event, "the mode is :logic or :program")
	case tableEvents[key.Name()] != "":
		return r.run(ctx, template(event.Line, tableEvents[key.Name()], value))
	}
	return nil
}

// builtInTables have entries from the start, or get them from events that are not recorded here.
const builtInTables = `
	acl2-defaults-table acl2-system-table badge-table custom-keywords-table default-hints-table dive-into-macros-table
	duplicate-keys-action-table evisc-table guard-msg-table hons include-book-dir!-table induction-depth-limit-table
	inhibit-er-soft-table inhibit-warnings-table invisible-fns-table ld-keyword-aliases lock-table macro-aliases-table
	memoize-table nth-aliases-table partial-functions-table pc-command-table pe-table return-last-table
	rw-cache-state-table saved-memoize-table skip-meta-termp-checks-table term-table theory-invariant-table
	trusted-cl-proc-table unknown-constraints-table untrans-table user-defined-functions-table
	waterfall-parallelism-table`

// tableEntries returns the association list of the named table.
func (s *scope) tableEntries(ctx context.Context, name string) lisp.Value {
	if slices.Contains(strings.Fields(builtInTables), name) {
		unsupported(lisp.Form{}, "reading the table "+name)
	}
	entries, pending := lisp.Nil, []*table(nil)
	for t := s.tables.Get(name); t != nil; t = t.before.tables.Get(name) {
		if known := t.entries.Load(); known != nil {
			entries = *known
			break
		}
		pending = append(pending, t)
	}
	for _, t := range slices.Backward(pending) {
		entries = t.change(ctx, entries)
		t.entries.Store(new(entries))
	}
	return entries
}

// change returns the entries after the event of t, given those before it.
func (t *table) change(ctx context.Context, before lisp.Value) lisp.Value {
	valueOf := func(f lisp.Form) lisp.Value {
		return t.before.translator(ctx).evaluateIn(f, worldVariable, term.Var("ens"))
	}
	value := valueOf(t.event.Items[3])
	if operation(t.event) == ":clear" {
		return withoutShadowed(value)
	}
	entry, entries := lisp.Cons(valueOf(t.event.Items[2]), value), before.Elements()
	i := slices.IndexFunc(entries, hasKeyOf(entry))
	if i < 0 {
		return lisp.Cons(entry, before)
	}
	entries[i] = entry
	return lisp.ListOf(entries...)
}

// withoutShadowed returns an association list without the entries whose keys come earlier in it.
func withoutShadowed(alist lisp.Value) lisp.Value {
	var entries []lisp.Value
	for _, entry := range alist.Elements() {
		if !slices.ContainsFunc(entries, hasKeyOf(entry)) {
			entries = append(entries, entry)
		}
	}
	return lisp.ListOf(entries...)
}

func hasKeyOf(entry lisp.Value) func(lisp.Value) bool {
	return func(other lisp.Value) bool { return other.Car().Equal(entry.Car()) }
}
