package capture

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

// A Record is one parsed line of a lake. Its strings share the line's memory, so clone any
// that you keep. If the kind is not pair, call, tally, manifest or part, only Kind is set.
type Record struct {
	Line   string // the whole line
	Kind   string
	ID     string
	Time   time.Time
	Source string // Replay, or else Live
	Run    string // the ISO week of Time unless the record names a run

	// A pair's fields.
	Client     string // Unidentified if the request had no id
	Route      string
	Key        string // the redaction key's fingerprint, if known
	Request    string // a JSON object, or empty
	Prod, Test RecordLeg
	Control    *RecordLeg // nil if the control leg is absent or unreadable
	// Differ is a JSON array that says how hidden values differ, or empty. [Record.HowDiffer] reads it.
	Differ string
	// Words is a JSON object, or empty. For the digits of each hidden text that varies on the
	// control leg, it has the text with a number in place of each word.
	Words string
	// Aligned says that headers are stored in parts, with each leg's own address as production's. Without it, two
	// hosts or two tokens in a header may differ and mean the same. Only a pair with such a header has it.
	Aligned bool
	// Write says that the request may have had side effects. Earlier releases did not store it.
	Write bool
	// Minted is a JSON array, or empty. Each element is an id that the paths spell differently: its "prod" and
	// its "test" list the digits that each spelling's token can have.
	Minted string

	Call *RecordCall // nil unless the record is a readable call, which also has Route, Key, Request and Write

	// A tally's fields.
	Process string
	Started time.Time // when the process started, if known
	Tally   Tally
	// OtherRuns is how many of Tally.Recorded named a run or a source other than the tally's.
	OtherRuns int64
	// InFlight is how many forked requests had begun, and were not in Tally.Seen yet.
	InFlight int64
	Final    bool
	OfCalls  bool // the tally counts calls, not pairs
	// PlaysBack says that the calls are those of a tap that plays answers back.
	PlaysBack bool
	Busy      bool // the totals had changed or requests were in flight, so the next tally is due within seconds
	// Unforked counts by route the requests that were not forked since the process's previous tally.
	Unforked []RouteCount

	Manifest *Manifest // nil unless the record is a manifest that names its shards
}

// A RecordCall is a request that one leg of a pair made to a dependency.
type RecordCall struct {
	Pair, Leg, Service string
	Response           RecordLeg
	Playback           Playback
	// Alike is a JSON array that says how the hidden values of a played call differ from production's. It is
	// empty if they were not compared.
	Alike string
	// PlayedFor is production's request, as JSON, if a read got the answer to one with other ids.
	PlayedFor string
	Held      Hold
}

// A RecordLeg is the result of one leg of a stored pair. It has either a Status or an Error.
type RecordLeg struct {
	Status int
	Error  Failure
	MS     float64 // the duration in milliseconds; 0 if not stated
	// Headers and Trailers are each a JSON object, or empty.
	Headers, Trailers string

	// At most one of these holds the body, as the raw JSON value from the record. A body
	// stored as "same" is copied from production's leg, and JSON nested deeper than 1,000
	// levels is returned as Text.
	JSON, Text, Digest string
	Format             string // the format that the body was read as, such as "xml"; empty if not stated
	Size               int64  // the size of the body that Digest was computed from; 0 if not stated
	Unread             bool   // calls only: the body was not read to its end, so it is not stored

	// To is the leg's URL, if the record has it. Sent is a JSON object with what differed between the
	// leg's request and the pair's, or empty.
	To, Sent string
}

// ErrNewerRecord is wrapped by the error for a record whose format is newer than [Version].
// Its meaning is unknown, so it is not safe to skip.
var ErrNewerRecord = errors.New("upgrade darkfork to read it")

// ParseRecord parses one line of a lake. Its errors never quote the line, which may hold
// personal data.
func ParseRecord(line string) (Record, error) {
	var f recordFields
	if !f.read(line) {
		if strings.Count(line, `{"v":1,`) > 1 {
			return Record{}, errors.New("records with no line feed between them")
		}
		return Record{}, errors.New("not whole JSON")
	}
	switch {
	case f.v.Type == gjson.Number && f.v.Num > Version:
		return Record{}, fmt.Errorf("the record is version %g and this darkfork reads up to version %d: %w", f.v.Num, Version, ErrNewerRecord)
	case f.v.Num != Version || f.kind == "":
		return Record{}, errors.New("JSON, but not a record")
	case f.kind != "pair" && f.kind != "call" && f.kind != "tally" && f.kind != "manifest" && f.kind != "part":
		return Record{Kind: f.kind}, nil
	case f.id == "":
		return Record{}, errors.New("a record with no id")
	}
	at, err := time.Parse(time.RFC3339, f.time)
	if err != nil {
		return Record{}, errors.New("a record with no RFC 3339 time")
	}
	r := Record{Line: line, Kind: f.kind, ID: f.id, Time: at, Source: f.source, Run: f.run}
	if r.Source != Replay {
		r.Source = Live
	}
	if r.Run == "" {
		year, week := at.UTC().ISOWeek()
		r.Run = fmt.Sprintf("%04d-W%02d", year, week)
	}
	switch r.Kind {
	case "pair":
		err = r.readPair(&f)
	case "call":
		r.readCall(&f)
	case "tally":
		err = r.readTally(line)
	case "manifest":
		err = r.readManifest(line)
	}
	if err != nil {
		return Record{}, err
	}
	return r, nil
}

