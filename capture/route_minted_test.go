package capture

import (
	"strings"
	"testing"
)

func TestAShortIDIsNotPartOfARoutesName(t *testing.T) {
	for _, c := range []struct{ url, minted, route, hidden string }{
		{"/posts/cab3", "", "/posts/{id}", "cab3"},
		{"/posts/face/comments?page=2", "face", "/posts/{id}/comments", "face"},
		{"/users/eleni/posts/face", "face", "/users/{id}/posts/{id}", "eleni"},
		{"/ec2/2fa/face", "beef", "/ec2/2fa/face", ""},
	} {
		var s memorySink
		r := newRecorder(t, Options{Sink: &s})
		p := newPair(okLeg("1"), okLeg("1"))
		p.Route, p.Request = "", Request{Method: "GET", URL: c.url}
		if c.minted != "" {
			p.Minted = []Minted{{Prod: c.minted, Test: "other"}}
		}
		r.Record(p)
		closeRecorder(t, r)
		pair := s.records(t, "pair")[0]
		checkEqual(t, c.url, pair.Get("route").Str, "GET "+c.route)
		if url := pair.Get("request.url").Str; c.hidden != "" && strings.Contains(url, "/"+c.hidden) {
			t.Errorf("%q is stored: %s", c.hidden, url)
		}
	}
}
