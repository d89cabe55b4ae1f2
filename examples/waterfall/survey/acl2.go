package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var (
	loaded     = regexp.MustCompile(`took ([0-9.]+)\s+:EOF`)
	certifying = regexp.MustCompile(`(?im)^\s*\(certify-book`)
	leaving    = regexp.MustCompile(`(?im)^\s*\((value :q|lp)\)`) // these leave ACL2's loop, and enter it again
)

// timeACL2 returns the seconds that ACL2 takes to prove a book, with its output off, or zero if it cannot. Like the
// waterfall, ACL2 first runs the book's portcullis. It makes only the first of the passes of certify-book.
func timeACL2(ctx context.Context, path string) float64 {
	quoted := func(s string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"` }
	script, err := os.CreateTemp("", "survey*.lisp")
	if err != nil {
		return 0
	}
	defer func() { _ = os.Remove(script.Name()) }()
	text, err := os.ReadFile(path)
	_, _ = fmt.Fprintf(script, "(set-cbd %s)\n%s\n%s", quoted(filepath.Dir(path)+"/"), portcullis(path), text)
	if script.Close() != nil || err != nil {
		return 0
	}
	cmd := exec.CommandContext(ctx, "acl2")
	cmd.Dir = os.TempDir()
	cmd.Stdin = strings.NewReader(`(set-gag-mode nil)
(set-inhibit-output-lst '(proof-tree prove event summary warning observation))
(time$ (ld ` + quoted(script.Name()) + ` :ld-error-action :error) :msg "took ~st~%")`)
	printed, _ := cmd.Output() // nothing matches after an error
	match := loaded.FindSubmatch(printed)
	if match == nil {
		return 0
	}
	seconds, _ := strconv.ParseFloat(string(match[1]), 64)
	return seconds
}

// portcullis returns the commands that come before a book.
func portcullis(book string) string {
	stem := strings.TrimSuffix(book, ".lisp")
	for _, path := range []string{stem + ".acl2", filepath.Join(filepath.Dir(book), "cert.acl2")} {
		if text, err := os.ReadFile(path); err == nil {
			return leaving.ReplaceAllString(certifying.Split(string(text), 2)[0], "")
		}
	}
	return ""
}
