package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/darkfork/internal/demo"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/parity/report"
)

func (a *app) demoCommand() *cobra.Command {
	var out string
	var serve bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See it work on two sample services, with no set-up",
		Long: `Starts an old and a new portfolio service on this machine, and replays a list of
500 clients against both for each of eight weeks of a migration. The new service
has bugs that are fixed one by one, and in one week its pricing service breaks.

It also has clients log in, order and pay on an old and a new shop. Each shop has
its own sessions and ids, and a tap with playback sees that they are charged once.

With --serve it then sends live traffic through a proxy, and serves the report.`,
		Example: "  darkfork demo --out /tmp/darkfork-demo\n  darkfork demo --serve",
		Args:    cli.AtMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			port, err := a.demoPort(cmd, serve)
			if err != nil {
				return err
			}
			page := filepath.Join(out, "report.html")
			result, checkout, err := demo.Run(cmd.Context(), out)
			if err != nil {
				return fmt.Errorf("demo: %w", err)
			}
			if serve {
				if err := files.Write(cmd.Context(), page, func(w io.Writer) error { return report.Write(w, "html", result) }); err != nil {
					return err
				}
				return a.serveDemo(cmd, port, out)
			}
			fmt.Print("Replayed eight weeks of a migration from an old portfolio service to a new one with planted bugs.\n\n")
			if err := cli.Write(cli.Outputs{Format: "text", Files: []string{"html=" + page}}, report.Write, result); err != nil {
				return err
			}
			fmt.Printf(`
Also ran a checkout: %d clients logged in, ordered and paid on two shops with different sessions and ids.
Each payment is made once: %d orders paid on production, %d on the test path by playback, %d charges.
%d clients pass and %d fail: the new shop has a planted bug that charges large orders tenfold.
`, checkout.Clients.Total, checkout.PaidOnProd, checkout.PaidOnTest, checkout.Charges, checkout.Clients.Pass, checkout.Clients.Fail)
			_, err = fmt.Printf(`
The report is in %s. To look closer:

  %[2]s --run %[3]s
  %[2]s --client %[4]s
  %[2]s --cause %[6]s --format markdown
  %[2]s --suggest
  darkfork parity %[5]s
  darkfork serve %[7]s

To try your own service:

  darkfork proxy --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001
  curl -H 'X-Client-Id: 42' http://127.0.0.1:8080/any/path
  darkfork parity ./lake --output html=report.html

Or, for every client of a list:

  darkfork replay --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001 \
    --clients clients.csv --request 'GET /clients/{{client}}/portfolio'
`, page, shell.Command(result.Command...), demo.RunName(demo.BrokenWeek), shell.Command(result.Results[0].Client),
				shell.Command(files.Absolute(filepath.Join(out, demo.CheckoutLake))), result.Causes[0].ID, shell.Command(result.Command[2:]...))
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "darkfork-demo", "leave the client list, the config, the lakes and the report in this `folder`")
	cmd.Flags().BoolVar(&serve, "serve", false, "go on with live traffic, and serve the report until Ctrl-C")
	a.reportPortFlags(cmd)
	return cmd
}
