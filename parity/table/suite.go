package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/placeholder"
	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/internal/timeparse"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// A Suite is a list of tables, or of a pipeline's jobs, with the settings that they share.
type Suite struct {
	// Prod and Test are the default locations of the tables. {{table}} stands for a table's name.
	Prod string `yaml:"prod"`
	Test string `yaml:"test"`
	// Threshold and Timeout are the defaults for the tables.
	Threshold string        `yaml:"threshold"`
	Timeout   time.Duration `yaml:"timeout"`
	// Exclude names columns that no table compares, unless they are in its key.
	Exclude []string `yaml:"exclude"`

	Tables []Table `yaml:"tables"`
	Jobs   []Job   `yaml:"jobs"`
}

// A Table is a pair of tables, and how to compare them. The case of a column's name does not matter.
type Table struct {
	Name string `yaml:"name"`
	// Prod and Test are each a file, a folder or a glob, local or under s3://, or
	// postgres://user@host/database/schema.table, or asof:NAME for the result of a join that
	// Options.AsOf gives.
	Prod string `yaml:"prod"`
	Test string `yaml:"test"`

	Key     []string `yaml:"key"`
	Exclude []string `yaml:"exclude"`
	// Tolerance maps a column to the difference that is allowed: an amount ("0.01"), a share of prod's value
	// ("0.1%") or a duration ("5s").
	Tolerance map[string]string `yaml:"tolerance"`
	// Types maps a column to the type to compare it as: text, number, boolean, instant, time, uuid, binary or
	// json. The types of other columns are declared by their sources, or inferred from their values.
	Types map[string]string `yaml:"types"`
	// Where filters the rows of both sides, as in `region == "EU" and total > 0`.
	Where string `yaml:"where"`
	// Threshold is the largest delta that passes. Empty means 0%.
	Threshold string `yaml:"threshold"`
	// Timeout limits each check. Zero means 30 minutes.
	Timeout time.Duration `yaml:"timeout"`
	// Stream, unless nil, compares one window of tables that are still being written.
	Stream *Stream `yaml:"stream"`

	CSV `yaml:",inline"`

	suiteExclude []string // the suite's Exclude
	finished     bool     // a job wrote the tables, and has ended
}

// A Stream says which rows of two streams to compare: those whose event time is in a window.
//
// The soft cutoff is the write time of the first row, on either side, whose event time is past
// the window. The hard cutoff is Grace later. A row written by the soft cutoff must have a match
// written by the hard cutoff. A later row only serves as a match.
type Stream struct {
	// EventTime and WriteTime name columns of instants or Unix timestamps. WriteTime is not compared.
	EventTime string `yaml:"event_time"`
	WriteTime string `yaml:"write_time"`
	// Start is an instant, a date, or how long ago, as "2h". Empty means prod's first event.
	Start string `yaml:"start"`
	// Window is 30 minutes if zero, and Grace is 15.
	Window time.Duration `yaml:"window"`
	Grace  time.Duration `yaml:"grace"`
}

const (
	defaultTimeout = 30 * time.Minute
	defaultWindow  = 30 * time.Minute
	defaultGrace   = 15 * time.Minute
)

// Validate checks the table's settings, without reading either side.
func (t Table) Validate() error {
	if len(t.Key) == 0 {
		return errors.New("key: name the columns that identify a row")
	}
	for i, key := range t.Key {
		switch {
		case containsName(t.Key[:i], key):
			return fmt.Errorf("key: %q is there twice", key)
		case containsName(t.Exclude, key):
			return fmt.Errorf("exclude: %q is in the key, which is always compared", key)
		case containsName(slices.Collect(maps.Keys(t.Tolerance)), key):
			return fmt.Errorf("tolerance: %q is in the key, which must match exactly", key)
		case t.Stream != nil && containsName([]string{t.Stream.WriteTime}, key):
			return fmt.Errorf("key: %q is the write time, which differs between the two sides", key)
		}
	}
	errs := []error{validateSetting("prod", t.Prod, checkLocation), validateSetting("test", t.Test, checkLocation),
		validateSetting("threshold", t.Threshold, share.Parse), validateSetting("where", t.Where, value.ParseWhere)}
	for _, column := range slices.Sorted(maps.Keys(t.Tolerance)) {
		errs = append(errs, validateSetting("tolerance: "+column, cmp.Or(t.Tolerance[column], " "), value.ParseTolerance))
	}
	if t.Timeout < 0 {
		errs = append(errs, errors.New("timeout: it must be above zero"))
	}
	return cmp.Or(append(errs, checkTypes(t.Types), t.validateCSV(), t.Stream.validate())...)
}

func checkTypes(types map[string]string) (err error) {
	for _, column := range slices.Sorted(maps.Keys(types)) {
		err = cmp.Or(err, validateSetting("types: "+column, cmp.Or(types[column], " "), value.ParseKind))
	}
	return err
}

func (s *Stream) validate() error {
	switch {
	case s == nil:
		return nil
	case s.EventTime == "" || s.WriteTime == "":
		return errors.New("a stream needs two columns: its event time and its write time")
	case s.Window < 0 || s.Grace < 0:
		return errors.New("a stream's window and grace must be above zero")
	case validateSetting("", s.Start, timeparse.Parse) != nil:
		return fmt.Errorf("start: %q is not a time: write 2026-12-25T10:00:00Z, or how long ago, as in 2h", s.Start)
	}
	return nil
}

// validateSetting returns parse's error, prefixed with key. An empty text is valid: the setting was omitted.
func validateSetting[T any](key, text string, parse func(string) (T, error)) error {
	if _, err := parse(text); err != nil && text != "" {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// containsName reports whether names has the given column name, whatever its case.
func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return source.FoldName(other) == source.FoldName(name) })
}

// tables returns the suite's tables, validated and with the suite's defaults filled in.
func (s Suite) tables() (tables []Table, err error) {
	if len(s.Tables) == 0 {
		return nil, errors.New("the suite has no tables")
	}
	for i, t := range s.Tables {
		if t.Name == "" || slices.ContainsFunc(tables, func(other Table) bool { return other.Name == t.Name }) {
			return nil, fmt.Errorf("table %d of the suite needs a name of its own", i+1)
		}
		t = s.withDefaults(t)
		var prodErr, testErr error
		t.Prod, prodErr = resolveLocation("prod", t.Prod, s.Prod, t.Name)
		t.Test, testErr = resolveLocation("test", t.Test, s.Test, t.Name)
		if err := cmp.Or(prodErr, testErr, t.Validate()); err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Name, err)
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (s Suite) withDefaults(t Table) Table {
	t.Threshold = cmp.Or(t.Threshold, s.Threshold)
	t.Timeout = cmp.Or(t.Timeout, s.Timeout)
	t.suiteExclude = s.Exclude
	return t
}

// resolveLocation returns one side's location: the table's own or else the suite's, with {{table}} filled in.
func resolveLocation(side, own, shared, name string) (string, error) {
	literals, names := placeholder.Split(cmp.Or(own, shared))
	switch {
	case slices.ContainsFunc(names, func(name string) bool { return name != "table" }):
		return "", fmt.Errorf("%s: only {{table}} can be filled in; a password comes from DARKFORK_%s_PASSWORD", side, strings.ToUpper(side))
	case own == "" && len(names) == 0:
		return "", fmt.Errorf("%s: give the table its location, or the suite one with {{table}} in it, as in data/{{table}}.parquet", side)
	case source.InPostgres(literals[0]):
		name = url.PathEscape(name)
	}
	return strings.Join(literals, name), nil
}
