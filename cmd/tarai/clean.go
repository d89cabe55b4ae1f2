package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/resources"
)

func cleanCommand() *cobra.Command {
	var dir string
	var dry bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove the intermediates, logs and records that no output needs",
		Long: `Clean frees space in the folder of a journal. It keeps all that went into the outputs that exist,
and what the last run needs in order to resume. It removes the folders of failed apps, but no file of yours.`,
		Args: cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			collect := flow.Clean
			if dry {
				collect = flow.FindGarbage
			}
			garbage, err := collect(dir)
			if err != nil {
				return err
			}
			return writeText(cmd.OutOrStdout(), describeGarbage(garbage, dry))
		}),
	}
	cmd.Flags().StringVar(&dir, "dir", naming.DefaultDir, "the `FOLDER` of the journal")
	cmd.Flags().BoolVar(&dry, "dry-run", false, "list what would be removed, and remove nothing")
	return cmd
}

// describeGarbage returns a line that sums up g. For a dry run, a line for each file comes first.
func describeGarbage(g flow.Garbage, dry bool) string {
	var text strings.Builder
	size := g.Compacted
	for _, leftover := range g.Leftovers() {
		if size += leftover.Size; dry {
			name := naming.Quote(localpath.Short(leftover.Path))
			fmt.Fprintf(&text, "%8s  %s\n", resources.FormatMemory(leftover.Size), name)
		}
	}
	var counts []string
	count := func(n int, singular, plural string) {
		if n > 0 {
			counts = append(counts, english.Plural(n, singular, plural))
		}
	}
	count(len(g.Intermediates), "intermediate", "")
	count(len(g.Logs), "log", "")
	count(len(g.AppFolders), "folder of an app", "folders of apps")
	count(g.Records, "record", "")

	switch what, freed := english.WordSeries(counts, "and"), resources.FormatMemory(size); {
	case what == "" && size == 0:
		text.WriteString("nothing to remove\n")
	case what == "":
		fmt.Fprintf(&text, "nothing to remove; compacting the journal freed %s\n", freed)
	case dry:
		fmt.Fprintf(&text, "would remove %s, and free %s\n", what, freed)
	default:
		fmt.Fprintf(&text, "removed %s, and freed %s\n", what, freed)
	}
	return text.String()
}
