package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// script returns what the shell is given for a stage. n is its chunk, or for a join, how many there are.
func (s *stage) script(name string, n int) (command string, err error) {
	switch command = s.command; s.role {
	case chunk:
		command = number(command, n)
	case joins:
		command, err = repeat(command, n)
	}
	if err != nil {
		return "", err
	}
	return fill(command, name)
}

var chunkMark = regexp.MustCompile(`\$\{\w+##|##`)

// number puts n for each "##" but the shell's own, in ${x##pattern}.
func number(command string, n int) string {
	return chunkMark.ReplaceAllStringFunc(command, func(found string) string {
		if found != "##" {
			return found
		}
		return strconv.Itoa(n)
	})
}

// repeat puts n numbered copies of the text for each "@(text)", with spaces between.
func repeat(command string, n int) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(command, "@(")
		if out.WriteString(before); !found {
			return out.String(), nil
		}
		depth := 1
		end := strings.IndexFunc(rest, func(r rune) bool {
			switch r {
			case '(':
				depth++
			case ')':
				depth--
			}
			return depth == 0
		})
		if end < 0 {
			return "", errors.New(`the command of the join has a "@(" with no ")"`)
		}
		if int64(out.Len())+int64(n)*int64(end) > maxJoinBytes {
			return "", fmt.Errorf("the command of the join would be longer than %d MiB", maxJoinBytes>>20)
		}
		copies := make([]string, n)
		for i := range copies {
			copies[i] = number(rest[:end], i)
		}
		out.WriteString(strings.Join(copies, " "))
		command = rest[end+1:]
	}
}
