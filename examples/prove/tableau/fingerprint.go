package tableau

import "github.com/tarai/tarai/examples/logic/unify"

// A fingerprint samples the symbols at up to eight positions of an atom, with a byte for each. Comparing two
// fingerprints takes three instructions, and rules out most pairs of atoms that would fail to unify.
type fingerprint struct {
	symbols uint64
	known   uint64 // all ones in the bytes whose position holds a symbol
}

const fingerprintSlots = 8

func fingerprintOf(b *unify.Bindings, atom unify.Ref) fingerprint {
	var f fingerprint
	f.sampleArgs(b, atom, 0, fingerprintSlots)
	return f
}

// sampleArgs divides n slots among the arguments of r. So the position that a slot stands for depends on the
// symbols above it. That is safe, because two atoms that differ in those symbols do not unify anyway.
func (f *fingerprint) sampleArgs(b *unify.Bindings, r unify.Ref, slot, n uint) {
	args := min(uint(len(r.Term.Args)), n)
	for i := range args {
		share := uint(1)
		if n > args-i { // division is slow
			share = n / (args - i)
		}
		if arg := b.Walk(r.Arg(int(i))); !arg.Term.IsVar() {
			f.symbols |= uint64(uint8(arg.Term.Symbol.ID)) << (8 * slot)
			f.known |= 0xff << (8 * slot)
			if share > 1 && len(arg.Term.Args) > 0 {
				f.sampleArgs(b, arg, slot+1, share-1)
			}
		}
		slot, n = slot+share, n-share
	}
}

// clashes reports true only if the two atoms do not unify.
func (f fingerprint) clashes(g fingerprint) bool { return (f.symbols^g.symbols)&f.known&g.known != 0 }
