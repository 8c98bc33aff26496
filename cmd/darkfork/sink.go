package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/capture"
)

const defaultLake = "./lake"

// sinkFlags are for the commands that store pairs.
func (a *app) sinkFlags(f *pflag.FlagSet) {
	c := &a.config
	f.StringVar(&c.Lake, "lake", defaultLake, "store pairs in this `folder`")
	f.Var(&c.Retention, "retention", "delete the local lake's hours once they are this old, as in 30d (default never)")
	a.keyFlag(f)
}

// A sinkUse is what a command asks of its sink.
type sinkUse struct {
	// batch makes a full spool wait, and a stream that cannot be written an error.
	batch bool
	meter metric.Meter // nil for no metrics
}

// recorderOptions opens the sink, which the Recorder will close, and loads the key.
func (a *app) recorderOptions(_ context.Context, _ sinkUse) (capture.Options, error) {
	c := &a.config
	o := capture.Options{Run: c.Run, MaxBody: int(c.MaxBody), Logger: a.logger}
	if c.Lake == "" || strings.Contains(c.Lake, "://") {
		return o, fmt.Errorf("lake: %q is not a folder on this machine: give one such as %s", c.Lake, defaultLake)
	}
	var err error
	o.Redactor, err = c.Redactor(a.logger)
	o.Sink = a.folder()
	return o, err
}

// destination names where the pairs go, for a log.
func (a *app) destination() string { return a.config.Lake }
