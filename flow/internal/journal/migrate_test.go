//go:build unix

package journal

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/tarai/tarai/flow/internal/executor"
)

// writeFormatOne writes a journal in format 1, with one app that read and wrote the given files.
func writeFormatOne(t *testing.T, dir, in, out string) {
	file := func(path string) []oldFile {
		digest, err := executor.Digest(path)
		require.NoError(t, err)
		return []oldFile{{Path: path, Digest: digest}}
	}
	record, err := json.Marshal(oldSuccess{Inputs: file(in), Outputs: file(out)})
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o777))
	db, err := bolt.Open(Path(dir), 0o666, &bolt.Options{NoSync: true})
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error {
		b, err := tx.CreateBucket(bucket)
		require.NoError(t, err)
		require.NoError(t, b.Put([]byte("app/key"), record))
		return b.Put([]byte(formatKey), []byte("1"))
	}))
	require.NoError(t, db.Close())
}

func TestTheMigrationFindsWhereTheProjectWas(t *testing.T) {
	for name, c := range map[string]struct{ in, out, change, now string }{
		"unmoved":                 {"p/in", "p/sub/out", "", "p"},
		"renamed":                 {"p/in", "p/sub/out", "mv p q", "q"},
		"renamed, without output": {"p/in", "p/sub/out", "mv p q; rm q/sub/out", "q"},
		"copied":                  {"p/in", "p/sub/out", "cp -R p q", "q"},
		"an output moved up":      {"p/in", "p/sub/out", "mv p/sub/out p", "p"},
		"an output fetched":       {"far/in", "far/out", "cp far/out p", "p"},
	} {
		t.Run(name, func(t *testing.T) {
			top, err := filepath.EvalSymlinks(t.TempDir())
			require.NoError(t, err)
			t.Chdir(top)
			require.NoError(t, exec.Command("sh", "-ec", "mkdir -p p/sub far; echo in >"+c.in+"; echo out >"+c.out).Run())
			writeFormatOne(t, "p/.tarai", filepath.Join(top, c.in), filepath.Join(top, c.out))
			require.NoError(t, exec.Command("sh", "-ec", c.change).Run())
			t.Chdir(c.now)
			before, err := executor.StampOf(Path(".tarai"))
			require.NoError(t, err)
			for _, readOnly := range []bool{true, false, false, true} {
				j, err := Open(".tarai", readOnly)
				require.NoError(t, err)
				assert.Equal(t, top+"/p/f", j.Root().StoredPath(filepath.Join(top, c.now, "f")))
				stamp, err := Get[executor.Stamp](j, LastOldWriteKey)
				require.NoError(t, err)
				assert.Equal(t, &before, stamp)
				require.NoError(t, j.Close())
			}
		})
	}
}
