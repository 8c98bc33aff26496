package replay

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/proxy/replay/internal/template"
	"github.com/darkfork/darkfork/proxy/replay/internal/traffic"
)

// Why an entry is not replayed.
const (
	malformed = "malformed"
	otherHost = "to other hosts"
	aWrite    = "writes, which need --writes"
	bodyLost  = "writes whose body was not recorded"
	notForked = "streams, or kept from the test path by reads_only or a route"
)

// request turns an entry into a request, or says why it is skipped.
func (f *recorded) request(e traffic.Entry, place int) (q *request, read bool, skipped, problem string) {
	if e.Problem != "" {
		return nil, false, malformed, e.Problem
	}
	if e.Host != "" && len(f.Hosts) > 0 && !slices.ContainsFunc(f.Hosts, func(host string) bool { return sameHost(host, e.Host) }) {
		return nil, false, otherHost, ""
	}
	q = &request{
		Filled: template.Filled{Method: e.Method, Target: e.Target, Header: http.Header{}, Body: e.Body},
		id:     f.keys.digest("entry", f.Run, strconv.Itoa(place), e.Method, e.Target), authenticated: f.headers.Has("Authorization"),
	}
	maps.Copy(q.Header, e.Header)
	seen := f.look(q)
	switch safe := e.Method == http.MethodGet || e.Method == http.MethodHead || e.Method == http.MethodOptions; {
	case !seen.Read && !f.Writes:
		return nil, false, aWrite, ""
	case e.NoBody && !safe && e.Method != http.MethodDelete:
		return nil, false, bodyLost, ""
	case !seen.Forked:
		return nil, false, notForked, ""
	case seen.Read:
		// They ask about the recorder's cache, and a 304 has nothing to compare.
		q.Header.Del("If-None-Match")
		q.Header.Del("If-Modified-Since")
	}
	if q.client, q.note.Secrets = seen.Client, f.secrets.values; q.client == q.id {
		q.client = "request#" + strconv.Itoa(place) // the same in every run, unlike a pair's id
	}
	err := f.headers.Fill(q.Header, func(name string) (template.Value, error) {
		if value, isSecret := f.secrets.get(name); isSecret {
			return value, nil
		}
		return template.Value{Text: q.client}, nil
	})
	if err != nil {
		return nil, false, malformed, err.Error()
	}
	return q, seen.Read, "", ""
}

// sameHost takes a host as people paste it: in any case, or as part of a URL.
func sameHost(given, recorded string) bool {
	if _, rest, isURL := strings.Cut(given, "://"); isURL {
		given = rest
	}
	given = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(given, "/"), ":443"), ":80")
	return strings.EqualFold(given, recorded)
}

// play sends a recorded request. If it has no pair, the scorer misses one.
func (q *request) play(v *visit) error {
	_, err := v.send(q)
	if errors.As(err, new(unsent)) {
		v.fail("a request: " + err.Error())
		return nil
	}
	return err
}
