package tptp

import "github.com/tarai/tarai/examples/logic/term"

// bytesPerPair is what each disequation of a $distinct counts towards [MaxBytes], besides the text of its two terms.
const bytesPerPair = 48

// distinct reads $distinct(a,b,...) as the conjunction of a disequation for each pair of its arguments.
func (p *parser) distinct() *Formula {
	start := p.next().offset
	p.expect("(")
	args := p.arguments()

	others := int64(len(args) - 1)
	p.reader.bytes += others * (int64(p.token.offset-start) + int64(len(args))*bytesPerPair/2)
	if p.reader.bytes > MaxBytes {
		p.fail(start, ErrTooLarge, "with the pairs of this $distinct written out, the problem has more than %d MiB of text", MaxBytes>>20)
	}
	all := Combine(And)
	for i := 0; i < len(args) && p.err == nil; i++ {
		for _, other := range args[i+1:] {
			equation := &Formula{Atom: term.New(p.reader.signature.Equality(), args[i], other)}
			all.Operands = append(all.Operands, Combine(Not, equation))
		}
	}
	p.distincts[all] = true
	return all
}
