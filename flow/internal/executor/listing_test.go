package executor

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeyHashesWhatTheVerbQPrints(t *testing.T) {
	lists := [][]string{nil, {""}, {"a b", "é\u200b", `"\`}}
	for c := range 256 {
		lists = append(lists, []string{"x", string([]byte{byte(c)})})
	}
	for _, list := range lists {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", list))
		assert.Equal(t, fmt.Sprintf("%x", sum[:16]), Key(list...), list)
	}
}

func TestAListingGivesEachFolderTheDigestOfItsTree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for range 60 { // these names sort on both sides of a slash
		name := "out"
		for range 1 + random.IntN(3) {
			name = path.Join(name, []string{"a", "a-", "a.b", "a0", "b"}[random.IntN(5)])
		}
		if os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o700) == nil && len(name)%3 > 0 {
			mode := 0o600 | os.FileMode(random.IntN(2))<<6
			_ = os.WriteFile(filepath.Join(dir, name), []byte(name), mode) // it may be a folder
		}
	}
	out, err := collectWorkFolder(&Job{WorkFolder: "out"}, folderPaths{dir, dir}, 0)
	require.NoError(t, err)
	require.Greater(t, len(out.Listing.Entries), 10)
	for _, e := range append(out.Listing.Entries, Entry{Name: ".", Kind: FolderEntry}) {
		if e.Kind == FolderEntry {
			want, err := DigestTree(filepath.Join(dir, "out", string(e.Name)), Digest)
			require.NoError(t, err)
			assert.Equal(t, want, out.Listing.FolderDigest(string(e.Name)), e.Name)
		}
	}
}

func TestASpareFolderKeepsOnlyTheUntouchedSubfoldersThatAreWanted(t *testing.T) {
	l := &Local{ScratchDir: t.TempDir()}
	dir, err := l.NewFolder()
	require.NoError(t, err)
	for _, name := range []string{"wanted", "unwanted", "used/inner", "locked"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, name), 0o777))
	}
	require.NoError(t, os.Chmod(filepath.Join(dir, "locked"), 0o500))
	if !l.spares.put(dir) {
		t.Skip("this system's folders have other modes")
	}
	dir, err = l.newFolder([]string{"wanted", "used", "locked"})
	require.NoError(t, err)
	names, err := TreeFiles(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"wanted"}, names)
}
