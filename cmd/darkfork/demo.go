package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/darkfork/internal/demo"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/parity/report"
)

func (a *app) demoCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See it work on two sample services, with no set-up",
		Long: `Starts an old and a new portfolio service on this machine, and replays a list of
500 clients against both for each of eight weeks of a migration. The new service
has bugs that are fixed one by one, and in one week its pricing service breaks.`,
		Example: "  darkfork demo --out /tmp/darkfork-demo",
		Args:    cli.AtMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			page := filepath.Join(out, "report.html")
			result, err := demo.Run(cmd.Context(), out)
			if err != nil {
				return fmt.Errorf("demo: %w", err)
			}
			fmt.Print("Replayed eight weeks of a migration from an old portfolio service to a new one with planted bugs.\n\n")
			if err := cli.Write(cli.Outputs{Format: "text", Files: []string{"html=" + page}}, report.Write, result); err != nil {
				return err
			}
			_, err = fmt.Printf(`
The report is in %s. To look closer:

  darkfork parity %[2]s --run %[3]s
  darkfork parity %[2]s --client %[4]s
  darkfork parity %[2]s --suggest

To try your own service:

  darkfork proxy --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001
  curl -H 'X-Client-Id: 42' http://127.0.0.1:8080/any/path
  darkfork parity ./lake --output html=report.html

Or, for every client of a list:

  darkfork replay --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001 \
    --clients clients.csv --request 'GET /clients/{{client}}/portfolio'
`, page, shell.Command(filepath.Join(out, "lake")), demo.RunName(demo.BrokenWeek), shell.Command(result.Results[0].Client))
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "darkfork-demo", "leave the client list, the config, the lake and the report in this `folder`")
	return cmd
}
