package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/placeholder"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/proxy/replay"
	"github.com/darkfork/darkfork/redact"
)

// show is replay --show. The client's pairs are redacted and scored as a stored run's would be, but
// pass from one to the other through a pipe. Only the report has the real values.
func (a *app) show(ctx context.Context, o replay.Options, progress *progress) error {
	c := &a.config
	if err := a.checkShow(o); err != nil {
		return err
	}
	// A run of its own gives the pairs ids of their own, so that a tap's calls cannot join a stored pair.
	o.Run, o.Via, o.Window, o.Timezone = "show-"+strings.ToLower(rand.Text()[:10]), "", "", ""
	c.Redact.Originals = new(redact.Originals)
	redactor, err := a.showRedactor(o.Only)
	if err != nil {
		return err
	}
	noteLegCredentials(redactor, c.Prod, c.Test, c.Control)
	o.Proxy, err = a.proxyOptions()
	if err != nil {
		return err
	}
	records, sink := io.Pipe()
	o.Recording = capture.Options{Sink: pipeSink{sink}, Redactor: redactor, MaxBody: int(c.MaxBody)}
	judging := c.Parity
	judging.Run, judging.Client, judging.History, judging.By, judging.Operations = o.Run, o.Only, "", nil, nil
	judging.Redactor, judging.Originals, judging.Logger = redactor, c.Redact.Originals, a.logger

	var result *parity.Result
	judged := make(chan error)
	go func() {
		var err error
		result, err = parity.Run(context.WithoutCancel(ctx), lake.FromReader("the replay", records), judging)
		records.CloseWithError(err)
		judged <- err
	}()
	// This returns once parity reads, which it does only with valid options. Until then nothing is sent.
	if _, err := sink.Write(nil); err != nil {
		return <-judged
	}
	summary, err := replay.Run(ctx, o)
	progress.End()
	sink.Close() // a stop may have kept replay from closing it
	if err = cmp.Or(err, <-judged); err != nil {
		return err
	}
	if o.From != "" { // what was skipped may be this client's
		for _, cause := range slices.Sorted(maps.Keys(summary.Skipped)) {
			result.Warnings = append(result.Warnings, fmt.Sprintf("skipped %s of the whole file: %s", countOf(summary.Skipped[cause], "request"), cause))
		}
	}
	if err := report.Write(os.Stdout, "text", result); err != nil {
		return err
	}
	return cli.ExitFor(result.Verdict)
}

// checkShow rejects the flags that contradict --show. The same settings in the config or in variables
// are those of the replay that it explains, and are passed over.
func (a *app) checkShow(o replay.Options) error {
	for _, conflict := range []struct {
		flags []string
		why   string
	}{
		{[]string{"lake", "retention", "firehose", "spool", "spool-size", "state"}, "stores nothing"},
		{[]string{"via"}, "asks --prod and --test itself, since a sidecar would store the pairs"},
		{[]string{"run", "window", "dry-run"}, "asks both paths now"},
	} {
		if i := slices.IndexFunc(conflict.flags, func(flag string) bool { return a.onCommandLine[flag] }); i >= 0 {
			return fmt.Errorf("--show %s: leave out --%s", conflict.why, conflict.flags[i])
		}
	}
	switch {
	case !a.onCommandLine["show"]: // or a job's log could get real values
		return errors.New("DARKFORK_SHOW: real values are printed only for --show on the command line: unset it")
	case o.Only == "":
		return errors.New("--show prints one client's real values: name it with --only, by its id or by its token from a report")
	case o.Via == "" && (a.config.Prod.URL == "" || a.config.Test.URL == ""):
		return errors.New("--show asks both paths: add the --config, or the --prod, --test and inputs, of the replay")
	case a.config.Prod.URL == "" || a.config.Test.URL == "":
		return errors.New("--show asks both paths itself, and never a sidecar, which would store the pairs: give --prod and --test")
	}
	return nil
}

// showRedactor returns a redactor with the user's key. An id needs none, so for that a missing key is
// made up, and not kept.
func (a *app) showRedactor(only string) (*redact.Redactor, error) {
	c := &a.config
	redactor, err := c.ExistingRedactor()
	if err == nil || c.RequireKey() == nil || strings.Contains(only, "client:") {
		return redactor, err
	}
	c.Redact.Key = []byte(rand.Text())
	return redact.New(c.Redact.Options)
}

// noteLegCredentials shows the redactor the legs' own headers, which are in no pair, so that an answer
// that echoes one does not get it printed.
func noteLegCredentials(redactor *redact.Redactor, legs ...config.Leg) {
	header := http.Header{}
	x := redact.Exchange{Messages: []redact.Message{{Header: header}, {}}} // a request and its answer
	for _, leg := range legs {
		for name, template := range leg.Headers {
			value, _ := placeholder.FillEnv(template) // proxyOptions reports an unset variable
			header.Add(name, value)
			_, names := placeholder.Split(template)
			for _, variable := range names {
				secret, _ := placeholder.Env(variable)
				x.Secrets = append(x.Secrets, secret)
			}
		}
	}
	redactor.Redact(&x)
}

// A pipeSink passes records to a reader in this process.
type pipeSink struct{ pipe *io.PipeWriter }

func (s pipeSink) Write(_ context.Context, lines []byte) error {
	_, err := s.pipe.Write(lines)
	return err
}

func (s pipeSink) WriteTally(ctx context.Context, line []byte) error { return s.Write(ctx, line) }
func (pipeSink) Flush(context.Context) error                         { return nil }
func (s pipeSink) Close(context.Context) error                       { return s.pipe.Close() }
