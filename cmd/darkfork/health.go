package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
)

const (
	healthConfigTimeout = time.Second
	healthTimeout       = 3 * time.Second
)

func (a *app) healthCommand() *cobra.Command {
	var ready bool
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Ask a running proxy whether it is healthy, for a container's health check",
		Long: `Asks the admin port for /healthz, and waits up to 3 s. It finds the port as the
proxy does. A tap's is another, so give --admin for one.

Exits with 0 if the answer is 200, and with 1 for anything else, a wrong setting
included, since Docker reserves 2.`,
		Example: `  darkfork health
  darkfork health --ready --admin 127.0.0.1:9902`,
		Args:              cli.AtMost(0),
		Annotations:       map[string]string{cli.NeverExitsWith2: ""},
		PersistentPreRunE: a.loadsItsOwnConfig,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path := "/healthz"
			if ready {
				path = "/readyz"
			}
			// A proxy goes on serving with a config that is broken or out of reach, so that
			// alone must not fail the check.
			configErr := a.loadAdmin(cmd.Context(), cmd.Flags())
			if err := probeAdmin(cmd.Context(), a.config.Admin, path); err != nil {
				return cmp.Or(configErr, err)
			}
			_, err := fmt.Println("ok")
			return err
		},
	}
	cmd.Flags().StringVar(&a.config.Admin, "admin", defaultAdmin, "the `address` of the proxy's admin port")
	cmd.Flags().BoolVar(&ready, "ready", false, "ask for /readyz, which fails once the proxy is stopping")
	return cmd
}

// loadAdmin takes the admin port from the config, unless a flag or a variable has given it.
func (a *app) loadAdmin(ctx context.Context, flags *pflag.FlagSet) error {
	if flags.Changed("admin") {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, healthConfigTimeout)
	defer cancel()
	file, err := config.Read(ctx, config.Location(flags))
	if err == nil {
		_, err = a.config.Apply(file, flags, config.HealthScope)
	}
	return err
}

// probeAdmin checks that GET path on the admin port returns 200. It accepts the proxy's listen
// address as it is: Go dials the local machine if the host is empty or 0.0.0.0.
func probeAdmin(ctx context.Context, address, path string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("admin: %q is not an address: write one such as %s", address, defaultAdmin)
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return fmt.Errorf("admin: %w", err)
	}
	// A bare Transport ignores HTTP_PROXY and follows no redirects.
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s gave no answer: %w", request.URL, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", request.URL, response.StatusCode)
	}
	return nil
}
