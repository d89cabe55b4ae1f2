package expression_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

func parseJSON(t testing.TB, text string) any {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	require.NoError(t, err)
	return v
}

// references returns a context that does not allow JavaScript.
func references(t testing.TB) expression.Context {
	t.Helper()
	return expression.Context{
		Inputs: parseJSON(t, `{"n": 3, "x": 0.5, "word": "héllo", "none": null, "list": [3, 1, 2], "größe": 1,
			"big": 9007199254740993, "odd": {"a b": 1, "it's": 2, "q\"": 3, "length": 4, ")": 5, "\n": 6},
			"files": [{"class": "File", "path": "/b"}, {"class": "File", "path": "/a"}]}`),
		Runtime: value.Object{"cores": int64(2)},
	}
}

// javaScript returns the same values as references, with an expressionLib.
func javaScript(t testing.TB, library ...string) expression.Context {
	t.Helper()
	c := references(t)
	var err error
	c.Library, err = expression.NewLibrary(library)
	require.NoError(t, err)
	return c
}

func parse(t testing.TB, text string) *expression.Template {
	t.Helper()
	template, _, err := expression.Parse(text, expression.Syntax{})
	require.NoError(t, err)
	require.NotNil(t, template, text)
	return template
}

// assertValues checks that each text has the value that is given as JSON.
func assertValues(t *testing.T, c expression.Context, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		template := parse(t, text)
		require.NoError(t, template.Check(c.Library), text)
		got, err := template.Eval(t.Context(), c)
		if assert.NoError(t, err, text) {
			assert.Equal(t, parseJSON(t, want), got, text)
		}
	}
}

