package report

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// The client table's data is stored in blocks, which page/data.js reads: every list block
// when the page opens, and a details block when one of its clients is opened.
const (
	listBlock    = 5000
	detailsBlock = 500
	plainClients = 5000 // up to this many stay uncompressed if they fit, so that grep sees them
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

// clientData returns the script elements that hold r's clients, in at most budget bytes.
func clientData(r *parity.Result, budget int) []string {
	if len(r.Results) <= plainClients {
		if p := pack(r, budget, false); p.notice == "" {
			return p.elements
		}
	}
	return pack(r, budget, true).elements
}

type packer struct {
	r        *parity.Result
	left     int
	zip      *gzip.Writer // nil to leave the JSON plain
	elements []string
	notice   string
}

func pack(r *parity.Result, budget int, compress bool) *packer {
	p := &packer{r: r, left: budget - noticeSize}
	if compress {
		p.zip = gzip.NewWriter(nil)
	}
	p.add(p.element("run", 0, runData(r)))
	p.details(p.list())
	if p.notice != "" {
		p.elements = append(p.elements, p.element("notice", 0, "To stay under 10 MB, this page leaves some things out. "+p.notice))
	}
	return p
}

func (p *packer) element(kind string, from int, data any) string {
	text, _ := json.Marshal(data) // strings and integers only; it escapes <, so no string can end the element
	format := "application/json"
	if p.zip != nil {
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

// details uses the remaining bytes for the worst difference of each failing client, then
// for all of their differences, and then for the other clients, each in the order of the list.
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
	p.notice += " The --client option shows any client in full."
}
