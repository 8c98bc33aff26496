package replay

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
	"github.com/darkfork/darkfork/proxy/replay/internal/traffic"
)

// The reasons for which an entry is skipped. They are keys of Summary.Skipped.
const (
	skipMalformed = "malformed"
	skipOtherHost = "to other hosts"
	skipWrite     = "writes, which need --writes"
	skipBodyLost  = "writes whose body was not recorded"
	skipNotForked = "streams, or kept from the test path by reads_only or a route"
)

// request turns an entry into a request, or returns the reason to skip it. position is
// the entry's number in the file. A request that was understood comes with its reason.
func (rs *recordingSource) request(e traffic.Entry, position int) (q *request, read bool, skipped, problem string) {
	if e.Problem != "" {
		return nil, false, skipMalformed, e.Problem
	}
	if e.Host != "" && len(rs.Hosts) > 0 && !slices.ContainsFunc(rs.Hosts, func(host string) bool { return sameHost(host, e.Host) }) {
		return nil, false, skipOtherHost, ""
	}
	q = &request{
		Filled: template.Filled{Method: e.Method, Target: e.Target, Header: http.Header{}, Body: e.Body},
		id:     rs.key.digest("entry", rs.Run, strconv.Itoa(position), e.Method, e.Target), ownAuthorization: rs.headers.Has("Authorization"),
	}
	maps.Copy(q.Header, e.Header)
	decision := rs.decide(q)
	switch safe := e.Method == http.MethodGet || e.Method == http.MethodHead || e.Method == http.MethodOptions; {
	case !decision.Read && !rs.Writes:
		return q, false, skipWrite, ""
	case e.BodyUnknown && !safe && e.Method != http.MethodDelete:
		return q, false, skipBodyLost, ""
	case !decision.Fork:
		return q, false, skipNotForked, ""
	case decision.Read:
		// These refer to the original client's cache, and a 304 has no body to compare.
		q.Header.Del("If-None-Match")
		q.Header.Del("If-Modified-Since")
	}
	q.client = decision.Client(q.id, q.Body)
	q.info.Secrets = rs.secrets.values
	if q.client == q.id {
		q.client = "request#" + strconv.Itoa(position) // the same in every run, unlike a pair's id
	}
	err := rs.headers.Fill(q.Header, func(name string) (template.Value, error) {
		if value, isSecret := rs.secrets.get(name); isSecret {
			return value, nil
		}
		return template.Value{Text: q.client}, nil
	})
	if err != nil {
		return nil, false, skipMalformed, err.Error()
	}
	return q, decision.Read, "", ""
}

// countUnforked adds a skipped request to counts. It names only declared routes, since a replay through a
// sidecar has no redactor to name the others.
func (rs *recordingSource) countUnforked(counts *capture.RouteCounts, q *request) {
	d, reason := rs.decide(q), capture.SkipWrite
	if d.Stream {
		reason = capture.SkipStream
	} else if d.ProdOnly {
		reason = capture.SkipRoute
	}
	counts.Add(cmp.Or(d.Route(), capture.UndeclaredRoute), reason, 1)
}

// sameHost compares a host that the user gave with a recorded one. The user's may be in
// any case, or be a URL.
func sameHost(given, recorded string) bool {
	if _, rest, isURL := strings.Cut(given, "://"); isURL {
		given = rest
	}
	given = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(given, "/"), ":443"), ":80")
	return strings.EqualFold(given, recorded)
}

// play sends a recorded request. If it gets no pair, the scorer counts one as missing.
func (q *request) play(jr *jobRunner) error {
	_, err := jr.send(q)
	if errors.As(err, new(unsentError)) {
		jr.fail("a request: " + err.Error())
		return nil
	}
	return err
}
