package lisp

import (
	"hash/fnv"
	"sync"
)

// As in ACL2, a character is a byte, and a string is a sequence of them.

func hashText(text string) uint32 {
	h := fnv.New32a()
	_, _ = h.Write([]byte(text))
	return h.Sum32()
}

var characters = sync.OnceValue(func() *[256]Value {
	all := new([256]Value)
	for code := range all {
		text := string([]byte{byte(code)})
		all[code] = atomValue(characterClass, hashText(text)+1, 0, &atom{text: text})
	}
	return all
})

// Char returns the character with the given code.
func Char(code byte) Value { return characters()[code] }

// Str returns the string whose characters are the bytes of text.
func Str(text string) Value {
	return atomValue(stringClass, hashText(text)+2, len(text), &atom{text: text})
}

// IsCharacter reports whether v is a character.
func (v Value) IsCharacter() bool { return v.class() == characterClass }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.class() == stringClass }

// Code returns the code of a character, or 0 if v is not a character.
func (v Value) Code() byte {
	if v.IsCharacter() {
		return v.atom().text[0]
	}
	return 0
}

// Text returns the bytes of a string, or "" if v is not a string.
func (v Value) Text() string {
	if v.IsString() {
		return v.atom().text
	}
	return ""
}

// characterNames are the names that may follow #\.
var characterNames = [...]struct {
	name string
	code byte
}{{"Space", ' '}, {"Tab", '\t'}, {"Newline", '\n'}, {"Page", '\f'}, {"Rubout", 127}, {"Return", '\r'}}

// upperASCII converts only the ASCII letters of text to upper case. ACL2 reads other letters as bytes, and so
// distinguishes their cases.
func upperASCII(text string) string { return shiftLetters(text, 'a', 'A') }

func lowerASCII(text string) string { return shiftLetters(text, 'A', 'a') }

func shiftLetters(text string, from, to byte) string {
	shifted := []byte(text)
	for i, c := range shifted {
		if c-from < 26 {
			shifted[i] = c - from + to
		}
	}
	return string(shifted)
}
