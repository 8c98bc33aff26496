// Package canaryapi defines the messages between an orchestrator and a proxy's admin port,
// and the lease under which the proxy runs its part of an experiment.
//
//	GET    /canary           returns a ProxyInfo; no token is needed or sent
//	PUT    /canary/KIND/ID   takes a StartRequest, and starts the experiment or checks that it could
//	POST   /canary/KIND/ID   takes a RenewRequest, extends the lease and returns a Report
//	DELETE /canary/KIND/ID   ends the experiment
//
// No message gives a proxy an address. Only its own config says where it sends requests.
package canaryapi

import (
	"encoding/json"
	"time"
)

// Version is the version of these messages, and of the encoded scores in them.
const Version = 1

// The kinds of experiment, as they are written in a path.
const (
	Dark = "dark"
	Live = "live"
)

const (
	// MaxLease is the longest that a proxy continues an experiment without a renewal.
	MaxLease = 30 * time.Second
	// MaxWindow is the longest experiment.
	MaxWindow = 24 * time.Hour
	// MaxSuccesses is the most success events that an experiment can have.
	MaxSuccesses = 4
)

// Path returns the path of an experiment on a proxy's admin port.
func Path(kind, id string) string { return "/canary/" + kind + "/" + id }

// InfoPath is where a proxy answers with its ProxyInfo.
const InfoPath = "/canary"

// A ProxyInfo lets an orchestrator check that an address is a proxy's admin port, and that the
// proxy's legs are set up for an experiment.
type ProxyInfo struct {
	V           int    `json:"v"`
	Test        string `json:"test"` // the leg's URL
	Control     string `json:"control,omitempty"`
	TestIsOther bool   `json:"test_is_other,omitempty"` // the test leg has the same URL and headers as prod or control
	BreakerOpen bool   `json:"breaker_open,omitempty"`  // the test leg's
}

// A Clock measures the time since the start of an experiment.
type Clock struct{ Start time.Time }

// Now returns the time since Start.
func (c Clock) Now() time.Duration { return time.Since(c.Start) }

// A StartRequest starts an experiment on a proxy. All times in these messages count from the
// experiment's start, so the machines' clocks need not agree.
type StartRequest struct {
	V        int             `json:"v"`
	Check    bool            `json:"check,omitempty"` // a dry run: validate, but do not start
	Lease    time.Duration   `json:"lease"`
	Elapsed  time.Duration   `json:"elapsed"`
	Window   time.Duration   `json:"window"`
	Settings json.RawMessage `json:"settings"` // a Split if live, parity's options if dark
}

// A Split says how a live experiment divides traffic, and which requests count as successes.
type Split struct {
	Share     string    `json:"share"` // of the clients, for each arm
	Successes []Success `json:"successes"`
}

// A Success is a request that matches a route template and gets one of the statuses, or any 2xx
// if Status is empty.
type Success struct {
	Match  string `json:"match"`
	Status []int  `json:"status,omitempty"`
}

// A RenewRequest extends the lease and asks for the results after From, which is 0 or the Next
// of an earlier Report. Repeating a request returns the same results, so a lost response loses
// nothing.
type RenewRequest struct {
	From int  `json:"from"`
	Last bool `json:"last,omitempty"` // dark only: end the window now
}

// A Report is the response to a RenewRequest. The response to a StartRequest is a Report with
// only Process set.
type Report struct {
	Process string `json:"process"` // a random id, to detect two addresses of the same proxy
	Next    int    `json:"next,omitempty"`
	// Through is how far into the experiment the proxy has reported: every earlier Event has
	// been sent.
	Through time.Duration `json:"through,omitempty"`
	Done    bool          `json:"done,omitempty"` // the window is over, and nothing is left to report

	Events []Event `json:"events,omitempty"` // sorted by time
	More   bool    `json:"more,omitempty"`   // another page of events is ready
	Full   bool    `json:"full,omitempty"`   // the event log is full, so the window ended early

	Score   []byte `json:"score,omitempty"`   // of the pairs since the last Report
	Dropped int    `json:"dropped,omitempty"` // running total of the pairs that will never be scored
}

// An Event records the start of a request that an arm serves, or the end of any request from a
// client that is assigned to an arm. It holds no data from the request.
type Event struct {
	At     time.Duration `json:"at"`
	Client uint64        `json:"client"` // a keyed hash, different in each experiment
	Took   time.Duration `json:"took,omitempty"`
	Flags  Flags         `json:"flags"`

	// A bit for each of the Split's Successes.
	Tried     uint8 `json:"tried,omitempty"`
	Succeeded uint8 `json:"succeeded,omitempty"`
}

// Flags say what an Event is.
type Flags uint8

// The flags.
const (
	Canary  Flags = 1 << iota // the client is in the canary arm, not the baseline
	Moved                     // the arm serves the request, not production
	Ended                     // the end of the request, not its start
	Failed                    // a 5xx, an incomplete response, or the arm was at its limit
	Refused                   // a 4xx
)
