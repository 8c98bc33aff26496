// Package canaryapi is what an orchestrator and a proxy say to each other on the admin
// port, and the lease under which the proxy does its part of an experiment.
//
//	GET    /canary           an ProxyInfo, for which no token is needed or sent
//	PUT    /canary/KIND/ID   an StartRequest begins the work, or only asks whether it could begin
//	POST   /canary/KIND/ID   a RenewRequest extends the lease, and gets a Report
//	DELETE /canary/KIND/ID   ends the work
//
// No message gives a proxy an address: where it sends requests stands in its own config.
package canaryapi

import (
	"encoding/json"
	"time"
)

// Version is of these messages, and of the scores within them.
const Version = 1

// The kinds of work, as they stand in a path.
const (
	Dark = "dark"
	Live = "live"
)

const (
	// MaxLease is the longest that a proxy goes on with no word from an orchestrator.
	MaxLease = 30 * time.Second
	// MaxWindow is the longest experiment.
	MaxWindow = 24 * time.Hour
	// MaxSuccesses bounds the success events of an experiment.
	MaxSuccesses = 4
)

// Path is where a proxy takes one kind of work.
func Path(kind, id string) string { return "/canary/" + kind + "/" + id }

// InfoPath is where a proxy answers with its ProxyInfo.
const InfoPath = "/canary"

// An ProxyInfo shows that an address is a proxy's admin port, and whether its legs suit an experiment.
type ProxyInfo struct {
	V           int    `json:"v"`
	Test        string `json:"test"` // the leg's URL
	Control     string `json:"control,omitempty"`
	TestIsOther bool   `json:"test_is_other,omitempty"` // it has the URL and the headers of production or the control
	BreakerOpen bool   `json:"breaker_open,omitempty"`  // the test leg's
}

// A Clock tells the time of one experiment.
type Clock struct{ Start time.Time }

// Now is the time since the Start.
func (c Clock) Now() time.Duration { return time.Since(c.Start) }

// An StartRequest begins a proxy's part. All times are the experiment's, counted from its
// start, so that no two clocks need agree.
type StartRequest struct {
	V        int             `json:"v"`
	Check    bool            `json:"check,omitempty"` // nothing is to begin
	Lease    time.Duration   `json:"lease"`
	Elapsed  time.Duration   `json:"elapsed"`
	Window   time.Duration   `json:"window"`
	Settings json.RawMessage `json:"settings"` // a Split, or parity's options
}

// A Split is the settings of live work.
type Split struct {
	Share     string    `json:"share"` // of the clients, for each arm
	Successes []Success `json:"successes"`
}

// A Success is a request that matches a route's template, and gets one of the statuses.
// With none, that is any 2xx.
type Success struct {
	Match  string `json:"match"`
	Status []int  `json:"status,omitempty"`
}

// A RenewRequest asks for what follows From, which is 0 or the Next of a Report. Asking
// again for the same gives the same, so a lost answer loses nothing.
type RenewRequest struct {
	From int  `json:"from"`
	Last bool `json:"last,omitempty"` // of dark work: the window is to end now
}

// A Report answers an StartRequest, with Process alone, or a RenewRequest.
type Report struct {
	Process string `json:"process"` // tells two addresses of one proxy from two proxies
	Next    int    `json:"next,omitempty"`
	// Through is the proxy's time. Every Event before it has been reported.
	Through time.Duration `json:"through,omitempty"`
	Done    bool          `json:"done,omitempty"` // the window is over, and nothing is left to report

	Events []Event `json:"events,omitempty"` // in the order of their times
	More   bool    `json:"more,omitempty"`   // Events is one page of many
	Full   bool    `json:"full,omitempty"`   // no more events fit, so the window has ended early

	Score   []byte `json:"score,omitempty"`   // of the pairs since the last Report
	Dropped int    `json:"dropped,omitempty"` // pairs that will never be scored, in all
}

// An Event is the start of a request that an arm serves, or the answer to any request
// of a client in an arm. It holds nothing of the request.
type Event struct {
	At     time.Duration `json:"at"`
	Client uint64        `json:"client"` // a keyed hash that is of this experiment alone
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
	Canary Flags = 1 << iota // the client's arm; without it, the baseline
	Moved                    // the arm serves the request; without it, production
	Ended
	Failed  // with a 5xx, with no whole answer, or for want of room in its arm
	Refused // with a 4xx
)
