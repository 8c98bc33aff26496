package main

import (
	"bytes"
	"crypto/rand"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/parity/table"
	"github.com/darkfork/darkfork/redact"
)

//go:embed demo
var demoFiles embed.FS

func demoCommand() *cobra.Command {
	var out string
	o := table.Options{AsOf: loadJoin}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Judge a sample migration, and find skew in served values",
		Long: `Writes a sample migration and its suite file into a folder, and judges it. The
customers are only saved in another way, and pass. The orders have three faults.
The scores hold what a service served against what could have been known then.`,
		Example: "  darkfork-tables demo --out /tmp/tables",
		Args:    cli.AtMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			err := fs.WalkDir(demoFiles, "demo", func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				file := filepath.Join(out, name[len("demo"):])
				text, _ := demoFiles.ReadFile(name) // an embedded file cannot fail to read
				if existing, err := os.ReadFile(file); err == nil && !bytes.Equal(existing, text) {
					return fmt.Errorf("%s is there, and is not the demo's own: give --out another folder", file)
				}
				return files.Write(ctx, file, func(w io.Writer) error {
					_, err := w.Write(text)
					return err
				})
			})
			if err == nil {
				err = os.Chdir(out)
			}
			if err != nil {
				return fmt.Errorf("cannot write the demo's files: %w", err)
			}
			o.Redactor, err = demoRedactor()
			if err != nil {
				return err
			}
			result, err := fromSuiteFile(table.Run)(ctx, []string{"suite.yaml"}, o)
			if err == nil {
				err = cli.Write(cli.Outputs{Format: "text", Files: []string{"html=report.html"}}, report.WriteTables, result)
			}
			if err != nil {
				return err
			}
			fmt.Printf("\nThe report is %s. To try a change of your own:\n  %s && darkfork-tables suite suite.yaml --config darkfork.yaml\n",
				filepath.Join(out, "report.html"), shell.Command("cd", out))
			return tableErrors(result)
		},
	}
	cmd.Flags().StringVar(&out, "out", "darkfork-tables-demo", "write the tables and the report into this `folder`")
	addRevealFlag(cmd, &o.Reveal)
	return cmd
}

// demoRedactor follows the demo's config. Its key is random, so that the demo leaves none behind.
func demoRedactor() (*redact.Redactor, error) {
	c, err := loadYAML[config.Config]("config", "darkfork.yaml")
	if err != nil {
		return nil, err
	}
	c.Redact.Key = []byte(rand.Text())
	return redact.New(c.Redact.Options)
}
