package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A test is an entry of a suite's index.
type test struct {
	ID, Doc    string
	Tool, Job  string // absolute paths; Tool may end in a fragment such as #main, and Job may be empty
	Tags       []string
	ShouldFail bool
	Output     any
	needs      need
}

// A need is what a test needs besides the runner.
type need int

const (
	needsNothing need = iota
	needsContainer
	needsNetwork
	needCount
)

const maxImportDepth = 20

func readSuite(folder string) ([]test, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{
		"conformance_tests.yaml", "conformance_test_v1.0.yaml", "v1.0/conformance_test_v1.0.yaml",
	} {
		index := filepath.Join(folder, name)
		if _, err := os.Stat(index); err == nil {
			return readIndex(index, 0)
		}
	}
	return nil, fmt.Errorf("%s has no conformance_tests.yaml or conformance_test_v1.0.yaml", folder)
}

func readIndex(path string, depth int) (tests []test, err error) {
	if depth > maxImportDepth {
		return nil, fmt.Errorf("%s imports itself", path)
	}
	entries, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	for i, item := range value.List(entries) {
		entry, _ := item.(value.Object)
		if index := pathIn(entry, "$import", path); index != "" {
			imported, err := readIndex(index, depth+1)
			if err != nil {
				return nil, err
			}
			tests = append(tests, imported...)
			continue
		}
		t, err := newTest(entry, path)
		if err != nil {
			return nil, fmt.Errorf("%s, entry %d: %w", path, i+1, err)
		}
		t.ID = cmp.Or(t.ID, strconv.Itoa(i+1))
		tests = append(tests, t)
	}
	return tests, nil
}

func newTest(entry value.Object, index string) (t test, err error) {
	t = test{
		ID:   cmp.Or(value.String(entry, "id"), value.String(entry, "label")), // older indexes have numbers as ids
		Doc:  value.String(entry, "doc"),
		Tool: pathIn(entry, "tool", index), Job: pathIn(entry, "job", index),
		ShouldFail: entry["should_fail"] == true, Output: entry["output"],
	}
	for _, tag := range value.List(entry["tags"]) {
		t.Tags = append(t.Tags, fmt.Sprint(tag))
	}
	// A test that should fail must not pass because its files are missing.
	tool := withoutFragment(t.Tool)
	for _, file := range []string{tool, cmp.Or(t.Job, tool)} {
		if _, err := os.Stat(file); err != nil {
			return t, fmt.Errorf("its tool or its job is missing: %w", err)
		}
	}
	if slices.Contains(t.Tags, "networkaccess") {
		t.needs = needsNetwork
	} else if seen := (containerSearch{}); seen.inFile(tool, false) || seen.inFile(t.Job, false) {
		t.needs = needsContainer
	}
	output, _ := t.Output.(value.Object)
	if imported := pathIn(output, "$import", index); imported != "" {
		t.Output, err = readYAML(imported)
	}
	return t, err
}

// pathIn returns the path in a field of o, which is in the given file. It returns "" if there is none.
func pathIn(o value.Object, field, file string) string {
	path := value.String(o, field)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

func withoutFragment(path string) string {
	if i := strings.LastIndexByte(path, '#'); i >= len(filepath.Dir(path)) {
		return path[:i]
	}
	return path
}

// readYAML returns the content of a file as a value. It does not use the runner's loader, which is under test.
func readYAML(path string) (v any, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	} else if err = yaml.Unmarshal(data, &v); err == nil {
		data, err = json.Marshal(v)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return value.ParseJSON(data)
}

// A containerSearch looks for a DockerRequirement that is not a hint. It holds the files that it has visited.
type containerSearch map[string]bool

func (seen containerSearch) inFile(path string, required bool) bool {
	if seen[path] {
		return false
	}
	seen[path] = true
	v, err := readYAML(path)
	return err == nil && seen.inValue(v, path, required) // some tests have files that are broken on purpose
}

// inValue searches a part of a file. The flag says whether that part is in a list of requirements.
func (seen containerSearch) inValue(v any, file string, required bool) bool {
	const docker = "DockerRequirement"
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return seen.inValue(item, file, required) })
	case value.Object:
		if _, ok := v[docker]; required && (ok || v["class"] == docker) {
			return true
		}
		return slices.ContainsFunc(value.Fields(v), func(field string) bool {
			if path := pathIn(v, field, file); path != "" && (field == "run" || field == "$import") {
				return seen.inFile(withoutFragment(path), required)
			}
			return seen.inValue(v[field], file, field == "requirements" || field == "cwl:requirements")
		})
	}
	return false
}
