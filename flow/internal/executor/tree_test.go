//go:build unix

package executor

import (
	"archive/tar"
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A treeModel maps each name in a tree to "folder", "-> TARGET" or a file's text. A text that begins with "#!"
// is executable.
type treeModel map[string]string

func (m treeModel) write(t require.TestingT, dir string) string {
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		path, content := filepath.Join(dir, name), m[name]
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case isLink:
			require.NoError(t, os.Symlink(target, path))
		case content == "folder":
			require.NoError(t, os.Mkdir(path, 0o700))
		case strings.HasPrefix(content, "#!"):
			require.NoError(t, os.WriteFile(path, []byte(content[2:]), 0o700))
		default:
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return dir
}

func drawTree(t *rapid.T) treeModel {
	m, folders := treeModel{}, []string{"."}
	for range rapid.IntRange(0, 4).Draw(t, "entries") {
		name := path.Join(rapid.SampledFrom(folders).Draw(t, "folder"), rapid.SampledFrom([]string{"a", ".b", "\xff\n"}).Draw(t, "name"))
		if _, taken := m[name]; !taken {
			if m[name] = rapid.SampledFrom([]string{"folder", "", "a", "#!a", "-> a", "-> ."}).Draw(t, "content"); m[name] == "folder" {
				folders = append(folders, name)
			}
		}
	}
	return m
}

func digestOfTree(t require.TestingT, dir string) string {
	digest, err := DigestTree(dir, Digest)
	require.NoError(t, err)
	return digest
}

// A digest identifies a tree's content, which packing and copying keep.
func TestTreesAreEqualExactlyIfTheirDigestsAre(t *testing.T) {
	dir, seen := filepath.Join(t.TempDir(), "trees"), map[string]treeModel{}
	rapid.Check(t, func(t *rapid.T) {
		require.NoError(t, os.RemoveAll(dir))
		model := drawTree(t)
		digest := digestOfTree(t, model.write(t, dir+"/made"))
		if earlier, found := seen[digest]; found {
			require.Equal(t, earlier, model)
		}
		seen[digest] = model

		var archive bytes.Buffer
		require.NoError(t, PackTree(&archive, dir+"/made"))
		require.NoError(t, UnpackTree(&archive, dir+"/unpacked"))
		require.NoError(t, copyTree(dir+"/unpacked", dir+"/copied", 0))
		require.Equal(t, digest, digestOfTree(t, dir+"/copied"))
	})
}

func TestTheDigestOfATreeDoesNotChange(t *testing.T) {
	dir := treeModel{"a": "folder", "a/b": "text", "c": "#!text", "d": "-> a/b"}.write(t, t.TempDir())
	assert.Equal(t, "ab62e53bba2748e78443256627812976fee7279ed03ea82a1075ca21f450ad48", digestOfTree(t, dir))
}

func TestALinkThatLeadsOutOfATreeStandsForItsTarget(t *testing.T) {
	dir := treeModel{
		"data": "text", "more": "folder", "more/inner": "-> outer", "more/outer": "-> ../data",
		"tree": "folder", "tree/file": "-> ../data", "tree/folder": "-> ../more", "tree/here": "-> .", "tree/roundabout": "-> here/../data",
	}.write(t, t.TempDir())
	want := digestOfTree(t, treeModel{
		"file": "text", "folder": "folder", "folder/inner": "-> outer", "folder/outer": "text", "here": "-> .", "roundabout": "text",
	}.write(t, t.TempDir()))
	assert.Equal(t, want, digestOfTree(t, dir+"/tree"))

	require.NoError(t, detachTree(dir+"/tree", dir))
	assert.True(t, isLink(dir+"/more/outer"), "nothing outside the tree is changed")
	require.NoError(t, errors.Join(os.Remove(dir+"/data"), os.RemoveAll(dir+"/more")))
	assert.Equal(t, want, digestOfTree(t, dir+"/tree"))
}

func TestWhatCannotBeInATreeIsNamed(t *testing.T) {
	for script, want := range map[string]string{
		"mkfifo o/pipe":         "pipe is not a regular file",
		"ln -s ../absent o/l":   "a link to ../absent cannot be followed",
		"ln -s .. o/up":         "contains itself",
		"rmdir o":               "has been removed",
		"rmdir o; ln -s /tmp o": "no longer a folder",
	} {
		assert.Contains(t, runScript(t, newLoggingLocal(t, t.TempDir()), Job{Trees: []string{"o"}}, script).Failure, want)
	}
}

func TestAnOutputTreeDoesNotDependOnItsJobsFolder(t *testing.T) {
	dir := treeModel{"in": "folder", "in/ref": "ACGT"}.write(t, t.TempDir())
	job := Job{Inputs: []Input{{Name: "in", Path: dir + "/in", Tree: true}}, Trees: []string{"a/out"}}
	r := runScript(t, newLoggingLocal(t, t.TempDir()), job, `cd a/out; ln -s ../../in/ref .; echo >index; ln -s "$PWD/index" alias; chmod 500 .`)
	want := digestOfTree(t, treeModel{"ref": "ACGT", "index": "\n", "alias": "\n"}.write(t, t.TempDir()))
	require.Equal(t, []Output{{Name: "a/out", Digest: want, Tree: true}}, r.Outputs, r.Failure)
	require.NoError(t, MoveTree(r.Folder+"/a/out", dir+"/out"))
	require.NoError(t, RemoveFolder(r.Folder))
	assert.Equal(t, want, digestOfTree(t, dir+"/out"))
}

func TestAKnownTreeNoticesEveryChange(t *testing.T) {
	changes := map[string]bool{
		"echo new >a/b": true, "mv a/b a/c": true, "chmod +x a/b": true, "mkdir a/empty": true, "ln -sfn c link": true, "echo new >../outside": true,
		"touch a/b": false, "touch x; rm x": false,
	}
	trees := map[string]string{}
	for script := range changes {
		model := treeModel{"outside": "old\n", "tree": "folder", "tree/a": "folder", "tree/a/b": "old\n", "tree/link": "-> a", "tree/out": "-> ../outside"}
		trees[script] = model.write(t, t.TempDir()) + "/tree"
	}
	for script, dir := range trees {
		stamp, err := TreeStamp(dir)
		require.NoError(t, errors.Join(err, stamp.Settle(t.Context())))
		known, err := NewKnownTree(dir, Digest)
		require.NoError(t, err)
		require.NotNil(t, known.stamp.Load())
		require.True(t, known.Unchanged())
		change := exec.Command("sh", "-c", script)
		change.Dir = dir
		require.NoError(t, change.Run())
		assert.Equal(t, !changes[script], known.Unchanged(), script)
	}
}

// The move is stopped at each of its renames, by a crash and by an error.
func TestAMovedTreeIsNeverPartlyThere(t *testing.T) {
	oldTree, newTree := treeModel{"a": "old", "gone": "old"}, treeModel{"a": "new"}
	oldDigest, newDigest := digestOfTree(t, oldTree.write(t, t.TempDir())), digestOfTree(t, newTree.write(t, t.TempDir()))
	for stopAt := range 3 {
		for _, crash := range []bool{false, true} {
			dir, renames := t.TempDir(), 0
			to := oldTree.write(t, dir+"/out")
			move := func() error {
				return moveTree(newTree.write(t, t.TempDir()), to, func(from, to string) error {
					if renames++; renames != stopAt+1 {
						return os.Rename(from, to)
					} else if crash {
						panic("crash")
					}
					return syscall.EXDEV
				})
			}
			if crash {
				require.Panics(t, func() { _ = move() })
			} else if err := move(); stopAt == 0 {
				require.NoError(t, err)
				assert.Equal(t, newDigest, digestOfTree(t, to), "it has been copied")
				continue
			} else {
				require.Error(t, err)
			}
			if crash && stopAt == 2 {
				assert.NoDirExists(t, to)
			} else {
				assert.Equal(t, oldDigest, digestOfTree(t, to))
			}
			require.NoError(t, move())
			assert.Equal(t, newDigest, digestOfTree(t, to))
			assert.Equal(t, []string{"out"}, namesIn(t, dir))
		}
	}
}

func TestAnArchiveCannotLeadOutOfItsFolder(t *testing.T) {
	link := func(name, target string) tar.Header {
		return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
	}
	for name, headers := range map[string][]tar.Header{
		"a name":             {{Typeflag: tar.TypeReg, Name: "../x"}},
		"a link":             {link("l", "..")},
		"a link in a link":   {link("here", "."), link("here/l", "..")},
		"a hard link":        {{Typeflag: tar.TypeLink, Name: "l", Linkname: "../x"}},
		"a file over a link": {link("l", "x"), {Typeflag: tar.TypeReg, Name: "l"}},
	} {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for _, h := range headers {
			require.NoError(t, w.WriteHeader(&h))
		}
		require.NoError(t, w.Close())
		dir := t.TempDir()
		assert.Error(t, UnpackTree(&archive, dir+"/tree"), name)
		assert.Equal(t, []string{"tree"}, namesIn(t, dir))
	}
}

func TestAFailedFolderIsPackedUpToALimit(t *testing.T) {
	dir := treeModel{"a": "folder", "a/core": strings.Repeat("x", 9000), "a/link": "-> ../notes", "input": "-> ../absent", "notes": "why"}.write(t, t.TempDir())
	require.NoError(t, syscall.Mkfifo(dir+"/pipe", 0o600))
	var archive bytes.Buffer
	require.NoError(t, PackFailedFolder(&archive, dir, 4000))
	to := t.TempDir()
	require.NoError(t, UnpackTree(&archive, to))
	names, err := TreeFiles(to)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "a/link", "notes", leftOutNote}, names)
	assert.Contains(t, readText(t, to+"/"+leftOutNote), `8.8 KiB  "a/core"`)
}
