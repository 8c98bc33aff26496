package traffic

import (
	"strings"
	"testing"
)

func TestAccessLogs(t *testing.T) {
	t.Parallel()
	expectEntries(t, strings.Join([]string{
		"\ufeffa line from the error log",
		logPrefix + `"GET /a?b=%20 HTTP/1.0" 200 -`,
		`2001:db8::1 - Ann Lee [25/Dec/2026:10:00:00 +0000] "POST /a HTTP/2.0" 201 5 "https://r.example/" "say \"hi\" \x22\\"` + "\r",
		"",
		`API.example:443 10.0.0.1 - - [2026-12-25T10:00:00Z] "GET /caf\xC3\xa9\q HTTP/1.1" 200 5 "-" "curl" "10.0.0.2" rt=0.1`,
		`10.0.0.9, 10.0.0.1 - - [25/Dec/2026:10:00:00 +0000] "GET /old" 200 5 "10.0.0.2"`,
		logPrefix + `"-" 408 0 "-" "-"`,
		logPrefix + `"\x16\x03\x01\x02" 400 0 "-" "-"`,
		logPrefix + `"GET /a\x0d\nX: HTTP/1.1" 400 0`,
		logPrefix + `"GET / HTTP/1.1" 200 1 "-" "a\nb"`,
		logPrefix + `"GET /` + strings.Repeat("a", 2*maxLogLine) + ` HTTP/1.1" 414 0`,
		logPrefix + `"GET /1 HTTP/1.1" 200 1` + logPrefix + `"GET /2 HTTP/1.1" 200 1`,
		logPrefix + `"GET / HTTP/1.1" 200 1 "-" "Mozi`,
		logPrefix + `"GET /clients/12`,
	}, "\n"),
		"1 ! the line is not in the common or combined log format",
		"2 GET /a?b=%20 ?",
		`3 POST /a Referer[https://r.example/] User-Agent[say "hi" "\] ?`,
		`5 GET api.example/café\q User-Agent[curl] ?`,
		"6 GET /old ?",
		"7 ! there is no HTTP request line",
		"8 ! there is no HTTP request line",
		"9 ! the target holds a space or a control character",
		"10 ! a header's name or value is not valid",
		"11 ! the line is over 256 KiB",
		"12 ! the line holds more than one request; a line break is missing",
		"13 ! the line is cut short",
		"14 ! the line is not in the common or combined log format",
	)
}
