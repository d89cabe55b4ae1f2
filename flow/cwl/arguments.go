package cwl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A sortKey gives an argument its place in the command.
type sortKey []keyPart

// A keyPart is a number, or if name is not empty, a name. Numbers come before names.
type keyPart struct {
	number int64
	name   string
}

func (k sortKey) then(parts ...keyPart) sortKey { return slices.Concat(k, parts) }

func (k sortKey) compare(other sortKey) int {
	return slices.CompareFunc(k, other, func(a, b keyPart) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.number, b.number)) })
}

// An argument is the words that one binding adds to the command.
type argument struct {
	key    sortKey
	words  []string
	quoted bool // in a shell command
}

// A commandBuilder collects the arguments of a tool.
type commandBuilder struct {
	*scope
	arguments []argument
}

// itemBinding applies to the items of an array that has a binding, if they have none of their own.
var itemBinding = &document.InputBinding{Separate: true, ShellQuote: true}

// command returns the tool's program and its arguments.
func (t *toolRun) command() ([]string, error) {
	b := commandBuilder{scope: t.scope}
	for i, binding := range t.tool.Command.Arguments {
		if _, err := b.add(nil, binding, keyPart{number: int64(i)}, nil); err != nil {
			return nil, err
		}
	}
	for _, in := range t.tool.Inputs {
		if err := b.bind(nil, in.InputBinding, in.Name, in.Type, t.inputs[in.Name]); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(b.arguments, func(x, y argument) int { return x.key.compare(y.key) })

	var words []string
	for _, a := range slices.Insert(b.arguments, 0, argument{words: t.tool.Command.Base, quoted: true}) {
		for _, word := range a.words {
			if t.requirements.Shell && a.quoted {
				word = shellQuote(word)
			}
			words = append(words, word)
		}
	}
	if t.requirements.Shell {
		return []string{"/bin/sh", "-c", strings.Join(words, " ")}, nil
	} else if (len(words) == 0 || words[0] == "") && t.container == nil {
		return nil, t.tool.At.Errorf("the tool has no command")
	}
	return words, nil
}

// bind adds the arguments for a value of the type t, and for its parts. The binding may be nil. name is that of the
// parameter or the field that has the value, and parent is the key of the bindings around it.
func (b *commandBuilder) bind(parent sortKey, binding *document.InputBinding, name string, t *document.Type, v any) (err error) {
	if v == nil {
		return nil
	}
	if binding != nil {
		if parent, err = b.add(parent, binding, keyPart{name: name}, v); err != nil || binding.ValueFrom != nil {
			return err
		}
	}
	t = t.For(v)
	if items, ok := v.([]any); ok {
		itemType, each := t, t.InputBinding // the items of Any are Any
		if t.Kind == document.Array {
			itemType = t.Items
		}
		if each == nil && binding != nil && binding.ItemSeparator == nil {
			each = itemBinding
		}
		if each == nil && !hasBinding(itemType) && value.IsScalarList(v) {
			return nil // it may be long, and be given to every item of a scatter
		}
		for i, item := range items {
			if err := b.bind(parent.then(keyPart{number: int64(i)}), each, name, itemType, item); err != nil {
				return err
			}
		}
		return nil
	}
	if t.InputBinding != nil {
		if parent, err = b.add(parent, t.InputBinding, keyPart{name: name}, v); err != nil || t.InputBinding.ValueFrom != nil {
			return err
		}
	}
	record, _ := v.(value.Object)
	for _, field := range t.Fields {
		if err := b.bind(parent, field.InputBinding, field.Name, field.Type, record[field.Name]); err != nil {
			return err
		}
	}
	return nil
}

// hasBinding reports whether a type, or one of its alternatives, has a binding of its own.
func hasBinding(t *document.Type) bool {
	return t.InputBinding != nil || slices.ContainsFunc(t.Alternatives, hasBinding)
}

// add adds the argument of one binding, without those of the value's parts, and returns its key. tieBreak orders it
// among the bindings that have the same position.
func (b *commandBuilder) add(parent sortKey, binding *document.InputBinding, tieBreak keyPart, v any) (sortKey, error) {
	position, err := b.eval(binding.Position, v)
	number, ok := position.(int64)
	if err != nil {
		return nil, err
	} else if !ok && position != nil {
		return nil, wrongResult(binding.Position, position, "a whole number")
	}
	if binding.ValueFrom != nil {
		if v, err = b.eval(binding.ValueFrom, v); err != nil {
			return nil, err
		}
	}
	key := parent.then(keyPart{number: number}, tieBreak)
	b.arguments = append(b.arguments, argument{key, wordsOf(binding, v), binding.ShellQuote})
	return key, nil
}

// wordsOf returns the words for a value. It leaves out the items of a list that will have bindings of their own.
func wordsOf(binding *document.InputBinding, v any) (words []string) {
	if binding.Prefix != nil && *binding.Prefix != "" {
		words = []string{*binding.Prefix}
	}
	items, isList := v.([]any)
	_, isObject := v.(value.Object)
	_, isFile := value.AsFile(v)
	var word string
	switch {
	case isList && len(items) == 0, v == nil, v == false:
		return nil
	case isList && binding.ItemSeparator != nil:
		word = strings.Join(itemWords(nil, items), *binding.ItemSeparator)
	case isList && binding.ValueFrom != nil:
		return itemWords(words, items)
	case isList, isObject && !isFile, v == true:
		return words
	default:
		word = wordOf(v)
	}
	if binding.Separate {
		return append(words, word)
	}
	return []string{strings.Join(words, "") + word}
}

// itemWords appends a word for each item that is not null, in lists of any depth.
func itemWords(words []string, items []any) []string {
	for _, item := range items {
		if inner, ok := item.([]any); ok {
			words = itemWords(words, inner)
		} else if item != nil {
			words = append(words, wordOf(item))
		}
	}
	return words
}

func wordOf(v any) string {
	if file, ok := value.AsFile(v); ok {
		return cmp.Or(value.String(file, "path"), value.String(file, "location"))
	}
	return expression.Text(v)
}

// shellQuote returns a word as /bin/sh must be given it. A word without special characters is left bare, because tools
// put such words inside quotes of their own, which they open with shellQuote: false.
func shellQuote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
