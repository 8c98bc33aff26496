package traffic

import (
	"fmt"
	"strings"
	"testing"
)

const getNext = "GET /next HTTP/1.1\r\n\r\n"

func withContentLength(first, body string) string {
	return fmt.Sprintf("%s\r\nContent-Length: %d\r\n\r\n%s", first, len(body), body)
}

func TestGorRequests(t *testing.T) {
	t.Parallel()
	expectEntries(t, gor(
		"GET /a HTTP/1.1\r\nHost: API.example:80\r\nConnection: keep-alive, X-Hop\r\nX-Hop: 1\r\nPragma: no-cache\r\n"+
			"X-Darkfork-Token: t\r\nx_darkfork_leg: test\r\nAccept: a\r\naccept: b\r\nUpgrade: h2c\r\n\r\n",
		withContentLength("HTTP/1.1 200 OK", "fine"),
		"POST /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n0\r\nSum: 1\r\n\r\n",
		"POST /c HTTP/1.1\r\nContent-Length: 20\r\n\r\nhalf",
		"POST /d HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhe",
		"POST /e HTTP/1.1\r\nContent-Length: 1\r\n\r\nmore",
		"POST /f HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
		"POST /g HTTP/1.1\n\nby hand",
		"GET /h HTTP/1.1\r\nUpgrade: websocket\r\n\r\n",
		"GET /i HTTP/1.1\r\nAccep",
	)+"\ngarbage"+gorSeparator+gor(getNext),
		"1 GET api.example/a Accept[a b] Pragma[no-cache]",
		"3 POST /b <hello>",
		"4 POST /c ?",
		"5 POST /d ?",
		"6 ! the body is longer than its headers say",
		"7 ! the request's headers are cut short or not valid",
		"8 POST /g <by hand>",
		"9 ! a WebSocket cannot be replayed",
		"10 ! the request's headers are cut short or not valid",
		"11 ! the entry does not start with a type, an id and a time",
		"12 GET /next",
	)
}

func TestABodyThatHoldsEntriesIsOnlyABody(t *testing.T) {
	t.Parallel()
	body := "a" + gorSeparator + gor("DELETE /all HTTP/1.1\r\n\r\n")
	chunked := fmt.Sprintf("POST /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body)
	expectEntries(t, gor(withContentLength("POST /a HTTP/1.1", body), withContentLength("HTTP/1.1 200 OK", body), chunked, getNext),
		"1 POST /a <"+body+">", "3 POST /b <"+body+">", "4 GET /next")
}

func TestAnAnswerToHeadTakesNoEntryForItsBody(t *testing.T) {
	t.Parallel()
	expectEntries(t, gor(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", len(gor(getNext))), getNext), "2 GET /next")
}

func TestACutLastEntryIsNeverSentInPart(t *testing.T) {
	t.Parallel()
	last := gor(withContentLength("POST /clients/123 HTTP/1.1", "hello"))
	for size := 1; size < len(last); size++ {
		entries, err := readAll(strings.NewReader(gor(getNext) + last[:size]))
		if err != nil || len(entries) != 2 {
			t.Fatalf("cut at %d: %v, %v", size, entries, err)
		}
		if whole := size >= len(last)-len(gorSeparator); whole && describe(entries[1]) != "2 POST /clients/123 <hello>" || !whole && entries[1].Problem == "" {
			t.Errorf("cut at %d: %s", size, describe(entries[1]))
		}
	}
}

func TestAnOversizeEntryIsSkipped(t *testing.T) {
	t.Parallel()
	// The separator straddles the end of the buffer.
	big := gor("POST / HTTP/1.1\r\n\r\n" + strings.Repeat("a", maxGorEntry-48))
	entries, err := readAll(strings.NewReader(big + gor(getNext)))
	if err != nil || len(entries) != 2 || describe(entries[0]) != "1 ! the entry is over 16 MiB" || describe(entries[1]) != "2 GET /next" {
		t.Fatalf("%d entries, %v", len(entries), err)
	}
}