func assertErrors(t *testing.T, c expression.Context, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		_, err := parse(t, text).Eval(t.Context(), c)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestReferences(t *testing.T) {
	for _, c := range []expression.Context{references(t), javaScript(t, "throw 'a reference needs no engine'")} {
		assertValues(t, c, map[string]string{
			`$(null)`: `null`, `$(self)`: `null`, `$(runtime.cores)`: `2`, " $(inputs.n)\n": `3`,
			`$(inputs.list)`: `[3, 1, 2]`, `$(inputs.list[2])`: `2`, `$(inputs.list.length)`: `3`,
			`$(inputs.word[1])`: `"é"`, `$(inputs.größe)`: `1`, `$(inputs.big)`: `9007199254740993`,
			`$(inputs.odd['a b'])`: `1`, `$(inputs.odd['it\'s'])`: `2`, `$(inputs["odd"]["q\""])`: `3`,
			`$(inputs.odd.length)`: `4`, `$(inputs.odd[')'])`: `5`, `$(inputs.files[1].path)`: `"/a"`,
			`$(inputs.n)$(inputs.x)`: `"30.5"`, `-$(inputs.none) $(inputs.word) $$(inputs.n)$`: `"-null héllo $3$"`,
		})
	}
}

func TestUnresolvedReferences(t *testing.T) {
	for _, c := range []expression.Context{references(t), javaScript(t)} {
		assertErrors(t, c, map[string]string{
			`a $(inputs.m)`:       `the expression $(inputs.m) failed: inputs has no field "m"`,
			`$(inputs.none.path)`: `inputs.none is null, which has no field "path"`,
			`$(inputs.list[3])`:   `inputs.list has no item 3, as its length is 3`,
			`$(inputs.list.path)`: `inputs.list is a list, which has no field "path"`,
			`$(inputs.odd[0])`:    `inputs.odd is an object, which has no item 0`,
		})
	}
	assertErrors(t, references(t), map[string]string{`$(inputs.word.length)`: `inputs.word is a string`})
	assertValues(t, javaScript(t), map[string]string{
		`$(inputs.word.length)`: `5`, `$(inputs.list['1'])`: `1`, `$(inputs.odd['\n'])`: `6`,
	})
}

func TestEscapesAndSpace(t *testing.T) {
	old, keep := expression.Syntax{OldEscapes: true}, expression.Syntax{KeepSpace: true}
	for _, test := range []struct {
		syntax     expression.Syntax
		text, want string
	}{
		{text: ` a\\b\$ `, want: ` a\\b\$ `},
		{text: `\$(a) \${b} \$c \\ \n \`, want: `$(a) ${b} \$c \ \n \`},
		{text: `\\$(inputs.n) \\\$(inputs.n)`, want: `\3 \$(inputs.n)`},
		{text: " a $(inputs.n)\n", want: "a 3"},
		{syntax: old, text: `a\nb`, want: `a\nb`},
		{syntax: old, text: `\$(a) \$c \\ \n \é $(inputs.n)\`, want: `$(a) $c \ n é 3\`},
		{syntax: keep, text: "$(inputs.list)\n", want: "[3, 1, 2]\n"},
	} {
		template, constant, err := expression.Parse(test.text, test.syntax)
		require.NoError(t, err)
		var got any = constant
		if template != nil {
			got, err = template.Eval(t.Context(), references(t))
			require.NoError(t, err)
		}
		assert.Equal(t, test.want, got, test.text)
	}
}

func TestEndOfExpression(t *testing.T) {
	assertValues(t, javaScript(t), map[string]string{
		`$((1 + 2) * 3))`:                         `"9)"`,
		`$(")" + '\')')`:                          `")')"`,
		`${return {a: "}"}.a}}`:                   `"}}"`,
		`$(6 / 2)/$(8 / 2)`:                       `"3/4"`,
		"${ // it's one\n return 1 } and it's {}": `"1 and it's {}"`,
		"${ // }\r\n return 1 }":                  `1`,
		`$(1 /* ) " */ + 1)`:                      `2`,
		`$("a(b".split(/\(/)[1])-$(1)`:            `"b-1"`,
		`$("a'b".replace(/[')]/g, ""))`:           `"ab"`,
		`${ if (1) /}/.test(""); return 2 }`:      `2`,
		"$(`)${1 + 1}`)":                          `")2"`,
	})
	for _, text := range []string{`$(`, `a ${ return {} `, `$("a)`, `$(1 // )` + "\n("} {
		template, _, err := expression.Parse(text, expression.Syntax{})
		if err == nil {
			require.ErrorContains(t, template.Check(javaScript(t).Library), "syntax error", text)
		} else {
			require.ErrorContains(t, err, "is not closed", text)
		}
	}
}

func TestCheck(t *testing.T) {
	for _, text := range []string{`$(1)`, `$(input.n)`, `$(null.a)`, `$(inputs.n + 1)`, `$(inputs.)`, `${return 1}`} {
		require.ErrorContains(t, parse(t, text).Check(nil), "InlineJavascriptRequirement", text)
	}
	for text, want := range map[string]string{
		`$(1 +)`:                  "the expression $(1 +) is not valid: it has a syntax error",
		"${\n\n var = 1 }":        "its line 3 has a syntax error",
		"${\n with (inputs) {} }": "its line 2 has a syntax error",

		"$(" + strings.Repeat("[", 50_000) + strings.Repeat("]", 50_000) + ")": "nesting",

		"$(1" + strings.Repeat("+1", 5000) + ")": "nested more than 3000 deep",
		"$(1" + strings.Repeat(" ", 3<<20) + ")": "longer than 2 MiB",
	} {
		require.ErrorContains(t, parse(t, text).Check(javaScript(t).Library), want)
	}
	_, err := expression.NewLibrary([]string{"var a;", "function ("})
	assert.ErrorContains(t, err, "the expressionLib is not valid: its line 2")
}

func TestResults(t *testing.T) {
	assertValues(t, javaScript(t), map[string]string{
		`$([6 / 2, 1 / 4, -0, 1e15, 1e30, NaN, 1 / 0])`: `[3, 0.25, 0, 1000000000000000, 1e30, null, null]`,

		`$({a: undefined, b: [undefined, , Math.abs], c: Symbol()})`: `{"b": [null, null, null]}`,
		`$([new Date(0), new String("a"), new Number(1), /a/, !0])`:  `["1970-01-01T00:00:00.000Z", "a", 1, {}, true]`,
		`${ var a = [1]; return [a, a] }`:                            `[[1], [1]]`,
		`${ console.log("unseen"); return null }`:                    `null`,
		`$("😀".length + "😀")`:                                        `"2😀"`,
	})
	assertErrors(t, javaScript(t), map[string]string{
		`${}`:                                     "its result is undefined",
		`$(1n)`:                                   "BigInt",
		`${ throw new Error("no reads") }`:        "failed: it threw Error: no reads",
		`${ throw Object.create(null) }`:          "it threw an exception",
		`$({get a() { throw "late" }})`:           "it threw late",
		`${ undeclared = 1; return 1 }`:           "ReferenceError",
		`${ var a = {}; a.a = [a, a]; return a }`: "contains itself",
	})
}

func TestInputsBehaveAsRealValues(t *testing.T) {
	c := javaScript(t, `Object.defineProperty(Array.prototype, "last", {get() { return this[this.length - 1] }})`)
	assertValues(t, c, map[string]string{
		`$([Array.isArray(inputs.list), inputs.list instanceof Array, Array.isArray(inputs)])`: `[true, true, false]`,

		`$({}.toString.call(inputs.list) + inputs.list + inputs.odd)`:          `"[object Array]3,1,2[object Object]"`,
		`$([0].concat(inputs.list, inputs.list.sort(), inputs.list.slice(2)))`: `[0, 1, 2, 3, 1, 2, 3, 3]`,

		`$(JSON.stringify([inputs.files[0], inputs.list]))`: `"[{\"class\":\"File\",\"path\":\"/b\"},[3,1,2]]"`,
		`$(JSON.stringify(inputs.files[0], ["path"], 1))`:   `"{\n \"path\": \"/b\"\n}"`,

		`$(["n" in inputs, "m" in inputs, "map" in inputs.list, 3 in inputs.list])`:       `[true, false, true, false]`,
		`$([inputs.hasOwnProperty("none"), inputs.hasOwnProperty("valueOf")])`:            `[true, false]`,
		`$([inputs.list[-1], inputs.list["01"], inputs.list.last, ...inputs.list])`:       `[null, null, 2, 3, 1, 2]`,
		`$([inputs.files[0] === inputs.files[0], inputs.files.indexOf(inputs.files[1])])`: `[true, 1]`,

		`${ var k = []; for (var i in inputs.list) k.push(i); return k }`:      `["0", "1", "2"]`,
		`${ var k = []; for (var f in inputs.files[0]) k.push(f); return k }`:  `["class", "path"]`,
		`${ inputs.list.push(4); inputs.list.shift(); return inputs.list }`:    `[1, 2, 4]`,
		`${ inputs.list.length = 1; inputs.list.tag = 1; return inputs.list }`: `[3]`,
		`${ inputs.n++; return Object.freeze(inputs).n }`:                      `4`,

		`${ delete inputs.files[0].class; inputs.files[1].class = 1; return inputs.files }`: `[{"path": "/b"},
			{"class": 1, "path": "/a"}]`,
		`$(inputs.files.sort((a, b) => a.path.localeCompare(b.path)).map(f => f.path).join(" "))`: `"/a /b"`,
	})
	assert.Equal(t, references(t).Inputs, c.Inputs)
}

func TestCostDoesNotDependOnUnreadInputs(t *testing.T) {
	template := parse(t, `$([inputs.list.length + inputs.list[1].n, inputs.list.slice(1, 2), inputs.list])`)
	allocations := func(length int) float64 {
		c := withList(t, length)
		return testing.AllocsPerRun(10, func() {
			_, err := template.Eval(t.Context(), c)
			require.NoError(t, err)
		})
	}
	assert.InDelta(t, allocations(2), allocations(100_000), 50)
}

func withList(t testing.TB, length int) expression.Context {
	t.Helper()
	list := make([]any, length)
	for i := range list {
		list[i] = value.Object{"n": int64(i)}
	}
	c := javaScript(t)
	c.Inputs = value.Object{"list": list}
	return c
}

func TestEvaluationsAreIsolated(t *testing.T) {
	c := javaScript(t, "var count = 0, self = 'the window';", "function next() { return ++count + /a/g.test('a') }")
	template := parse(t, `${ Array.prototype.seen = ([].seen || 0) + 1; return [next(), [].seen, ++inputs.n, self] }`)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 10 {
				got, err := template.Eval(t.Context(), c)
				assert.NoError(t, err)
				assert.Equal(t, []any{int64(2), int64(1), int64(4), nil}, got)
			}
		})
	}
	group.Wait()
}

