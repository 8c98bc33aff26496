//go:build unix

package main

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// A mutation is what the test path does to one of testdata/answers: it replaces each match of a
// regular expression.
type mutation struct{ name, answer, pattern, replacement string }

var breaks = []mutation{
	{"an amount in cents", "orders", `129\.9`, "12990"},
	{"an amount 6% off", "orders", `99\.9`, "105.9"},
	{"a flipped sign", "orders", `129\.9`, "-129.9"},
	{"money in a string", "orders", `"3\.50"`, `"3.90"`},
	{"something for nothing", "orders", `"total": 0`, `"total": 0.01`},
	{"another status", "orders", `SHIPPED`, "OPEN"},
	{"a status in lower case", "orders", `SHIPPED`, "shipped"},
	{"another currency", "orders", `EUR`, "USD"},
	{"a flipped flag", "orders", `"paid": true`, `"paid": false`},
	{"a wrong encoding", "orders", `Café`, "CafÃ©"},
	{"a cut text", "orders", `leave at the door`, "leave at t"},
	{"a time an hour off", "orders", `T09:14`, "T10:14"},
	{"a time with no zone", "orders", `:07Z`, ":07"},
	{"the next day, as a number", "orders", `20260214`, "20260215"},
	{"a place 220 km off", "orders", `51\.5074`, "53.4808"},

	{"the next id", "orders", `"id": 1041`, `"id": 1040`},
	{"another account", "orders", `482113`, "482977"},
	{"other members", "orders", `1002`, "1003"},
	{"another sku", "orders", `LG-204`, "LG-205"},

	{"an id as a string", "orders", `"id": 1041`, `"id": "1041"`},
	{"an amount as a string", "orders", `129\.9`, `"129.9"`},
	{"a flag as a number", "orders", `"paid": true`, `"paid": 1`},
	{"null for an empty list", "orders", `\[\]`, "null"},
	{"an empty text for null", "orders", `null`, `""`},
	{"a lost field", "orders", `"note": null,`, ""},
	{"a renamed field", "orders", `"placed"`, `"placedAt"`},
	{"a field that leaks", "orders", `"paid": true`, `"paid": true, "margin": 0.4`},
	{"a lost element", "orders", `1001,`, ""},
	{"a repeated element", "orders", `1001,`, "1001, 1001,"},
	{"another order", "orders", `(?s)(\{\s+"id": 1041.*\}),\s+(\{\s+"id": 1042.*\})`, "$2,$1"},
	{"a wrapper", "orders", `(?s)\n\n(.*)`, "\n\n{\"data\":$1}"},
	{"a cut body", "orders", `(?s)"Sample pack".*`, ""},
	{"no body", "orders", `(?s)\n\n.*`, "\n\n"},

	{"an error", "orders", `200 OK`, "500 Internal Server Error"},
	{"not found", "orders", `200 OK`, "404 Not Found"},
	{"a refusal", "orders", `200 OK`, "401 Unauthorized"},
	{"a permanent redirect", "redirect", `302 Found`, "301 Moved Permanently"},

	{"JSON served as HTML", "orders", `application/json`, "text/html"},
	{"a page in another charset", "login", `charset=utf-8`, "charset=utf-16"},
	{"a redirect elsewhere", "redirect", `Location: /admin/login/`, "Location: /account/"},
	{"a redirect that forgets its way back", "redirect", `\?next=/admin/`, ""},
	{"lost links", "orders", `Link: <.*\n`, ""},
	{"a link to the wrong page", "orders", `_page=2(&_limit=2>; rel="next")`, "_page=3$1"},
	{"links to another host", "orders", `\{own\}`, "internal.example"},
	{"lost CORS", "orders", `Access-Control-Allow-Origin.*\n`, ""},
	{"CORS for anyone", "orders", `https://shop.example`, "*"},
	{"a header that scripts can no longer read", "orders", `X-Total-Count, Link`, "Link"},
	{"a method that is no longer allowed", "preflight", `PUT,`, ""},
	{"a private page for any cache", "login", `Cache-Control: .*`, "Cache-Control: public, max-age=86400"},
	{"a lost cookie", "login", `Set-Cookie.*\n`, ""},
	{"an empty cookie", "login", `csrftoken=\w+`, "csrftoken="},
	{"a cookie of undefined", "login", `csrftoken=\w+`, "csrftoken=undefined"},
	{"CORS twice", "orders", `Access-Control-Allow-Origin.*\n`, "$0$0"},
	{"a renamed cookie", "login", `csrftoken=`, "csrf="},
	{"a cookie for any site", "login", `SameSite=Lax`, "SameSite=None"},
	{"a cookie for another path", "login", `Path=/`, "Path=/admin"},
	{"a cookie for a minute", "login", `expires=.*Max-Age=\d+`, "Max-Age=60"},
	{"a page to download", "login", `Vary: Cookie`, "Content-Disposition: attachment"},

	{"a form that posts elsewhere", "login", `action="/admin/login/"`, `action="/login/"`},
	{"a password in plain sight", "login", `type="password"`, `type="text"`},
	{"a lost input", "login", `<input type="hidden" name="next".*`, ""},
}

