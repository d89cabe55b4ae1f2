package lisp

import (
	"strings"
	"unicode"
)

// symbols maps the name of each symbol, as it is written in the package ACL2, to the symbol.
var symbols table

// bareSymbols has the symbols that are accessible in the package ACL2, by their symbol-name.
var bareSymbols table

// The two truth values. Anything but Nil counts as true.
var (
	Nil = Symbol("nil")
	T   = Symbol("t")
)

// Symbol returns the symbol that prints as name. A name is in lower case, and is bare if the symbol is accessible
// in the package ACL2. Otherwise it is ":key" or "pkg::name". Bars enclose a part that could not be read bare.
func Symbol(name string) Value { return symbols.get(name, newSymbol) }

func newSymbol(name string) Value {
	t, _ := scanToken(name)
	return atomValue(symbolClass, hashText(name), 0, &atom{text: t.name, name: name, home: t.pkg})
}

// symbolAt returns the symbol with the given symbol-name whose own package is home.
func symbolAt(home, name string) Value {
	switch {
	case home == acl2Package || home == lispPackage && isImportedFromLisp(name):
		return bareSymbols.get(name, func(name string) Value { return Symbol(escape(name)) })
	case home == keywordPackage:
		return Symbol(":" + escape(name))
	}
	return Symbol(escape(home) + "::" + escape(name))
}

// escape returns the text that the reader turns into the given name of a symbol or a package.
func escape(name string) string {
	isSpecial := func(c rune) bool {
		return 'a' <= c && c <= 'z' || endsToken(c) || c == '|' || c == '\\' || c == ':' || !isText(c)
	}
	if strings.Trim(name, ".") == "" || name[0] == '#' || looksNumeric(name) || strings.ContainsFunc(name, isSpecial) {
		return delimit(name, '|')
	}
	return lowerASCII(name)
}

func isText(c rune) bool { return unicode.IsGraphic(c) && c != unicode.ReplacementChar }

// delimit returns text between two marks, with a backslash before each mark and backslash in it.
func delimit(text string, mark byte) string {
	delimited := append(make([]byte, 0, len(text)+2), mark)
	for _, c := range []byte(text) {
		if c == mark || c == '\\' {
			delimited = append(delimited, '\\')
		}
		delimited = append(delimited, c)
	}
	return string(append(delimited, mark))
}

// IsSymbol reports whether v is a symbol.
func (v Value) IsSymbol() bool { return v.class() == symbolClass }

// IsKeyword reports whether v is a symbol of the package KEYWORD.
func (v Value) IsKeyword() bool { return v.IsSymbol() && v.atom().home == keywordPackage }

// SymbolName returns ACL2's symbol-name of v, such as "CAR", or "" if v is not a symbol.
func (v Value) SymbolName() string {
	if v.IsSymbol() {
		return v.atom().text
	}
	return ""
}

// PackageName returns ACL2's symbol-package-name of v, or "" if v is not a symbol.
func (v Value) PackageName() string {
	switch {
	case !v.IsSymbol():
		return ""
	case v.atom().home != "":
		return v.atom().home
	case isImportedFromLisp(v.atom().text):
		return lispPackage
	}
	return acl2Package
}
