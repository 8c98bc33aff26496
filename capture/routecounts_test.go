package capture

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func storedTallies(t *testing.T, s *memorySink) (tallies []Record, routes map[string]int64) {
	routes = map[string]int64{}
	for _, line := range s.records(t, "tally") {
		r := must(ParseRecord(line.Raw))
		tallies = append(tallies, r)
		for _, c := range r.Unforked {
			routes[string(c.Reason)+" "+c.Route] += c.Requests
		}
	}
	return tallies, routes
}

func TestTalliesCountEachUnforkedRequestOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s memorySink
		r := newRecorder(t, Options{Sink: &s})
		skip := func(route string, reason SkipReason) { r.Skip(); r.CountRoute(route, reason, 1) }
		time.Sleep(time.Second)
		skip("POST /orders", SkipWrite)
		time.Sleep(2 * time.Second)
		_, routes := storedTallies(t, &s)
		checkEqual(t, "a new route, within seconds", routes["write POST /orders"], 1)

		s.fail(errors.New("full"))
		skip("POST /orders", SkipWrite)
		time.Sleep(time.Minute)
		s.fail(nil)
		for i := range maxCountedRoutes + 5 {
			skip(fmt.Sprint("GET /", i), SkipShare)
		}
		skip("PUT /me", SkipWrite)
		closeRecorder(t, r)
		_, routes = storedTallies(t, &s)
		checkEqual(t, "after a failed tally", routes["write POST /orders"], 2)
		checkEqual(t, "beyond the limit", routes["share "+OtherRoutes], 5)
		checkEqual(t, "for another reason", routes["write PUT /me"], 1)
	})
}

func TestABusyTallyIsFollowedByAnIdleOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s memorySink
		r := newRecorder(t, Options{Sink: &s})
		defer closeRecorder(t, r)
		time.Sleep(time.Second)
		r.Record(newPair(okLeg("1"), okLeg("2")))
		time.Sleep(10 * time.Minute)
		var got string
		tallies, _ := storedTallies(t, &s)
		for _, tally := range tallies {
			got += fmt.Sprintf("%s %t; ", tally.Time.Sub(tallies[0].Time), tally.Busy)
		}
		checkEqual(t, "the tallies", got, "0s false; 10s true; 20s false; ")
	})
}
