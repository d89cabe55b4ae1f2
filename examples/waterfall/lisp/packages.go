package lisp

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	acl2Package    = "ACL2"
	lispPackage    = "COMMON-LISP"
	keywordPackage = "KEYWORD"
	userPackage    = "ACL2-USER"
)

var (
	//go:embed symbols/common-lisp.txt
	lispSymbolsText string
	//go:embed symbols/exports.txt
	exportsText string
)

// listedNames returns the names in a file of the directory symbols, whose first line is a comment.
func listedNames(text string) []string {
	_, names, _ := strings.Cut(text, "\n")
	return strings.Fields(names)
}

func listedSymbols(text string) (all []Value) {
	for _, name := range listedNames(text) {
		all = append(all, Symbol(name))
	}
	return all
}

var lispNames = sync.OnceValue(func() map[string]bool {
	names := make(map[string]bool, 1024)
	for _, name := range listedNames(upperASCII(lispSymbolsText)) {
		names[name] = true
	}
	return names
})

func isImportedFromLisp(name string) bool { return lispNames()[name] }

// CommonLispSymbols returns the value of *common-lisp-symbols-from-main-lisp-package*.
func CommonLispSymbols() Value { return ListOf(listedSymbols(lispSymbolsText)...) }

// Exports returns the value of *acl2-exports*.
func Exports() Value { return ListOf(listedSymbols(exportsText)...) }

// Packages is an immutable set of packages, each with the symbols that it imports.
type Packages struct {
	imports map[string]func() *imports // a function, so that a built-in package costs nothing until it is used
}

type imports struct {
	byName map[string]Value
	list   func() Value // sorting takes longer than all else, and few books ask for the list
	plain  table        // the symbols that have been read in the package, by their text
}

func newImports(symbols []Value) *imports {
	byName := make(map[string]Value, len(symbols))
	for _, symbol := range symbols {
		byName[symbol.SymbolName()] = symbol
	}
	sorted := func() Value { return ListOf(slices.SortedFunc(maps.Values(byName), Order)...) }
	return &imports{byName: byName, list: sync.OnceValue(sorted)}
}

var builtInPackages = sync.OnceValue(func() *Packages {
	p := &Packages{map[string]func() *imports{
		acl2Package: sync.OnceValue(func() *imports {
			imported := newImports(listedSymbols(lispSymbolsText))
			imported.list = CommonLispSymbols // which ACL2 does not sort
			return imported
		}),
		userPackage: sync.OnceValue(func() *imports {
			return newImports(append(listedSymbols(lispSymbolsText), listedSymbols(exportsText)...))
		}),
	}}
	for _, name := range []string{lispPackage, keywordPackage, "ACL2-PC", "ACL2-INPUT-CHANNEL", "ACL2-OUTPUT-CHANNEL"} {
		p.imports[name] = sync.OnceValue(func() *imports { return newImports(nil) })
	}
	return p
})

// BuiltInPackages returns the packages with which ACL2 starts.
func BuiltInPackages() *Packages { return builtInPackages() }

// Has reports whether the package is in p.
func (p *Packages) Has(pkg string) bool { return p.imports[pkg] != nil }

// With returns p with a package that imports the given symbols, as defpkg does. A package may be defined again
// only with the same imports.
func (p *Packages) With(pkg string, symbols []Value) (*Packages, error) {
	if pkg == "" || pkg != upperASCII(pkg) || pkg == "LISP" {
		return nil, fmt.Errorf("%q cannot be the name of a package", pkg)
	}
	imported := newImports(symbols)
	for _, symbol := range symbols {
		if !symbol.IsSymbol() {
			return nil, fmt.Errorf("a package cannot import %v, which is not a symbol", symbol)
		}
		if namesake := imported.byName[symbol.SymbolName()]; namesake != symbol {
			return nil, fmt.Errorf("a package cannot import both %v and %v", symbol, namesake)
		}
		if symbol.SymbolName() == WitnessName {
			return nil, fmt.Errorf("a package cannot import %v", symbol)
		}
	}
	if old := p.imports[pkg]; old != nil {
		if !maps.Equal(old().byName, imported.byName) {
			return nil, fmt.Errorf("the package %q is already defined, with other imports", pkg)
		}
		return p, nil
	}
	extended := &Packages{maps.Clone(p.imports)}
	extended.imports[pkg] = func() *imports { return imported }
	return extended, nil
}

// WitnessName is the name of the symbol that pkg-witness returns. No package imports such a symbol.
const WitnessName = "ACL2-PKG-WITNESS"

// Imports returns the list of the symbols that the package imports. It reports false if p lacks the package.
func (p *Packages) Imports(pkg string) (_ Value, ok bool) {
	if !p.Has(pkg) {
		return Nil, false
	}
	return p.imports[pkg]().list(), true
}

// Intern returns the symbol that has the given symbol-name in the package. It reports false if p lacks the package.
func (p *Packages) Intern(name, pkg string) (_ Value, ok bool) {
	if pkg != acl2Package { // a symbol that ACL2 imports has a bare name too
		if !p.Has(pkg) {
			return Nil, false
		}
		if imported, ok := p.imports[pkg]().byName[name]; ok {
			return imported, true
		}
	}
	return symbolAt(pkg, name), true
}

// plainSymbol returns the symbol that a plain token stands for in the package. It reports false if p lacks the package.
func (p *Packages) plainSymbol(text, pkg string) (_ Value, ok bool) {
	if pkg == acl2Package || text[0] == ':' {
		return Symbol(text), true
	}
	imported := p.imports[pkg]
	if imported == nil {
		return Nil, false
	}
	return imported().plain.get(text, func(text string) Value {
		symbol, _ := p.Intern(upperASCII(text), pkg)
		return symbol
	}), true
}
