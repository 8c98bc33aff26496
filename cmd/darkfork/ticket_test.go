//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A listeningLeg keeps the requests that it gets, and answers with a total of its own. It makes up an id for a new order.
type listeningLeg struct {
	url, order string
	total      int

	mu  sync.Mutex
	got []string
}

func startListeningLeg(t *testing.T, total int, order string) *listeningLeg {
	l := &listeningLeg{total: total, order: order}
	l.url = startServer(t, l.serve)
	return l
}

func (l *listeningLeg) serve(w http.ResponseWriter, r *http.Request) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body = must(gzip.NewReader(body))
	}
	// These name the pair, the client's address, or the body's bytes on the wire.
	for _, name := range []string{"X-Darkfork-Pair", "X-Darkfork-Via", "X-Forwarded-For", "Content-Encoding", "Content-Length"} {
		r.Header.Del(name)
	}
	text := fmt.Sprintf("%s %s %s %q %q", r.Method, r.Host, r.RequestURI, r.Header, must(io.ReadAll(body)))
	l.mu.Lock()
	l.got = append(l.got, text)
	l.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	var out io.Writer = w
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		out = packed
	}
	if strings.HasSuffix(r.URL.Path, "/orders") {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(out, `{"id":%q}`, l.order)
		return
	}
	fmt.Fprintf(out, `{"total":%d}`, l.total)
}

// take returns the requests since its last call.
func (l *listeningLeg) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	got := l.got
	l.got = nil
	return got
}

func curlsOf(t *testing.T, ticket string) []string {
	t.Helper()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("there is no curl")
	}
	return printedCommands("markdown", ticket, "(?:curl|printf)")
}

