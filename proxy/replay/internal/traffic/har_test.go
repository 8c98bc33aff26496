package traffic

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// post returns a HAR request. headers alternates between names and values.
func post(data string, headers ...string) string {
	var list []string
	for i := 0; i < len(headers); i += 2 {
		list = append(list, fmt.Sprintf(`{"name":%q,"value":%q}`, headers[i], headers[i+1]))
	}
	return `{"method":"POST","url":"/","bodySize":-1,"headers":[` + strings.Join(list, ",") + `],"postData":` + data + `}`
}

func TestHARRequests(t *testing.T) {
	t.Parallel()
	expectEntries(t, "\ufeff"+`{"comment":{"log":1},"log":{"pages":[{"entries":[]}],"entries":[
		{"response":{"content":{"text":"x"}},"request":{"method":"GET","url":"https://App.example:443/a%2Fb?c=d#e",
		 "cookies":[{"name":"a","value":"1"},{"name":"b","value":"2"}],"queryString":[{"name":"c","value":"d"}]}},
		{"request":`+post("null", ":authority", "a.example", ":path", "/x", "cookie", "a=1", "cookie", "b=2", " te ", "trailers", "", "")+`},
		{"request":{"method":"GET","url":"data:text/html,http://a.example/"}},
		{"request":{"method":"GET","url":"blob:https://a.example/1"}},
		{"request":{"method":"GET","url":"wss://a.example/"}},
		{"request":`+post("null", "a", "b\r\nc: d")+`},
		{"request":{"method":"GET","url":"/`+"\xe9"+`"}},
		{"request":{"method":"GET","url":"/","headers":{}}},
		7
	],"version":"1.2"}}`+"\n"+har(`{"method":"GET","url":"http://[::1]:8080"}`),
		"1 GET app.example/a%2Fb?c=d Cookie[a=1; b=2]",
		"2 POST / Cookie[a=1; b=2]",
		"3 ! the target is neither a path nor an http or https URL",
		"4 ! the target is neither a path nor an http or https URL",
		"5 ! the target is neither a path nor an http or https URL",
		"6 ! a header's name or value is not valid",
		"7 ! the request is not UTF-8 text",
		"8 ! there is no request with a method, a URL and a list of headers",
		"9 ! there is no request with a method, a URL and a list of headers",
		"10 GET [::1]:8080/",
	)
}

func TestHARBodies(t *testing.T) {
	t.Parallel()
	encoded := func(body string) string {
		return `{"encoding":"base64","text":"` + base64.StdEncoding.EncodeToString([]byte(body)) + `"}`
	}
	for request, want := range map[string]string{
		post(`{"mimeType":"a/b","text":"é"}`):                                             " Content-Type[a/b] <é>",
		post(`{"mimeType":"a/b","text":"edited"}`, "content-type", "c/d"):                 " Content-Type[c/d] <edited>",
		post(`{"text":"b=%20","params":[{"name":"b","value":"%20"}]}`):                    " <b=%20>",
		post(`{"params":[{"name":"b","value":"&é "},{"name":"a"}]}`):                      " <b=%26%C3%A9+&a=>",
		post(encoded("\x00\xff")):                                                         " <\x00\xff>",
		post(`{"_encoding":"base64","text":"!"}`):                                         " ?",
		post(`{"text":"{}"}`, "Content-Encoding", "gzip", "Content-Length", "26"):         " <{}>",
		post(encoded(gzipped("{}")), "Content-Encoding", "gzip"):                          " Content-Encoding[gzip] <" + gzipped("{}") + ">",
		post(`{"text":"\u001f\u008b\b"}`, "Content-Encoding", "gzip"):                     " Content-Encoding[gzip] ?",
		post(`{"text":"\ufffdPNG"}`, "Content-Length", "4"):                               " ?",
		post(`{"text":"\ufffd"}`, "Content-Length", "3"):                                  " <\ufffd>",
		post("null", "Content-Length", "9"):                                               " ?",
		post("null", "Content-Length", "0"):                                               "",
		`{"method":"POST","url":"/","bodySize":9}`:                                        " ?",
		post(`{"mimeType":"multipart/form-data","params":[{"fileName":"a"}]}`):            " Content-Type[multipart/form-data] ?",
		post(`{"mimeType":"multipart/x;boundary=b","text":"--b"}`, "content-length", "9"): " Content-Type[multipart/x;boundary=b] ?",
	} {
		t.Run(request, func(t *testing.T) { expectEntries(t, har(request), "1 POST /"+want) })
	}
}

func TestMultipartFieldsBecomeABodyThatAServerReads(t *testing.T) {
	t.Parallel()
	entries, err := readAll(strings.NewReader(har(post(`{"mimeType":"multipart/form-data","params":[{"name":"a","value":"1\r\n2"}]}`))))
	if err != nil {
		t.Fatal(err)
	}
	r := &http.Request{Method: http.MethodPost, Header: entries[0].Header, Body: io.NopCloser(bytes.NewReader(entries[0].Body))}
	if got := r.PostFormValue("a"); got != "1\r\n2" {
		t.Errorf("got %q", got)
	}
}

func TestAnEndlessHARValueIsRefused(t *testing.T) {
	t.Parallel()
	_, err := readAll(io.MultiReader(strings.NewReader(`{"log":{"entries":["`), &endlessReader{text: strings.Repeat("a", 4096)}))
	if err == nil || !strings.Contains(err.Error(), "over 64 MiB") {
		t.Errorf("got %v", err)
	}
}
