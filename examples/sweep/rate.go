package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarai/tarai/flow"
)

const largestCase = 1 << 20

// plainRate returns a file that contains only the rate of a case. That is the case's own file if it contains
// nothing else, and otherwise a temporary file. Without this step, awk would read a byte-order mark or a comment
// as 0, and "2,8" as 2.
func plainRate(ctx context.Context, file *flow.File) (*flow.File, error) {
	path, err := file.Path(ctx)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > largestCase {
		return nil, fmt.Errorf("%s: a case may have at most 1 MiB", file)
	}
	saved, err := file.Read(ctx)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(saved))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	rate, err := parseRate(file.String(), text)
	if err != nil || strings.TrimSuffix(string(saved), "\n") == rate {
		return file, err
	}
	plain := flow.Temp("the rate of " + file.String())
	flow.Start(ctx, flow.App{Command: []string{"printf", `%s\n`, rate}, Stdout: plain})
	return plain, nil
}

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

// parseRate returns the one number in the text of a case. The text may also have blank lines, and comments after
// "#".
func parseRate(name, text string) (rate string, err error) {
	for i, line := range lineEnd.Split(text, -1) {
		line, _, _ = strings.Cut(line, "#")
		switch line = strings.TrimSpace(line); {
		case line == "":
		case !decimal.MatchString(line):
			return "", fmt.Errorf("%s:%d: %+.40q is not a number such as 2.8", name, i+1, line)
		case rate != "":
			return "", fmt.Errorf("%s:%d: a second rate: give each a file of its own", name, i+1)
		default:
			rate = line
		}
	}
	if rate == "" {
		return "", fmt.Errorf("%s: it has no rate", name)
	}
	return rate, nil
}