func (r *Record) readPair(f *recordFields) error {
	r.Client, r.Route, r.Key, r.Request = f.client, f.route, f.key, f.request
	r.Differ, r.Words, r.Aligned = f.differ, f.words, f.aligned
	r.Write, r.Minted = f.write, f.minted
	if r.Client == "" {
		r.Client = Unidentified
	}
	if err := r.Prod.setFrom(&f.prod, nil); err != nil {
		return fmt.Errorf("a pair whose prod leg %w", err)
	}
	if err := r.Test.setFrom(&f.test, &r.Prod); err != nil {
		return fmt.Errorf("a pair whose test leg %w", err)
	}
	// A control leg can only excuse differences, so the pair is still valid without it.
	if f.control.found {
		if control := new(RecordLeg); control.setFrom(&f.control, &r.Prod) == nil {
			r.Control = control
		}
	}
	return nil
}

// HowDiffer returns how the values behind production's token and the test path's differ. It returns
// "" if the record does not say, or if either text is not one token.
func (r *Record) HowDiffer(prod, test string) redact.How {
	p, _ := payload.ParseToken(prod)
	t, _ := payload.ParseToken(test)
	for _, d := range gjson.Parse(r.Differ).ForEach {
		if p.Digits != "" && t.Digits != "" && d.Get("prod").Str == p.Digits && d.Get("test").Str == t.Digits {
			return redact.How(d.Get("how").Str)
		}
	}
	return ""
}

// readCall leaves Call nil if the call is unreadable. That is not an error: where a verdict rests on
// calls, the tap's tallies show that one is missing.
func (r *Record) readCall(f *recordFields) {
	call := &RecordCall{Pair: f.pair, Leg: f.leg, Service: f.service, Playback: Playback(f.playback), Alike: f.alike}
	if f.playedForDepth <= payload.MaxDepth+1 {
		call.PlayedFor = f.playedFor
	}
	if f.held != "" {
		ms := func(name string) time.Duration {
			return time.Duration(gjson.Get(f.held, name).Int()) * time.Millisecond
		}
		call.Held = Hold{ms("after_ms"), ms("ms")}
	}
	if f.requestDepth > payload.MaxDepth+1 || call.Pair == "" || call.Response.setFrom(&f.response, nil) != nil {
		return
	}
	r.Call, r.Route, r.Key, r.Request, r.Write = call, f.route, f.key, f.request, f.write
	if r.Route == "" {
		target := gjson.GetMany(r.Request, "method", "url")
		r.Route = routeName("", "", target[0].Str, target[1].Str)
	}
}

func (r *Record) readTally(line string) error {
	var t Tally // pointers into r would move every record to the heap
	var otherRuns, inFlight int64
	totals := map[string]*int64{
		"seen": &t.Seen, "not_forked": &t.NotForked, "recorded": &t.Recorded, "dropped": &t.Dropped, "other_runs": &otherRuns, "in_flight": &inFlight,
	}
	for name, value := range gjson.Parse(line).ForEach {
		switch total := totals[name.Str]; {
		case total != nil:
			// The 48-bit limit keeps sums over many processes from overflowing.
			n, err := strconv.ParseUint(value.Raw, 10, 48)
			if err != nil {
				return errors.New("a tally whose totals are not counts")
			}
			*total = int64(n)
		case name.Str == "process":
			r.Process = stringOrNumber(value)
		case name.Str == "started":
			r.Started = value.Time()
		case name.Str == "final":
			r.Final = value.Type == gjson.True
		case name.Str == "playback":
			r.PlaysBack = value.Type == gjson.True
		case name.Str == "busy":
			r.Busy = value.Type == gjson.True
		case name.Str == "routes":
			var routes []RouteCount
			if json.Unmarshal([]byte(value.Raw), &routes) == nil && validRouteCounts(routes) { // the totals hold without them
				r.Unforked = routes
			}
		case name.Str == "counts":
			r.OfCalls = value.Str == "calls"
		}
	}
	r.Tally, r.OtherRuns, r.InFlight = t, otherRuns, inFlight
	return nil
}
