package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyEventsCountAsTheorems(t *testing.T) {
	const text = `(in-package "ACL2") ; (defthm commented t)
#| (include-book "old") |#
(DEFTHM a (equal #\( #\())
(encapsulate () (local (defthmd b t)) (thm "(defthm quoted t)"))
(defmacro m () '(defthm template t))`
	assert.Equal(t, book{path: "p", theorems: 3}, scan("p", text))
	assert.True(t, scan("p", `(local (acl2::include-book "x"))`).includes)
}

func TestTheoremsThatWereNeverReachedCountAsFailures(t *testing.T) {
	summary := summarise([]result{
		newResult(book{path: "cut", theorems: 5}, "line 1: note: unused\na: proved\nb: failed\n  line 4: unsupported: x\n", false),
		newResult(book{path: "macros", theorems: 1}, "a: proved\nb: proved\n", true),
		newResult(book{path: "empty"}, "", true),
	})
	assert.Contains(t, summary, "theorems proved: 3 of 7 (42.9%)\nbooks whole: 2 of 3 (66.7%)\nbooks with theorems whole: 1 of 2 (50.0%)\n")
	assert.Contains(t, summary, "1     4  unsupported: x  [cut]")
}

func TestOnlyAFailureStopsABook(t *testing.T) {
	failures := 0
	printed := transcript{atFailure: func() { failures++ }}
	_, _ = io.WriteString(&printed, "line 1: note: unused\na: proved\n")
	assert.Zero(t, failures)
	_, _ = io.WriteString(&printed, "b: failed\n  stuck on:\n    nil\n  gave up because a subgoal is false\n")
	assert.Equal(t, 1, failures)
}

func TestAPortcullisEndsWhereItsBookIsCertified(t *testing.T) {
	folder := t.TempDir()
	const commands = "(value :q)\n(lp)\n(include-book \"m\")\n(certify-book \"b\" ?)\n(exit)"
	require.NoError(t, os.WriteFile(filepath.Join(folder, "cert.acl2"), []byte(commands), 0o600))
	assert.Equal(t, `(include-book "m")`, strings.TrimSpace(portcullis(filepath.Join(folder, "b.lisp"))))
}