func TestLibraryFailure(t *testing.T) {
	const want = "in the expressionLib, it threw broken"
	assertErrors(t, javaScript(t, "throw 'broken'"), map[string]string{`$(1)`: want, `$(inputs.word.length)`: want})
}

func TestNoAccessToFiles(t *testing.T) {
	// Reading this source map would be an error.
	path := filepath.Join(t.TempDir(), "broken.map")
	require.NoError(t, os.WriteFile(path, []byte("not JSON"), 0o600))
	comment := "//# sourceMappingURL=" + filepath.ToSlash(path)
	assertValues(t, javaScript(t, comment), map[string]string{
		fmt.Sprintf("$(eval(%q))", "1\n"+comment):           `1`,
		`$([typeof require, typeof process, typeof fetch])`: `["undefined", "undefined", "undefined"]`,
	})
}

func TestTimeLimit(t *testing.T) {
	c := javaScript(t)
	c.TimeLimit = 20 * time.Millisecond
	const want, doubled = "it ran for more than 20ms", `var a = []; for (var i = 0; i < 60; i++) a = [a, a];`
	assertErrors(t, c, map[string]string{
		`${ for (;;) try { for (;;); } catch (e) {} }`:   want,
		`$({get a() { for (;;); }})`:                     want,
		`${` + doubled + `return a }`:                    want,
		`${` + doubled + `return "" + a }`:               want,
		`${` + doubled + `return JSON.stringify(a) }`:    want,
		`$(/^(?=a)(a+)+\1$/.test("a".repeat(22) + "!"))`: want,
	})
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	for range 2 { // during the evaluation, and before it
		_, err := parse(t, `${ for (;;); }`).Eval(ctx, javaScript(t))
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
}

func TestRunawayScripts(t *testing.T) {
	expression.LowerCallDepth(t)
	const calls, size, nesting = "calls are nested more than", "a value of more than", "nested more than 1000 deep"
	assertErrors(t, javaScript(t), map[string]string{
		`${ function f() { return f() + 1 } return f() }`:     calls,
		`${ function f() { return [1].map(f) } return f() }`:  calls,
		`$({get a() { return this.a }})`:                      calls,
		`${ var a = []; a.push(a); return a.flat(Infinity) }`: nesting,
		`$(JSON.parse("[".repeat(1e7)))`:                      "SyntaxError",

		`${ var s = "x"; for (var i = 0; i < 40; i++) s += s; return s.trim() }`: size,
		`${ var s = "x"; for (;;) { var t = s + " " + s; s = t } }`:              size,

		`$("x".repeat(1e12))`: size, `$("".padEnd(1e12))`: size, `$(Array(4e9))`: size, `$(Array(4e9) + "")`: size,
		`$(Array(4e9).fill(0))`: size, `$(Array(1e7).join("x".repeat(1e5)))`: size, `$(new Uint8Array(1e12))`: size,
		`$(Array.from({length: 4e9}))`: size, `$(Math.max.apply(null, Array(4e9)))`: size,
	})
}

func TestDeepArrayToString(t *testing.T) {
	assertErrors(t, javaScript(t), map[string]string{
		`${ for (var a = [], i = 0; i < 2000; i++) a = [a]; return a + "" }`: "nested more than 1000 deep",
	})
}

func TestLimitedFunctionsWork(t *testing.T) {
	assertValues(t, javaScript(t), map[string]string{
		`$(["ab".repeat(2), "1".padStart(2, "0"), Array(2).fill(1), [[[1]]].flat(1e9)])`: `["abab", "01", [1, 1], [1]]`,

		`$([new Uint8Array(2).length, Math.max.apply(null, inputs.list), JSON.parse("[1]")])`: `[2, 3, [1]]`,
		`${ try { JSON.parse("{") } catch (e) { return e.name } }`:                            `"SyntaxError"`,

		`${ var s = "a", n = 1, f = (x = n + n) => x + n; s += s; return [s += n, f(), "" + f] }`: `["aa1", 3,
			"(x = n + n) => x + n"]`,
	})
}

func TestMemoryLimit(t *testing.T) {
	expression.LowerHeapGrowth(t)
	runtime.GC() // the limit grows with the heap
	assertErrors(t, javaScript(t), map[string]string{
		`${ var s = "x".repeat(1e6), all = []; for (;;) all.push(s + all.length) }`: "more than 16 MiB of memory",
	})
}

func TestText(t *testing.T) {
	for want, v := range map[string]any{
		`a "é"`: `a "é"`, `null`: nil, `true`: true, `-3`: int64(-3), `0.0000123`: 1.23e-5, `1230000.0`: 1.23e6,
		`{"a": [], "b": [1, {}]}`: value.Object{"b": []any{int64(1), value.Object{}}, "a": []any{}},

		`["<\"\\\n\u0001\u00e9\ud83d\ude00\ufffd\udcff"]`: []any{"<\"\\\n\x01é😀\uFFFD\xff"},
	} {
		assert.Equal(t, want, expression.Text(v))
	}
}

func BenchmarkEval(b *testing.B) {
	c := withList(b, 100_000)
	for _, test := range [][2]string{
		{"reference", `$(inputs.list[7].n)`},
		{"javascript", `$(inputs.list[7].n + 1)`},
		{"strings", `$(("a.b." + inputs.list[7].n).split(".").slice(1).join("_").replace(/b/, "c"))`},
		{"all_items", `$(inputs.list.map(function(item) { return item.n }))`},
	} {
		template := parse(b, test[1])
		b.Run(test[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := template.Eval(b.Context(), c); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func Example() {
	template, _, _ := expression.Parse("$(inputs.sample).part$(inputs.index + 1).bam", expression.Syntax{})
	library, _ := expression.NewLibrary(nil)
	fmt.Println(template.Eval(context.Background(), expression.Context{
		Inputs: value.Object{"sample": "liver", "index": int64(0)}, Library: library, TimeLimit: time.Minute,
	}))
	// Output: liver.part1.bam <nil>
}
