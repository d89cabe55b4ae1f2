package roo

// maxCells limits the size of a conclusion, which can be exponential in the size of its premises.
const maxCells = 1 << 16

// A builder appends instances of terms to a buffer, and numbers their variables in order of first appearance. A
// row that it has returned stays valid until cutTo truncates the buffer.
type builder struct {
	cells   flat
	start   int      // where the current row starts in cells
	renamed []symbol // the new name of each variable of the substitution; zero if it has not appeared
	seen    []int    // the variables that have appeared
	from    *substitution
}

func newBuilder() builder { return builder{cells: scratch[cell](), seen: scratch[int]()} }

// begin starts a new row, whose terms will be instantiated by s.
func (b *builder) begin(s *substitution) {
	for _, v := range b.seen {
		b.renamed[v] = 0
	}
	b.start, b.seen, b.from = len(b.cells), b.seen[:0], s
	b.renamed = atLeast(b.renamed, len(s.values))
}

// end returns the row, or false if it is too large or the run has ended.
func (b *builder) end() (flat, bool) {
	row := b.cells[b.start:]
	return row, b.from.meter.Spend(1+len(row)) && !b.full()
}

func (b *builder) full() bool { return len(b.cells)-b.start > maxCells }

// renamedVars returns the number of variables in the row.
func (b *builder) renamedVars() int { return len(b.seen) }

func (b *builder) cutTo(length int) { b.cells = b.cells[:length] }

// add appends the instance of the term at the start of t, whose variables are at base.
func (b *builder) add(t flat, base int) {
	if t.head().isVar() {
		if t, base = b.from.resolve(t, base); t.head().isVar() {
			b.variable(base + t.head().variable())
			return
		}
	}
	at := b.open(t.head())
	for i := 1; i < int(t[0].size) && !b.full(); i += int(t[i].size) {
		b.add(t[i:], base)
	}
	b.close(at)
}

func (b *builder) variable(v int) {
	if b.renamed[v] == 0 {
		b.renamed[v] = ^symbol(len(b.seen))
		b.seen = append(b.seen, v)
	}
	b.cells = append(b.cells, cell{b.renamed[v], 1})
}

// open starts a term. Everything that is appended before the matching call of close is its arguments.
func (b *builder) open(head symbol) (at int) {
	b.cells = append(b.cells, cell{symbol: head})
	return len(b.cells) - 1
}

func (b *builder) close(at int) { b.cells[at].size = int32(len(b.cells) - at) }

// addReplaced is like add, but replaces the subterm at cell at with other.
func (b *builder) addReplaced(t flat, base, at int, other binding) {
	if at == 0 {
		b.add(other.term, other.base)
		return
	}
	opened := b.open(t.head())
	for i := 1; i < len(t) && !b.full(); i += int(t[i].size) {
		if arg := t.at(i); i <= at && at < i+len(arg) {
			b.addReplaced(arg, base, at-i, other)
		} else {
			b.add(arg, base)
		}
	}
	b.close(opened)
}

// addExcept adds all the literals but one.
func (b *builder) addExcept(literals []flat, base, except int) {
	for i, l := range literals {
		if i != except && !b.full() {
			b.add(l, base)
		}
	}
}

// addRewritten adds all the literals, but replaces the subterm at cell at of the literal target with other.
func (b *builder) addRewritten(literals []flat, base, target, at int, other binding) {
	b.addExcept(literals[:target], base, -1)
	b.addReplaced(literals[target], base, at, other)
	b.addExcept(literals[target+1:], base, -1)
}
