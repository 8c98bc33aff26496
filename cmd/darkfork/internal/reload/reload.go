// Package reload keeps a running proxy or tap in step with its config, and with the certificates
// that the config names. watch.go notices a change, and this file decides what becomes of it.
package reload

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/logs"
)

// Options configure a Reloader.
type Options struct {
	// Location is the value of --config. If it is "" or a pipe, the text stays as it was at the
	// start, and only the files that it names are watched.
	Location string
	Scope    config.Scope
	// Hangups asks for a reload at once.
	Hangups <-chan os.Signal
	// Parse decodes a config's text.
	Parse func(config.File) (Parsed, error)
	// Prepare checks a config and loads its files, and changes nothing.
	Prepare func(*config.Config) (Prepared, error)
	// OnCommandLine holds the names of the flags that were given.
	OnCommandLine map[string]bool
	Logger        *slog.Logger
}

// Parsed is a decoded config.
type Parsed struct {
	Config    *config.Config // as flags and variables override it
	FileAlone *config.Config // as it would be without them
	Ignored   []error        // mistakes in the keys that are not used
}

// Prepared is a config that is ready to be put in force.
type Prepared struct {
	// Apply puts all of it in force or, after an error, none.
	Apply func() error
	// FileErr, unless nil, says why a file that was loaded before keeps its earlier contents.
	FileErr error
}

// A Reloader applies the changes to a config, one at a time.
type Reloader struct {
	Options
	fixed      bool // the text cannot be read again
	readErrors *logs.Throttle
	metrics    metrics

	handled  reading // the last that was applied or rejected
	accepted reading // the last that was applied

	running *config.Config    // the config in force
	loaded  map[string]digest // its files as they were loaded, by key
	fileErr error             // of the last apply
}

// New returns a Reloader for a command that starts with file. Call it before loading the files that
// the config names, so that no change to them is missed.
func New(file config.File, o Options) *Reloader {
	r := &Reloader{Options: o, fixed: o.Location == "" || config.IsIrregular(o.Location), readErrors: logs.NewThrottle(o.Logger)}
	r.handled = r.parse(file)
	r.running = r.handled.Config
	r.handled.digests = r.readFiles(r.handled)
	r.accepted, r.loaded = r.handled, map[string]digest{}
	for key, path := range r.Scope.Files(r.running) {
		r.loaded[key] = r.handled.digests[path]
	}
	return r
}

// Start watches for changes in the background until ctx ends.
func (r *Reloader) Start(ctx context.Context, meter metric.Meter) error {
	if err := r.metrics.register(meter); err != nil {
		return err
	}
	r.warnOfIgnored(r.accepted.Ignored)
	go r.watch(ctx)
	return nil
}

// reload applies or rejects now, and says which. Only keys are logged, since a value may be secret.
func (r *Reloader) reload(now reading) {
	r.handled = now
	err := now.parseErr
	if now.file.Empty() && !bytes.Equal(now.file.Text, r.accepted.file.Text) {
		err = fmt.Errorf("%s is empty: write {} if every key is to have its default", now.file.Name)
	}
	var changed, restart []string
	if err == nil {
		changed, restart, err = r.apply(now.Config, now.digests)
	}
	if err != nil {
		r.metrics.count(rejected)
		r.Logger.Error("the config is rejected, and the last good one stays in force", "error", err)
		// A certificate must not expire because of a bad edit to something else.
		if renewed, _, _ := r.apply(r.running, now.digests); renewed != nil {
			r.Logger.Info("reloaded the files of the last good config", "changed", list(renewed))
		}
		return
	}

	before := r.accepted
	r.accepted = now
	switch {
	case r.fileErr != nil:
		r.metrics.count(rejected)
		r.Logger.Error("the config is rejected in part: a certificate cannot be loaded, and keeps its earlier contents", "error", r.fileErr)
	case restart != nil:
		r.metrics.count(needsRestart)
	case changed != nil:
		r.metrics.count(applied)
	default:
		r.metrics.count(unchanged)
	}
	r.warnOfIgnored(now.Ignored)
	overridden := r.Scope.Changed(now.FileAlone, now.Config)
	for _, key := range r.Scope.Changed(before.FileAlone, now.FileAlone) {
		if slices.Contains(overridden, key) {
			r.Logger.Warn("this change to the config has no effect: the key is overridden", "key", key, "by", config.Override(key, r.OnCommandLine))
		}
	}
	if restart != nil {
		r.Logger.Warn("these keys need a restart, and keep their old values", "keys", list(restart))
	}
	r.Logger.Info("reloaded the config", "changed", list(changed))
}

// apply puts in force what can change of next. It returns the keys that have changed, by their value
// or by the contents of their file, and those that need a restart.
func (r *Reloader) apply(next *config.Config, digests map[string]digest) (changed, restart []string, err error) {
	r.fileErr = nil
	merged, restart := r.Scope.Merge(r.running, next)
	if restart != nil {
		// What is held back must be good too. A file without prod is broken, not an edit of prod.
		if _, err := r.Prepare(next); err != nil {
			return nil, nil, err
		}
	}
	changed, loaded := r.Scope.Changed(r.running, merged), maps.Clone(r.loaded)
	for key, path := range r.Scope.Files(merged) {
		switch {
		case digests[path] == loaded[key]:
		case r.Scope.Live(key):
			changed, loaded[key] = append(changed, key), digests[path]
		default:
			restart = append(restart, key)
		}
	}
	if changed == nil {
		return nil, restart, nil
	}
	prepared, err := r.Prepare(merged)
	if err == nil {
		err = prepared.Apply()
	}
	if err != nil {
		return nil, nil, err
	}
	if prepared.FileErr != nil { // the files are tried again at the next change
		changed, loaded = r.Scope.Changed(r.running, merged), r.loaded
	}
	r.running, r.loaded, r.fileErr = merged, loaded, prepared.FileErr
	return changed, restart, nil
}

func (r *Reloader) warnOfIgnored(mistakes []error) {
	for _, err := range mistakes {
		r.Logger.Warn("the config has a mistake in a part that this command does not use", "error", err)
	}
}

// list returns keys for the log: sorted, and each once.
func list(keys []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(keys))), ",")
}
