package main

import (
	"crypto/tls"
	"errors"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/cmd/darkfork/internal/reload"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/parity/canary"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/redact"
)

// A sidecar is a proxy or a tap, with the parts of it that a reload changes.
type sidecar struct {
	app *app

	// These four say how a proxy and a tap differ.
	scope     config.Scope
	command   func(*app) *cobra.Command
	options   func(*config.Config, *config.Certificates) (proxy.Options, error)
	serverTLS func(*config.Config) config.ServerTLS

	reloader *reload.Reloader
	proxy    *proxy.Proxy
	certs    config.Certificates
	recorder *capture.Recorder
	scorer   *canary.Scorer             // nil for a tap
	tls      atomic.Pointer[tls.Config] // the traffic port's; nil for plain HTTP
}

// load fills in the app's config, and returns the options that it sets.
func (s *sidecar) load(cmd *cobra.Command) (proxy.Options, error) {
	a, hangups, location := s.app, catchHangups(), config.Location(cmd.Flags())
	file, err := config.Read(cmd.Context(), location)
	if err != nil {
		return proxy.Options{}, err
	}
	if _, err := a.config.Apply(file, cmd.Flags(), s.scope); err != nil {
		return proxy.Options{}, err
	}
	if err := a.config.LoadOpenAPI(cmd.Context()); err != nil {
		return proxy.Options{}, err
	}
	s.reloader = reload.New(file, reload.Options{
		Location: location, Scope: s.scope, Hangups: hangups, Parse: s.parse, Prepare: s.prepare,
		OnCommandLine: a.onCommandLine, Logger: a.logger,
	})
	return s.options(&a.config, &s.certs)
}

// parse returns the config that the command would have if it started now with file. It takes the
// same steps as a start, on flags of its own, so that precedence and defaults cannot differ.
func (s *sidecar) parse(file config.File) (reload.Parsed, error) {
	var alone, overridden app
	_, err := alone.config.Apply(file, s.command(&alone).Flags(), s.scope)
	if err != nil {
		return reload.Parsed{}, err
	}
	flags := s.command(&overridden).Flags()
	cli.ConfigFlag(flags)
	if err := errors.Join(flags.Parse(os.Args[1:]), config.SetFlagsFromEnv(flags)); err != nil {
		return reload.Parsed{}, err
	}
	ignored, err := overridden.config.Apply(file, flags, s.scope)
	return reload.Parsed{Config: &overridden.config, FileAlone: &alone.config, Ignored: ignored}, err
}

// prepare loads what c names, and changes nothing yet.
func (s *sidecar) prepare(c *config.Config) (reload.Prepared, error) {
	s.certs.Err = nil
	c.Operations = s.app.config.Operations // the document is read only at the start
	redaction := c.RedactOptions()
	redaction.Key = s.app.config.Redact.Key
	redactor, err1 := redact.New(redaction)
	options, err2 := s.options(c, &s.certs)
	trafficTLS, err3 := s.loadTLS(c)
	apply := func() error {
		if err := s.proxy.Reload(options); err != nil { // first, since only this can fail
			return err
		}
		s.recorder.SetRedactor(redactor)
		s.tls.Store(trafficTLS)
		if s.scorer != nil {
			s.scorer.SetTestTimeout(options.TestTimeout)
		}
		return nil
	}
	return reload.Prepared{Apply: apply, FileErr: s.certs.Err}, errors.Join(err1, err2, err3)
}

// loadTLS returns the TLS config for a connection to the traffic port, or nil for plain HTTP.
func (s *sidecar) loadTLS(c *config.Config) (*tls.Config, error) {
	loaded, err := s.serverTLS(c).Load(&s.certs)
	if loaded != nil {
		loaded = loaded.Clone() // connections may be using it
		// net/http adds these only to the config that it is given, not to one for a connection.
		loaded.NextProtos = []string{"h2", "http/1.1"}
	}
	return loaded, err
}
