package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/timeparse"
	"github.com/darkfork/darkfork/parity/table/internal/asof"
)

// An AsOf is a point-in-time join. It adds to each event the values of some history tables, as they could have
// been known when the event happened. The result has one row for each row of the events.
type AsOf struct {
	Events    Events    `yaml:"events"`
	Histories []History `yaml:"histories"`
	// Timeout limits Join and Explain. Zero means 30 minutes. In a diff, the table's Timeout applies instead.
	Timeout time.Duration `yaml:"timeout"`
}

// A Source is a table whose rows each have a time.
type Source struct {
	// From is the table's location, in the same form as Table.Prod.
	From string `yaml:"from"`
	// Time names a column of instants or Unix timestamps.
	Time string `yaml:"time"`
	// Types overrides the types of columns, like Table.Types.
	Types map[string]string `yaml:"types"`
	CSV   `yaml:",inline"`
}

// Events are the rows to which values are joined.
type Events struct {
	Source `yaml:",inline"`
	// Exclude names the columns to leave out of the result, such as the values that were served.
	Exclude []string `yaml:"exclude"`
}

// A History is a table of values that change over time. Its durations are written like "90m" or "7d".
type History struct {
	// Name is the prefix of its columns in the result, as in Name_column.
	Name   string `yaml:"name"`
	Source `yaml:",inline"`
	// Key names the columns that match a row to an event. EventKey names the events' columns, if their names
	// differ. A null in a key matches nothing. With no Key, every row matches every event.
	Key      []string `yaml:"key"`
	EventKey []string `yaml:"event_key"`

	// Values are the columns to take from the latest row. If Values and Aggregates are both empty, all columns but
	// Key, Time and Tiebreak are taken.
	Values []string `yaml:"values"`
	// As renames values in the result.
	As map[string]string `yaml:"as"`
	// Tiebreak names a column whose greatest value wins among rows with the same key and time. If rows still tie,
	// the greatest Values win, with a warning.
	Tiebreak   string      `yaml:"tiebreak"`
	Aggregates []Aggregate `yaml:"aggregates"`

	// Schedule, unless empty, is the length of the batches in which rows are published. A row is not
	// known before its batch has ended. One batch begins at Anchor, by default midnight UTC on 1 January 1970.
	Schedule string `yaml:"schedule"`
	Anchor   string `yaml:"anchor"`
	// Delay is how long after its time, or after the end of its batch, a row becomes known.
	Delay string `yaml:"delay"`
	// Start is the instant at which the backfill starts. Earlier rows are ignored.
	Start string `yaml:"start"`
	// TTL is how long after its Time a row still supplies Values. Empty means no limit.
	TTL string `yaml:"ttl"`
}

// An Aggregate is a function of a history's rows in a trailing window, which ends at the latest time that could be
// known. Nulls are ignored.
type Aggregate struct {
	// Function is sum, count, min, max, mean or distinct.
	Function string `yaml:"function"`
	// Column may be empty for count, which then counts rows.
	Column string `yaml:"column"`
	Window string `yaml:"window"`
	// As is its name in the result. Empty means History_Function_Column_Window.
	As string `yaml:"as"`
}

const maxHistories = 200

// Validate checks the join's settings, without reading any table.
func (a AsOf) Validate() error {
	if err := a.Events.Validate(); err != nil {
		return fmt.Errorf("events: %w", err)
	}
	if len(a.Histories) == 0 || len(a.Histories) > maxHistories {
		return fmt.Errorf("histories: list from 1 to %d tables to join", maxHistories)
	}
	var names []string
	for _, h := range a.Histories {
		if err := h.Validate(); err != nil {
			return fmt.Errorf("history %s: %w", h.Name, err)
		}
		if containsName(names, h.Name) {
			return fmt.Errorf("two histories are named %s", h.Name)
		}
		names = append(names, h.Name)
	}
	return nil
}

// Validate checks the source's settings, without reading the table.
func (s Source) Validate() error {
	switch {
	case s.From == "":
		return errors.New("from: give the table's location")
	case s.Time == "":
		return errors.New("time: name the column that holds each row's time")
	case strings.HasPrefix(s.From, joinPrefix):
		return errors.New("from: a join cannot read another: write that one out first")
	}
	return cmp.Or(validateSetting("from", s.From, checkLocation), checkTypes(s.Types), s.validateCSV())
}

// Validate checks the history's settings, without reading the table.
func (h History) Validate() error {
	switch {
	case strings.TrimSpace(h.Name) == "":
		return errors.New("a history needs a name")
	case len(h.EventKey) > 0 && len(h.EventKey) != len(h.Key):
		return errors.New("event_key: name as many columns as key does, in the same order")
	case h.Anchor != "" && h.Schedule == "":
		return errors.New("anchor: it says when a batch begins, and so needs a schedule")
	}
	errs := []error{h.Source.Validate(), validateSetting("schedule", h.Schedule, parsePositiveDuration), validateSetting("delay", h.Delay, parseDuration),
		validateSetting("ttl", h.TTL, parsePositiveDuration), validateSetting("start", h.Start, parseInstant), validateSetting("anchor", h.Anchor, parseInstant)}
	for _, a := range h.Aggregates {
		errs = append(errs, a.Validate())
	}
	return cmp.Or(errs...)
}

// Validate checks the aggregate's settings, without reading the table.
func (a Aggregate) Validate() error {
	switch {
	case !slices.Contains(asof.Functions, a.Function):
		return fmt.Errorf("function: %q is not one of %s", a.Function, strings.Join(asof.Functions, ", "))
	case a.Column == "" && a.Function != "count":
		return fmt.Errorf("column: name the one whose %s to take", a.Function)
	case a.Window == "":
		return errors.New("window: give its length, as in 7d")
	}
	return validateSetting("window", a.Window, parsePositiveDuration)
}

func parseDuration(text string) (time.Duration, error) {
	d, err := timeparse.ParseAge(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a length of time: write one such as 90m or 7d", text)
	}
	return d, nil
}

func parsePositiveDuration(text string) (time.Duration, error) {
	d, err := parseDuration(text)
	if err == nil && d < time.Microsecond {
		return 0, errors.New("it must be above zero: raise it, or leave it out")
	}
	return d, err
}

// parseInstant rejects a relative time such as "2h", because a join must give the same result tomorrow.
func parseInstant(text string) (time.Time, error) {
	at, err := timeparse.Parse(text)
	if _, ageErr := timeparse.ParseAge(text); err != nil || ageErr == nil {
		return at, fmt.Errorf("%q is not a time: write 2026-12-25 or 2026-12-25T10:00:00Z", text)
	}
	return at, nil
}

// timing parses the settings of a history that has been validated. An omitted setting is zero.
func (h History) timing() (t asof.Timing) {
	t.Schedule, _ = parsePositiveDuration(h.Schedule)
	t.Delay, _ = parseDuration(h.Delay)
	t.TTL, _ = parsePositiveDuration(h.TTL)
	if anchor, err := parseInstant(h.Anchor); err == nil {
		t.Anchor = anchor.UnixMicro()
	}
	return t
}

func (h History) eventKey() []string {
	if len(h.EventKey) > 0 {
		return h.EventKey
	}
	return h.Key
}
