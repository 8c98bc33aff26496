// The race detector makes these ten times slower, and they start no goroutine.
//go:build !race

package report_test

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

// blocks decodes the page's compressed blocks of one kind.
func blocks[T any](t *testing.T, page, kind string) []T {
	t.Helper()
	var all []T
	start := regexp.MustCompile(`^<script type="application/gzip" id="` + kind + `-\d+">`)
	for line := range strings.Lines(page) {
		if tag := start.FindString(line); tag != "" {
			text, _, _ := strings.Cut(line[len(tag):], "<")
			var block T
			unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
			if err == nil {
				err = json.NewDecoder(unzipped).Decode(&block)
			}
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, block)
		}
	}
	return all
}

func TestThePageStaysUnder10MB(t *testing.T) {
	const clients = 150_000
	check := func(r *parity.Result, wantNotice string) {
		t.Helper()
		page, listed := render(t, "html", r), 0
		for _, list := range blocks[struct{ Client []string }](t, page, "list") {
			listed += len(list.Client)
		}
		notice := strings.Join(blocks[string](t, page, "notice"), "")
		if len(page) >= 10_000_000 || listed != clients || !strings.Contains(notice, wantNotice) {
			t.Errorf("%d bytes list %d clients, and say %q", len(page), listed, notice)
		}
	}
	r := largeResult(clients)
	check(r, "The last 75,000 clients cannot be opened") // each failing client has at least its worst difference

	source := rand.NewChaCha8([32]byte{})
	for i := range r.Results {
		id := make([]byte, 90)
		_, _ = source.Read(id)
		r.Results[i].Token, r.Results[i].Client = r.Results[i].Client, base64.StdEncoding.EncodeToString(id)
	}
	check(r, "Names are cut")
}

func TestLongListsAreCutInThePage(t *testing.T) {
	for _, r := range []*parity.Result{oversized(richResult()), oversized(explainedResult())} {
		if page := render(t, "html", r); len(page) >= 10_000_000 || !strings.Contains(page, " of 1,000</small>") {
			t.Errorf("the page has %d bytes, or does not say what it leaves out", len(page))
		}
	}
}

func TestPairsThatDoNotFitLeaveRoomForTheClients(t *testing.T) {
	r := largeResult(1000)
	r.Kept = map[string]*parity.PairDetail{}
	source := rand.NewChaCha8([32]byte{})
	for _, c := range r.Results[:500] {
		p := &parity.PairDetail{ID: c.Worst.ID, Client: c.Client, Outcome: "fail"}
		for range 200 {
			value := make([]byte, 90)
			_, _ = source.Read(value)
			text := base64.StdEncoding.EncodeToString(value)
			p.Lines = append(p.Lines, parity.Line{Prod: text, Test: text, Difference: -1})
		}
		r.Kept[p.ID] = p
	}
	page := render(t, "html", r)
	var held int
	for _, contents := range blocks[[][]any](t, page, "contents") {
		held += len(slices.DeleteFunc(contents, func(item []any) bool { return item[0] != "pair" }))
	}
	notice := strings.Join(blocks[string](t, page, "notice"), "")
	first := blocks[struct{ Thin bool }](t, page, "details")[0]
	if len(page) >= 10_000_000 || held < 300 || first.Thin || !strings.Contains(notice, fmt.Sprintf("the worst pair of %d of the 500 failing clients", held)) {
		t.Errorf("%d bytes hold %d pairs, and say %q", len(page), held, notice)
	}
}
