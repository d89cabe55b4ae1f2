package tarai_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.*?)\s*$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// markdownLinks returns the targets of a page's links and images, except those that name a URL scheme.
func markdownLinks(page string) (targets []string) {
	prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), "")
	for _, match := range linkTarget.FindAllStringSubmatch(prose, -1) {
		if !strings.Contains(match[1], ":") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// markdownAnchors returns the anchors that GitHub gives to a page's headings.
func markdownAnchors(page string) (anchors []string) {
	repeats := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		n := repeats[anchor]
		repeats[anchor]++
		if n > 0 {
			anchor = fmt.Sprintf("%s-%d", anchor, n)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// markdownPages returns the text of each Markdown file in the repository, by path.
func markdownPages(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && (d.Name() == ".git" || d.Name() == "testdata"):
			return fs.SkipDir
		case filepath.Ext(path) != ".md":
			return nil
		}
		text, err := os.ReadFile(path)
		pages[path] = string(text)
		return err
	}))
	return pages
}

func TestMarkdownLinksResolve(t *testing.T) {
	pages := markdownPages(t)
	require.Contains(t, pages, "README.md")
	for path, page := range pages {
		for _, link := range markdownLinks(page) {
			file, anchor, hasAnchor := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, "%s links to %s", path, link) && hasAnchor {
				assert.Contains(t, markdownAnchors(pages[target]), anchor, "%s links to %s", path, link)
			}
		}
	}
}

func TestMarkdownIsReadAsGitHubReadsIt(t *testing.T) {
	const page = "# 8. `Abort` never waits\n" +
		"[a](a.md#b), [`c`](#d), `f[i](x)`, [e](https://example.com) and ![g](g.svg)\n" +
		"```sh\n# a comment, and f[i](x)\n```\n" +
		"## Limits\n## Limits\n"
	assert.Equal(t, []string{"a.md#b", "#d", "g.svg"}, markdownLinks(page))
	assert.Equal(t, []string{"8-abort-never-waits", "limits", "limits-1"}, markdownAnchors(page))
}