func TestEachCurlSendsWhatItsLegGot(t *testing.T) {
	t.Parallel()
	prod, test := startListeningLeg(t, 100, "ord_prod1x"), startListeningLeg(t, 200, "ord_test2y")
	s := startSidecar(t, t.TempDir(), fmt.Sprintf(`
prod: %s
test: {url: %s/next/v2, headers: {X-Api-Version: '3', X-Drop: '', Host: next.shop.test}}
reads_only: false
client_from: request
redact: {readable: [$]}
routes: [{match: 'GET /old/{page}', test_url: '/new?page={page}'}]
`, prod.url, test.url))

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, `{"amount":1.5}`)
	must(0, w.Close())
	const hostile = "$(touch pwned) `touch pwned` ```' \" \\ %s ! é"
	requests := []struct {
		line, body string
		header     http.Header
	}{
		{"GET /a[1-3]/{x,y}/../b?q[]=1&r=$(id)'", "", http.Header{"Accept-Encoding": {"gzip"}, "X-Drop": {"1"}, "X-Two": {"a", hostile}, "X-Empty": {""}}},
		{"HEAD /head", "", http.Header{"Connection": {"X-Hop"}, "X-Hop": {"1"}, "Accept": {"text/csv"}}},
		{"GET /old/7?size=2", "", nil},
		{"POST /at", "@no-such-file", nil},
		{"PUT /lines", "-" + hostile + "\r\n\tmore\u202e\n\n", http.Header{"Content-Type": {"text/plain"}}},
		{"POST /packed", packed.String(), http.Header{"Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}}},
		{"GET /search", `{"size":1}`, http.Header{"Content-Type": {"application/json"}}},
		{"POST /orders", "", nil},
		{"POST /pay?order=ord_prod1x", `{"orderId":"ord_prod1x","amount":2.50}`, http.Header{"Content-Type": {"application/json"}, "X-Order-Id": {"ord_prod1x"}}},
	}
	client := &http.Client{Transport: &http.Transport{DisableCompression: true}}
	defer client.CloseIdleConnections()
	for i, c := range requests {
		method, target, _ := strings.Cut(c.line, " ")
		r := must(http.NewRequest(method, "http://"+s.listen, strings.NewReader(c.body)))
		r.URL.Opaque, r.URL.RawQuery, _ = strings.Cut(target, "?")
		r.Host = "shop.test"
		maps.Copy(r.Header, c.header)
		res, err := client.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		res.Body.Close()
		for tick := time.Tick(5 * time.Millisecond); strings.Count(s.lakeText(), `"kind":"pair"`) <= i; {
			<-tick
		}
	}
	s.stop()
	want := [][]string{prod.take(), test.take()}
	if last := want[1][len(requests)-1]; strings.Count(last, "ord_test2y") != 3 {
		t.Fatalf("the test leg was not translated: %s", last)
	}

	dir := t.TempDir()
	for i, id := range gjson.Get(s.lakeText(), `..#(kind=="pair")#.id`).Array() {
		ticket, _ := inShell(t, dir, "darkfork parity --format markdown --pair "+id.Str+" "+s.lake)
		if strings.Contains(ticket, "hidden value") {
			t.Errorf("%s: something is hidden:\n%s", requests[i].line, ticket)
		}
		curls := curlsOf(t, ticket)
		if len(curls) != 2 || strings.Contains(ticket, "may change data") != strings.HasPrefix(requests[i].line, "P") {
			t.Fatal(ticket)
		}
		for leg, l := range []*listeningLeg{prod, test} {
			out, status := inShell(t, dir, curls[leg])
			if got := l.take(); status != 0 || len(got) != 1 || got[0] != want[leg][i] || i == 0 && !strings.Contains(out, `{"total":`) {
				t.Errorf("%s\nended with %d: %s\n got %s\nwant %s", curls[leg], status, out, got, want[leg][i])
			}
		}
	}
	if left := readFiles(dir); left != "" || len(must(filepath.Glob(dir+"/*"))) > 0 {
		t.Error("a command ran the request's text")
	}
}

func TestATicketOfAnotherProgramsRecord(t *testing.T) {
	t.Parallel()
	prod, test, dir := startListeningLeg(t, 100, ""), startListeningLeg(t, 200, ""), t.TempDir()
	pair := func(id, request, to string) string {
		return fmt.Sprintf(`{"v":1,"kind":"pair","id":%q,"time":"2026-12-25T10:00:00Z","client":"[client:aaaaaaaaaaaaaaaa]","route":"GET /a","request":%s,`+
			`"prod":{"status":200,"json":{"total":1},"to":%q},"test":{"status":500,"json":{"error":"no rates"}}}`+"\n", id, request, to)
	}
	writeFile(t, filepath.Join(dir, "lake"), pair("moved", `{"method":"GET","url":"https://shop.test/of/[client:aaaaaaaaaaaaaaaa]","headers":{"host":"[text:bbbbbbbbbbbbbbbb]"}}`, "")+
		pair("hostile", fmt.Sprintf(`{"method":"GET","url":"@%s/a","headers":{"@lake":["1"],"x-a":["1\r\nx-b: 2"]}}`, strings.TrimPrefix(test.url, "http://")), "file:///etc")+
		pair("binary", `{"method":"POST","url":"/a","digest":"00","size":3}`, "")+
		pair("long", `{"method":"POST","url":"/a","text":"`+strings.Repeat(`\u0001`, 15_000)+`"}`, ""))
	writeFile(t, filepath.Join(dir, "body"), "\x00\x01\x02")
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), "prod: "+strings.Replace(prod.url, "//", "//me:hush-hush@", 1)+"\ntest: "+test.url+
		"/next\nroutes: [{match: 'GET /of/{client}', test_url: '/v2?id={client}&api_key=hush-hush'}]")
	ticket := func(args string) string {
		out, _ := inShell(t, dir, "darkfork parity lake --format markdown --pair "+args)
		if !strings.Contains(out, `"no rates"`) || strings.Contains(out, "hush-hush") {
			t.Fatalf("%s:\n%.3000s", args, out)
		}
		return out
	}
	sends := func(curl string, to *listeningLeg, want string, env ...string) {
		t.Helper()
		out, _ := inShell(t, dir, curl, env...)
		if got := to.take(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s\nsaid %s\n got %s\nwant %s", curl, out, got, want)
		}
	}

	moved := ticket("moved")
	if !strings.Contains(moved, "| `[client:aaaaaaaaaaaaaaaa]` | path | prod, test |") || !strings.Contains(moved, "| `[text:bbbbbbbbbbbbbbbb]` | header host ") {
		t.Errorf("what is hidden is not marked:\n%s", moved)
	}
	curls := curlsOf(t, moved)
	if out, status := inShell(t, dir, curls[1]); status == 0 || !strings.Contains(out, "set TEST_URL to the URL of the test path") {
		t.Errorf("with no URL, %s ended with %d: %s", curls[1], status, out)
	}
	sends(curls[1], test, " /base/of/[client:aaaaaaaaaaaaaaaa] ", "TEST_URL="+test.url+"/base")

	curls = curlsOf(t, ticket("moved --config darkfork.yaml"))
	sends(curls[0], prod, strings.TrimPrefix(prod.url, "http://")+" /of/[client:aaaaaaaaaaaaaaaa] ")
	sends(curls[1], test, " /next/v2?id=[client:aaaaaaaaaaaaaaaa]&api_key=[secret:0000000000000000] ")

	curl := curlsOf(t, ticket("hostile"))[0]
	if out, _ := inShell(t, dir, curl, "PROD_URL="+prod.url); len(test.take()) > 0 || !strings.Contains(out, "400 Bad Request") || strings.Contains(curl, "x-b") || strings.Contains(curl, "@lake") {
		t.Errorf("%s\nsaid %s", curl, out)
	}
	for _, id := range []string{"binary", "long"} {
		curl := curlsOf(t, ticket(id+" --config darkfork.yaml"))[0]
		if out, status := inShell(t, dir, curl); status == 0 || !strings.Contains(out, "set BODY_FILE to") {
			t.Errorf("with no file, %.300s ended with %d: %s", curl, status, out)
		}
		sends(curl, prod, `"\x00\x01\x02"`, "BODY_FILE=body")
	}
}
