package redact_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

// A peakMeter adds up what Redact says that it allocates.
type peakMeter struct{ now, peak, total int }

func (m *peakMeter) Add(bytes int) {
	m.now += bytes
	m.peak = max(m.peak, m.now)
	m.total += max(bytes, 0)
}

func meteredExchange(m *peakMeter, contentType string, bodies ...string) *redact.Exchange {
	x := &redact.Exchange{Client: "acme/42", Meter: m}
	for _, body := range bodies {
		x.Messages = append(x.Messages, redact.Message{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)})
	}
	return x
}

// The bytes that Go allocates are the same on every run, unlike the memory of a process.
func TestTheMeterIsToldOfMostThatIsAllocated(t *testing.T) {
	const rows = 20_000
	var names strings.Builder
	for i := range rows {
		fmt.Fprintf(&names, `{"lastName":"Lind%d Mara%[1]d"},`, i)
	}
	for name, c := range map[string]struct{ contentType, body string }{
		"slots":        {"", "[" + strings.Repeat(`"a",`, rows) + "0]"},
		"groups":       {"", "[" + strings.Repeat(`{"id":0},`, rows) + "0]"},
		"tokens":       {"", `{"password":[` + strings.Repeat("1,", rows) + "0]}"},
		"known values": {"", "[" + names.String() + "0]"},
		"spans":        {"", `{"lastName":"Mara","note":"` + strings.Repeat("Mara ", rows) + `"}`},
		"cells":        {"text/csv", "a,b\n" + strings.Repeat("1,2\n", rows)},
	} {
		var m peakMeter
		r, x := newRedactor(t, redact.Options{Readable: []string{"note"}}), meteredExchange(&m, c.contentType, c.body)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r.Redact(x)
		runtime.ReadMemStats(&after)
		if allocated := int(after.TotalAlloc - before.TotalAlloc); m.total < allocated/2 || m.total > allocated*3/2 {
			t.Errorf("%s: the meter was told of %d bytes, and %d were allocated", name, m.total, allocated)
		}
	}
}

func TestDenseBodiesAreRedactedAlikeAndOneAtATime(t *testing.T) {
	dense := func(rest string) string { return "[" + strings.Repeat(`"a",`, 410_000) + rest + "]" }
	var one, two peakMeter
	r := newRedactor(t, allReadable)
	r.Redact(meteredExchange(&one, "", dense(`"for Mara"`)))
	x := meteredExchange(&two, "", dense(`"for Mara"`), dense(`{"firstName":"Mara"}`))
	r.Redact(x)
	for i, rest := range []string{`"for ‹name›"`, `{"firstName":"‹name›"}`} {
		head := len(dense("")) - 1
		if got := string(x.Messages[i].Body); got[:head]+maskTokens(got[head:]) != dense(rest) {
			t.Errorf("body %d ends in %s", i, got[head:])
		}
	}
	if two.peak > one.peak*3/2 {
		t.Errorf("one body takes %d bytes, and two take %d", one.peak, two.peak)
	}
}