var respellings = []mutation{
	{"nothing", "orders", `^HTTP`, "HTTP"},
	{"no layout", "orders", `\n +`, ""},
	{"keys in another order", "orders", `("id": \d+),(\s+"account": \d+)`, "$2,$1"},
	{"trailing zeros", "orders", `129\.9`, "129.900"},
	{"an exponent", "orders", `129\.9`, "1.299e2"},
	{"whole numbers as floats", "orders", `("(qty|total)": \d),`, "$1.0,"},
	{"float arithmetic", "orders", `129\.9`, "129.89999999999998"},
	{"dust for zero", "orders", `"total": 0`, `"total": 1.4e-17`},
	{"a cent in a string", "orders", `"3\.50"`, `"3.51"`},
	{"escapes", "orders", `Café`, `Caf\u00e9`},
	{"compression", "orders", `Pragma: no-cache`, "Content-Encoding: gzip"},
	{"another server", "orders", `(X-Powered-By|ETag): .*`, "$1: other"},
	{"a media type's spelling", "orders", `application/json; charset=utf-8`, "Application/JSON"},
	{"links in another order, with no quotes", "orders", `Link: (<[^,]*>); rel="first", (.*)`, "Link: $2\nLink: $1;rel=first"},
	{"exposed headers in another order", "orders", `X-Total-Count, Link`, "link,x-total-count"},
	{"methods in another order", "preflight", `GET,HEAD,PUT`, "PUT, HEAD, GET"},
	{"an absolute redirect", "redirect", `Location: `, "Location: http://{own}"},
	{"directives in another order", "login", `max-age=0, no-cache, no-store`, "No-Store,no-cache,max-age=0"},
	{"another cookie value", "login", `csrftoken=P1S3`, "csrftoken=x9Qa"},
	{"a cookie's attributes in another order", "login", `expires=.*`, "samesite=lax; path=/; max-age=31449600"},
	{"a year of 365 days", "login", `31449600`, "31536000"},
	{"a page's layout", "login", `>\s+<`, "><"},
	{"attributes in another order", "login", `type="submit" value="Log in"`, `value='Log in' type=submit`},
	{"no comments", "login", `<!--.*-->`, ""},
}

// answerServer serves the answer that the path names, with the mutation that X-Client-Id names if it
// is given any.
func answerServer(t *testing.T, mutations []mutation) string {
	return startServer(t, func(w http.ResponseWriter, r *http.Request) {
		name := strings.Trim(r.URL.Path, "/")
		text := string(must(os.ReadFile("testdata/answers/" + name + ".http")))
		for i, m := range mutations {
			if r.Header.Get("X-Client-Id") == mutationClient(i) && m.answer == name && r.URL.RawQuery == "" {
				pattern := regexp.MustCompile(m.pattern)
				if !pattern.MatchString(text) {
					t.Errorf("%s: the pattern matches nothing", m.name)
				}
				text = pattern.ReplaceAllString(text, m.replacement)
			}
		}
		own := r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()
		answer, err := http.ReadResponse(bufio.NewReader(strings.NewReader(strings.ReplaceAll(text, "{own}", own))), nil)
		if err != nil {
			t.Error(err)
			return
		}
		defer answer.Body.Close()
		maps.Copy(w.Header(), answer.Header)
		w.WriteHeader(answer.StatusCode)
		var body io.Writer = w
		if answer.Header.Get("Content-Encoding") == "gzip" {
			zipped := gzip.NewWriter(w)
			defer zipped.Close()
			body = zipped
		}
		_, _ = io.Copy(body, answer.Body)
	})
}

func mutationClient(i int) string { return fmt.Sprint("client-", 1000+i) }

func TestEveryBreakFailsAndEveryRespellingPasses(t *testing.T) {
	t.Parallel()
	all := slices.Concat(breaks, respellings)
	for _, withControl := range []bool{false, true} {
		prod := answerServer(t, nil)
		config := legsConfig(prod, answerServer(t, all))
		if withControl {
			config += "control: " + prod + "\n"
		}
		s := startSidecar(t, t.TempDir(), config)
		client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		list := "id\n"
		for i, m := range all {
			// A client passes only if production has served it something, which a redirect is not.
			for _, path := range []string{"orders?whole", m.answer} {
				send(t, client, http.MethodGet, "http://"+s.listen+"/"+path, "", "X-Client-Id: "+mutationClient(i))
			}
			list += mutationClient(i) + "\n"
		}
		s.stop()

		writeFile(t, s.dir+"/clients.csv", list)
		parity := command(t, "parity", "lake", "--format", "json", "--clients", "clients.csv", "--reveal")
		parity.Dir = s.dir
		out, _ := parity.Output() // the exit code repeats the verdict
		for i, m := range all {
			want := "pass"
			if i < len(breaks) {
				want = "fail"
			}
			if got := gjson.GetBytes(out, fmt.Sprintf("results.#(client==%q)", mutationClient(i))); got.Get("verdict").Str != want {
				t.Errorf("%s, with control %t: want %s, got %s", m.name, withControl, want, got.Get("@ugly"))
			}
		}
	}
}
