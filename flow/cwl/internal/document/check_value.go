package document

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// Check returns an error unless v has the type t. The error says which item or field is wrong, what was expected
// and what was found. A record may have fields that t lacks.
func (t *Type) Check(v any) error {
	if t.accepts(v) {
		return nil
	}
	return t.explain(v, "")
}

// For returns the first alternative of a Union that v has, or nil if there is none. Any other type is returned as it
// is, unchecked.
func (t *Type) For(v any) *Type {
	if t.Kind != Union {
		return t
	}
	for _, alternative := range t.Alternatives {
		if alternative.accepts(v) {
			return alternative
		}
	}
	return nil
}

func (t *Type) accepts(v any) bool {
	switch t.Kind {
	case Union:
		return t.For(v) != nil
	case Null:
		return v == nil
	case Any:
		return v != nil
	case Boolean:
		return is[bool](v)
	case Int:
		n, ok := v.(int64)
		return ok && math.MinInt32 <= n && n <= math.MaxInt32
	case Long:
		return is[int64](v)
	case Float, Double:
		return is[float64](v) || is[int64](v)
	case String:
		return is[string](v)
	case Enum:
		// A symbol is an identifier, so one that has a slash is also known by its last part.
		s, ok := v.(string)
		return ok && slices.ContainsFunc(t.Symbols, func(symbol string) bool {
			return s == symbol || s != "" && s == shortName(symbol)
		})
	case File, Directory:
		o, _ := v.(value.Object)
		return value.String(o, "class") == string(t.Kind)
	}
	return t.hasShapeOf(v) && t.wrongPart(v) < 0
}

// hasShapeOf reports whether t is an Array and v a list, or t a Record and v an object. A File or a Directory is a
// record only of a type that has the field class.
func (t *Type) hasShapeOf(v any) bool {
	if _, isFile := value.AsFile(v); isFile {
		return slices.ContainsFunc(t.Fields, func(field *Parameter) bool { return field.Name == "class" })
	}
	return t.Kind == Array && is[[]any](v) || t.Kind == Record && is[value.Object](v)
}

// wrongPart returns the index of the first item or field of v that has the wrong type, or -1. v has the shape of t.
func (t *Type) wrongPart(v any) int {
	if items, ok := v.([]any); ok {
		return slices.IndexFunc(items, func(item any) bool { return !t.Items.accepts(item) })
	}
	record, _ := v.(value.Object)
	return slices.IndexFunc(t.Fields, func(field *Parameter) bool { return !field.Type.accepts(record[field.Name]) })
}

// explain says why t does not accept v, which is the part of a value that path leads to.
func (t *Type) explain(v any, path string) error {
	similar := slices.DeleteFunc(slices.Clone(t.alternatives()), func(a *Type) bool { return !a.hasShapeOf(v) })
	if len(similar) == 1 {
		t = similar[0]
		i := t.wrongPart(v)
		if items, ok := v.([]any); ok {
			return t.Items.explain(items[i], path+"["+strconv.Itoa(i)+"]")
		}
		record, _ := v.(value.Object)
		return t.Fields[i].Type.explain(record[t.Fields[i].Name], path+"."+t.Fields[i].Name)
	}
	subject, wanted, advice := "it", t.String(), ""
	if path != "" {
		subject = "its part " + strings.TrimPrefix(path, ".")
	}
	switch only := t.withoutNull(); {
	case only.Kind == Enum:
		wanted = "one of " + strings.Join(only.Symbols, ", ")
	case only.Kind == Int && is[int64](v):
		advice = ", which needs the type long"
	case only.Kind == String && (is[int64](v) || is[float64](v) || is[bool](v)):
		advice = "; put it in quotes"
	case (only.Kind == File || only.Kind == Directory) && is[string](v):
		advice = fmt.Sprintf("; write {class: %s, path: ...}", only.Kind)
	case (only.Kind == File || only.Kind == Directory) && describeValue(v) == "an object":
		advice = fmt.Sprintf(` without "class: %s"`, only.Kind)
	}
	return fmt.Errorf("%s must be %s, but it is %s%s", subject, wanted, describeValue(v), advice)
}

// describeValue says what a value is, for a message.
func describeValue(v any) string {
	const longest = 80
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		if len(v) > longest {
			return fmt.Sprintf("%.*q...", longest, v)
		}
		return strconv.Quote(v)
	case []any:
		return "a list"
	case value.Object:
		if _, isFile := value.AsFile(v); isFile {
			return "a " + value.String(v, "class")
		}
		return "an object"
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1e15 {
			return strconv.FormatFloat(v, 'f', 1, 64) // so that it does not look like an integer
		}
	}
	return fmt.Sprint(v)
}
