package report

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// The client table's data is stored in blocks, which page/file.js reads: every list block
// when the page opens, and a block of details or items when one of them is wanted.
const (
	listBlock    = 5000
	detailsBlock = 500
	plainClients = 5000 // up to this many stay uncompressed if they fit, so that grep sees them
	plainPairs   = 200  // likewise
	noticeSize   = 1000 // bytes reserved for the notice of what was left out
)

// clientLimits say how much of each client the list keeps.
type clientLimits struct {
	name, field, causes int
	notice              string
}

// clientLimitSteps are tried in order until the list fits.
var clientLimitSteps = []clientLimits{
	{maxTextSize, maxTextSize, 64, ""},
	{64, 64, 8, "Names are cut at 64 bytes, and each client lists its first 8 causes."},
	{28, 0, 1, "Names are cut at 28 bytes, and each client lists only its first cause."},
}

// pageData returns the script elements that hold r's clients, pairs and tickets, in at most budget bytes.
func pageData(r *parity.Result, budget int) []string {
	if len(r.Results) <= plainClients {
		if p := pack(r, budget, false); !p.isFull {
			return p.elements
		}
	}
	return pack(r, budget, true).elements
}

type packer struct {
	r        *parity.Result
	left     int
	compress bool
	zip      *gzip.Writer
	elements []string
	notice   string
	isFull   bool // something was left out for want of room

	nextItem   func() (item, bool)
	itemBlocks int
	waiting    *itemBlock // built, and not yet added
	worstPairs int        // added
}

// pack spends the bytes in the order that docs/reports.md gives under Bounds.
func pack(r *parity.Result, budget int, compress bool) *packer {
	p := &packer{r: r, left: budget - noticeSize, compress: compress, zip: gzip.NewWriter(nil)}
	p.add(p.element("run", 0, runData(r)))
	var listed []parity.ClientResult
	if hasClientTable(r) {
		listed = p.list()
	}
	next, stop := iter.Pull(itemsOf(r, listed))
	defer stop()
	p.nextItem = next
	p.items(p.left / 4)
	p.details(listed)

	p.isFull = p.notice != "" || p.waiting != nil
	if failing := len(withVerdict(r, parity.Fail)); r.Kept != nil && p.worstPairs < failing {
		p.notice = join(" ", p.notice, fmt.Sprintf("It holds the worst pair of %s of the %s; the others have a shorter ticket.",
			phrase.Number(p.worstPairs), phrase.Count(failing, "failing client")))
	}
	if p.notice != "" && hasClientTable(r) {
		p.add(p.element("notice", 0, "To stay under 10 MB, this page leaves some things out. "+p.notice+" The --client option and darkfork serve show any client in full."))
	}
	return p
}

func hasClientTable(r *parity.Result) bool {
	return len(r.Results) > 0 && r.Client == nil && r.Pair == nil
}

func (p *packer) element(kind string, from int, data any) string {
	text, _ := json.Marshal(data) // strings and integers only; it escapes <, so no string can end the element
	format := "application/json"
	if p.compress || kind == "tickets" || kind == "pairs" && len(p.r.Kept) > plainPairs {
		var zipped bytes.Buffer
		p.zip.Reset(&zipped)
		_, _ = p.zip.Write(text) // to memory
		_ = p.zip.Close()
		text, format = base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), "application/gzip"
	}
	return fmt.Sprintf("<script type=%q id=\"%s-%d\">%s</script>\n", format, kind, from, text)
}

func (p *packer) add(element string) {
	p.elements = append(p.elements, element)
	p.left -= len(element)
}

// list adds the clients under the loosest limits that fit, and returns those that it had room for.
func (p *packer) list() []parity.ClientResult {
	elements, left, listed := len(p.elements), p.left, 0
	for _, b := range clientLimitSteps {
		p.elements, p.left, p.notice, listed = p.elements[:elements], left, b.notice, 0
		for block := range slices.Chunk(p.r.Results, listBlock) {
			element := p.element("list", listed, listData(p.r, block, b))
			if len(element) > p.left {
				break
			}
			p.add(element)
			listed += len(block)
		}
		if listed == len(p.r.Results) {
			return p.r.Results
		}
	}
	p.notice += fmt.Sprintf(" It lists the first %s of %s: the CSV report has all.", phrase.Number(listed), phrase.Count(len(p.r.Results), "client"))
	return p.r.Results[:listed]
}

// An itemBlock is the elements of some items: their list, their pairs and their tickets.
type itemBlock struct {
	elements   string
	worstPairs int
}

// items adds the next items, in at most budget bytes.
func (p *packer) items(budget int) {
	for {
		if p.waiting == nil {
			p.waiting = p.nextBlock()
		}
		if p.waiting == nil || len(p.waiting.elements) > budget {
			return
		}
		budget -= len(p.waiting.elements)
		p.add(p.waiting.elements)
		p.itemBlocks, p.worstPairs, p.waiting = p.itemBlocks+1, p.worstPairs+p.waiting.worstPairs, nil
	}
}

// nextBlock returns nil after the last item.
func (p *packer) nextBlock() *itemBlock {
	var b itemBlock
	var views []json.RawMessage
	var tickets []string
	var contents [][]any
	for size := 0; size < itemsBlockSize; {
		it, ok := p.nextItem()
		if !ok {
			break
		}
		text, _ := json.Marshal(it.view) // as in element
		size += len(text) + len(it.ticket)
		views, tickets, contents = append(views, text), append(tickets, it.ticket), append(contents, []any{it.kind, it.id, it.client, it.isWorst})
		if it.isWorst {
			b.worstPairs++
		}
	}
	if len(contents) == 0 {
		return nil
	}
	b.elements = p.element("contents", p.itemBlocks, contents) + p.element("pairs", p.itemBlocks, views) + p.element("tickets", p.itemBlocks, tickets)
	return &b
}

// details uses the remaining bytes for the worst difference of each failing client, then for all of
// their differences, for more items, and for the other clients, each in the order of the list.
func (p *packer) details(clients []parity.ClientResult) {
	blocks := slices.Collect(slices.Chunk(clients, detailsBlock))
	failing := min((len(withVerdict(p.r, parity.Fail))+detailsBlock-1)/detailsBlock, len(blocks))
	chosen := make([]string, len(blocks))
	fill := func(from, to int, worstOnly bool) int {
		for i := from; i < to; i++ {
			element := p.element("details", i*detailsBlock, detailsData(p.r, blocks[i], worstOnly))
			if len(element)-len(chosen[i]) > p.left {
				return i
			}
			p.left += len(chosen[i]) - len(element)
			chosen[i] = element
		}
		return to
	}
	withWorst := fill(0, failing, true)
	whole := fill(0, withWorst, false)
	p.items(p.left)
	if whole == failing {
		whole = fill(failing, len(blocks), false)
	}
	p.elements = append(p.elements, chosen...)

	if whole == len(blocks) {
		return
	}
	addNotice := func(sentence string, n int) {
		if n > 0 {
			p.notice = join(" ", p.notice, fmt.Sprintf(sentence, phrase.Count(n, "client")))
		}
	}
	all, some := whole*detailsBlock, min(max(withWorst, whole)*detailsBlock, len(clients))
	addNotice("It shows the differences of the first %s.", all)
	addNotice("For %s it shows only the worst difference.", some-all)
	addNotice("The last %s cannot be opened for details.", len(clients)-some)
}
