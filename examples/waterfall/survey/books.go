package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const maxLines = 450

// A book is what the survey knows of a file without the prover, which may be unable to read it.
type book struct {
	path     string // relative to the folder of books
	theorems int    // that it states as events, and not through macros
	includes bool
}

// choose returns the books to try.
func (s *survey) choose() (books []book, err error) {
	certs := cmp.Or(s.certs, s.books)
	var paths []string
	err = fs.WalkDir(os.DirFS(certs), ".", func(path string, _ fs.DirEntry, err error) error {
		if name, isCertificate := strings.CutSuffix(path, ".cert"); isCertificate {
			paths = append(paths, name+".lisp")
		}
		return err
	})
	if s.including > 0 {
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	}
	for _, path := range paths {
		text, err := os.ReadFile(filepath.Join(s.books, path))
		if err != nil || !s.every && strings.Count(string(text), "\n") >= maxLines {
			continue // some books are generated, and have no source
		}
		if b := scan(path, string(text)); s.every || b.includes == (s.including > 0) {
			if books = append(books, b); len(books) == s.including {
				break
			}
		}
	}
	if err == nil && len(books) == 0 {
		err = fmt.Errorf("%s has no certificate of such a book", certs)
	}
	return books, err
}

var token = regexp.MustCompile(`(?s)#\|.*?\|#|;[^\n]*|"(?:\\.|[^"\\])*"|#\\.|\|[^|]*\||[()]|[^\s()";]+`)

// scan counts a book's theorems, and notes whether it includes another.
func scan(path, text string) book {
	b := book{path: path}
	var holdsEvents []bool // for each open list
	atHead := false
	for _, word := range token.FindAllString(strings.ToLower(text), -1) {
		if word[0] == ';' || strings.HasPrefix(word, "#|") {
			continue
		}
		head := ""
		if atHead {
			head = strings.TrimPrefix(word, "acl2::")
		}
		switch atHead = word == "("; {
		case word == "(":
			holdsEvents = append(holdsEvents, false)
		case word == ")":
			holdsEvents = holdsEvents[:max(len(holdsEvents)-1, 0)]
		case head == "include-book":
			b.includes = true
		case head == "local" || head == "encapsulate" || head == "progn" || head == "with-output":
			holdsEvents[len(holdsEvents)-1] = true
		case head == "defthm" || head == "defthmd" || head == "thm":
			if !slices.Contains(holdsEvents[:len(holdsEvents)-1], false) {
				b.theorems++
			}
		}
	}
	return b
}
