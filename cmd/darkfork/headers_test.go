//go:build unix

package main

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestHeadersAndOwnAddressesThroughTheProxyAndAReplay(t *testing.T) {
	t.Parallel()
	// Each path has a header of production's, and the test path's. {own} is a leg's own address.
	headers := map[string][2]string{
		"/own":       {"Location: http://{own}/a", "Location: /a"},
		"/respelled": {"Cache-Control: no-store, private", "Cache-Control: private,no-store"},
		"/balancer":  {"Set-Cookie: Quill.Lind=1"},
		"/redirect":  {"Location: http://{own}/account", "Location: http://{own}/login"},
		"/elsewhere": {"Location: http://{own}/a", "Location: http://other.test/a"},
		"/cookie":    {"Set-Cookie: sid=1"},
		"/secure":    {"Set-Cookie: sid=1; Secure", "Set-Cookie: sid=2"},
		"/cache":     {"Cache-Control: no-store", "Cache-Control: public"},
		"/type":      {"Content-Type: application/json", "Content-Type: text/html"},
		"/cors":      {"Access-Control-Allow-Origin: *"},
		"/link":      {"Link: <http://{own}/a?page=2>; rel=next"},
	}
	want := []string{
		"GET /cache header:cache-control", "GET /cookie header:set-cookie.sid", "GET /cors header:access-control-allow-origin", "GET /elsewhere header:location",
		"GET /link header:link", "GET /redirect header:location", "GET /secure header:set-cookie.sid", "GET /type header:content-type",
	}
	serve := func(version int) string {
		return startServer(t, func(w http.ResponseWriter, r *http.Request) {
			own := r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()
			if name, value, ok := strings.Cut(headers[r.URL.Path][version], ": "); ok {
				w.Header().Set(name, strings.ReplaceAll(value, "{own}", own))
			}
			fmt.Fprintf(w, `{"next":"http:\/\/%s\/a?page=2","login":"/login?to=%s"}`, own, url.QueryEscape("http://"+own+"/a"))
		})
	}
	config := legsConfig(serve(0), serve(1)) + "control: " + serve(0) + "\nparity: {rules: [{path: 'header:set-cookie.Quill.Lind', ignore: true}]}\n"
	check := func(dir, lake string) {
		t.Helper()
		parity := command(t, "parity", lake, "--format", "json", "--config", filepath.Join(dir, "darkfork.yaml"))
		out, _ := parity.Output()
		var got []string
		for _, cause := range gjson.GetBytes(out, "causes").Array() {
			got = append(got, cause.Get("route").Str+" "+cause.Get("path").Str)
		}
		slices.Sort(got)
		if !slices.Equal(got, want) || gjson.GetBytes(out, "noise.#").Int() != 0 || strings.Contains(string(out), "matched nothing") {
			t.Errorf("got the causes %q in\n%s", got, out)
		}
	}

	dir := t.TempDir()
	s := startSidecar(t, dir, config)
	steps := "replay:\n  steps:\n"
	for path := range headers {
		s.get(path, "X-Client-Id: C1001")
		steps += "    - {request: GET " + path + "}\n"
	}
	s.stop()
	check(dir, s.lake)

	dir = t.TempDir()
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), config+steps)
	writeFile(t, filepath.Join(dir, "clients.txt"), "C1001\n")
	replay := command(t, "replay", "--config", "darkfork.yaml", "--clients", "clients.txt", "--lake", "lake")
	replay.Dir = dir
	if out, err := replay.CombinedOutput(); err != nil {
		t.Fatalf("replay: %v\n%s", err, out)
	}
	check(dir, filepath.Join(dir, "lake"))
}
