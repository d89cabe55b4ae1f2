package tptp

import "strings"

// A parser reads the statements of one file by recursive descent.
type parser struct {
	scanner
	reader *reader

	// These fields describe the statement that is being read.
	inClause bool           // variables need no quantifier
	scope    map[string]int // the index of each variable name that is in scope
	vars     int            // how many indexes have been allocated
	nesting  int

	distincts map[*Formula]bool // the conjunctions that were written as one $distinct, which cnf accepts as a literal
}

// statements reads the whole file, and the files that it includes.
func (p *parser) statements() ([]Statement, error) {
	var all []Statement
	p.distincts = map[*Formula]bool{}
	for p.next(); p.token.kind != endOfFile; {
		switch keyword := p.next(); keyword.text {
		case "cnf", "fof":
			all = append(all, p.statement(keyword.text == "cnf"))
		case "include":
			all = append(all, p.include()...)
		case "tff", "tcf", "thf", "tpi":
			p.fail(keyword.offset, ErrUnsupported, "only cnf and fof are read, and this is %s", keyword.text)
		default:
			p.fail(keyword.offset, ErrSyntax, "expected cnf, fof or include, found %v", keyword)
		}
	}
	return all, p.err
}

func (p *parser) statement(isClause bool) Statement {
	p.inClause, p.scope, p.vars = isClause, map[string]int{}, 0
	s := Statement{CNF: isClause}
	p.expect("(")
	s.Name = p.name()
	p.expect(",")
	s.Role = p.role()
	p.expect(",")
	if isClause {
		s.Formula = p.clause()
	} else {
		s.Formula = p.formula()
	}
	if p.accept(",") {
		p.skipUntil(")") // the source and other annotations do not affect the formula's meaning
	}
	p.expect(")")
	p.expect(".")
	return s
}

func (p *parser) name() string {
	if p.token.kind != word && p.token.kind != number {
		p.failExpecting("a name that begins with a lower-case letter or is in single quotes")
	}
	return p.next().text
}

// role reads a role, and drops any subrole: axiom-local is an axiom.
func (p *parser) role() Role {
	role := p.token
	switch Role(role.text) {
	case Conjecture, Question, NegatedConjecture,
		"axiom", "hypothesis", "definition", "assumption", "lemma", "theorem", "corollary", "plain", "unknown":
	case "type", "logic", "interpretation", "fi_domain", "fi_functors", "fi_predicates":
		p.fail(role.offset, ErrUnsupported, "the role %v is neither an assumption nor a conjecture", role)
	default:
		p.failExpecting("a role such as axiom, conjecture or negated_conjecture")
	}
	p.next()
	if strings.HasPrefix(p.token.text, "-") { // the scanner reads the -1 of axiom-1 as one token
		if p.accept("-") && p.token.text == "," {
			p.failExpecting("a subrole such as local")
		}
		p.skipUntil(",")
	}
	return Role(role.text)
}

// skipUntil skips tokens up to the first occurrence of end that is outside all brackets.
func (p *parser) skipUntil(end string) {
	var closers []string
	for len(closers) > 0 || p.token.text != end {
		switch text := p.token.text; text {
		case "(":
			closers = append(closers, ")")
		case "[":
			closers = append(closers, "]")
		case ")", "]", ".", "":
			if len(closers) == 0 {
				return
			}
			p.expect(closers[len(closers)-1])
			closers = closers[:len(closers)-1]
			continue
		}
		p.checkNesting(len(closers))
		p.next()
	}
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`)

// include reads an include directive and returns the statements that it brings in.
func (p *parser) include() []Statement {
	p.expect("(")
	file := p.token
	if file.kind != word {
		p.failExpecting("a file name in single quotes")
	}
	p.next()
	var selection []token
	wantsAll := !p.accept(",") || p.accept("*")
	if !wantsAll {
		selection = p.names()
	}
	if p.token.text == "," {
		p.fail(p.token.offset, ErrUnsupported, "an include into a name space")
	}
	p.expect(")")
	p.expect(".")
	if p.err != nil {
		return nil
	}
	included := p.follow(unescaper.Replace(strings.TrimSuffix(strings.TrimPrefix(file.text, "'"), "'")), file.offset)
	if wantsAll {
		return included
	}
	return p.selectByName(included, selection)
}

// names reads a list of names in square brackets, which may be empty.
func (p *parser) names() (names []token) {
	p.expect("[")
	for more := p.token.text != "]"; more; more = p.accept(",") {
		names = append(names, p.token)
		p.name()
	}
	p.expect("]")
	return names
}

func (p *parser) selectByName(included []Statement, names []token) []Statement {
	found := make(map[string]bool, len(names))
	for _, name := range names {
		found[name.text] = false
	}
	var selected []Statement
	for _, s := range included {
		if _, wanted := found[s.Name]; wanted {
			found[s.Name] = true
			selected = append(selected, s)
		}
	}
	for _, name := range names {
		if !found[name.text] {
			p.fail(name.offset, ErrInclude, "the included file has no statement named %v", name)
		}
	}
	return selected
}

// accept consumes the current token if its text is text, and reports whether it did.
func (p *parser) accept(text string) bool {
	if p.token.text != text {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.failExpecting(`"` + text + `"`)
	}
}

func (p *parser) failExpecting(what string) {
	p.fail(p.token.offset, ErrSyntax, "expected %s, found %v", what, p.token)
}

func (p *parser) checkNesting(depth int) {
	if depth > MaxNesting {
		p.fail(p.token.offset, ErrTooLarge, "nested more than %d deep", MaxNesting)
	}
}
