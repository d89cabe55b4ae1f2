package lisp

import (
	"errors"
	"math/big"
	"slices"
	"strings"
)

// ACL2 writes each object of a certificate in a binary format: a table of atoms, sorted by kind, and then conses whose
// halves are indexes into the table. This file reads version 3 of that format.

const serializedMagic = "\xac\x12\x0b\xc9"

// These limits keep a damaged object from taking much time or memory.
const (
	maxSerializedValues = 2 * MaxSize
	maxSerializedDigits = 10_000 // of an integer, in base 128
)

// SplitSerialized returns the objects of a text in ACL2's binary format, so that only those of interest need be read.
func SplitSerialized(text string) []string { return strings.Split(text, "#Z"+serializedMagic)[1:] }

// ReadSerialized returns the value of one of the objects that [SplitSerialized] returns.
func ReadSerialized(object string) (Value, error) {
	d := decoder{text: object}
	root := d.count() // which is the last value, unless it is an atom
	d.values = append(make([]Value, 0, min(root, len(object), maxSerializedValues)+2), Nil, T)
	for _, read := range []func() Value{
		d.natural,
		d.rational,
		func() Value { return Complex(d.rational(), d.rational()) },
		func() Value { return Char(d.byte()) },
		func() Value { return Str(d.string()) },
	} {
		d.readAll(read)
	}
	for n := d.count(); n > 0 && !d.failed; n-- {
		home := d.string()
		d.readAll(func() Value { return symbolAt(home, d.string()) })
	}
	d.readAll(func() Value { return Cons(d.at(d.count()/2), d.at(d.count())) })
	for d.count() != 0 { // the index and the size of a fast association list
		d.count()
	}
	v := d.at(root)
	if d.failed || !strings.HasPrefix(d.text, serializedMagic) {
		return Nil, errors.New("this is not in ACL2's binary format")
	}
	return v, nil
}

// A decoder reads one object. After it has failed, it reads only zeros.
type decoder struct {
	text   string
	values []Value
	failed bool
}

func (d *decoder) take(n int) (taken string) {
	if d.failed = d.failed || n > len(d.text); !d.failed {
		taken, d.text = d.text[:n], d.text[n:]
	}
	return taken
}

func (d *decoder) byte() byte {
	if b := d.take(1); b != "" {
		return b[0]
	}
	return 0
}

// digits reads the digits of a number in base 128, the lowest first. All but the last have their high bit set.
func (d *decoder) digits() string {
	n := 0
	for n < len(d.text) && d.text[n] >= 0x80 {
		n++
	}
	return d.take(n + 1)
}

// count reads a length or an index.
func (d *decoder) count() (n int) {
	digits := d.digits()
	if d.failed = d.failed || len(digits) > 4; d.failed {
		return 0
	}
	for i := range len(digits) {
		n |= int(digits[i]&0x7f) << (7 * i)
	}
	return n
}

func (d *decoder) natural() Value {
	digits := d.digits()
	if d.failed = d.failed || len(digits) > maxSerializedDigits; d.failed {
		return Int(0)
	}
	octets := make([]byte, len(digits)+1) // the lowest first
	for i := range len(digits) {
		shifted := uint16(digits[i]&0x7f) << (7 * i % 8)
		octets[7*i/8] |= byte(shifted)
		octets[7*i/8+1] |= byte(shifted >> 8)
	}
	slices.Reverse(octets)
	n := new(big.Int).SetBytes(octets)
	return FromBig(n)
}

func (d *decoder) rational() Value {
	isNegative, magnitude := d.count() == 1, Divide(d.natural(), d.natural())
	if isNegative {
		return Negate(magnitude)
	}
	return magnitude
}

// string reads a string. The lowest bit of its length, like that of the index of a car, is a flag for ACL2's own use.
func (d *decoder) string() string { return d.take(d.count() / 2) }

func (d *decoder) at(index int) Value {
	if d.failed = d.failed || index >= len(d.values); d.failed {
		return Nil
	}
	return d.values[index]
}

// readAll reads a count, and adds that many values to the table.
func (d *decoder) readAll(read func() Value) {
	n := d.count()
	for d.failed = d.failed || len(d.values)+n > maxSerializedValues; n > 0 && !d.failed; n-- {
		d.values = append(d.values, read())
	}
}
