package report

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
)

// Values and deltas reach the script as text, since JavaScript would print 100.00 as 100.

const maxQuotedName = 4000 // bytes

// A stringTable stores each text of a block once, and refers to it by number.
type stringTable struct {
	texts   []string
	numbers map[string]int
}

func newStringTable() *stringTable { return &stringTable{numbers: map[string]int{}} }

func (p *stringTable) number(text string) int {
	n, known := p.numbers[text]
	if !known {
		n = len(p.texts)
		p.texts, p.numbers[text] = append(p.texts, safeText(text)), n
	}
	return n
}

func runData(r *parity.Result) map[string]any {
	causes := map[string][]string{}
	for _, c := range r.Causes {
		causes[safeText(c.ID)] = mapSlice([]string{causeLabel(c.Path, c.Kind, c.Statuses), c.Kind, c.Route}, safeText)
	}
	return map[string]any{
		"name": safeText(r.Run), "causes": causes, "changes": r.Changes != nil, "usual": usualNote,
		"commands":  map[string]string{"client": command(r, "--client"), "cause": command(r, "--cause"), "pair": command(r, "--pair")},
		"listBlock": listBlock, "detailsBlock": detailsBlock,
	}
}

// listData stores the clients by column, which compresses better than by row.
func listData(r *parity.Result, clients []parity.ClientResult, limits clientLimits) map[string]any {
	type client = parity.ClientResult
	texts := newStringTable()
	// Most clients share a list of excused differences. The first list is the empty one.
	excuses, known := [][][]int{{}}, map[*parity.Difference]int{}
	excused := func(c client) int {
		if len(c.Excused) == 0 {
			return 0
		}
		if known[&c.Excused[0]] == 0 {
			known[&c.Excused[0]] = len(excuses)
			excuses = append(excuses, mapSlice(c.Excused, func(d parity.Difference) []int {
				return []int{texts.number(payload.Truncate(fieldLabel(d.Path, d.Kind), limits.name)), texts.number(excuse(d))}
			}))
		}
		return known[&c.Excused[0]]
	}
	data := map[string]any{
		"client":   mapSlice(clients, func(c client) string { return payload.Truncate(inert(c.Client), limits.name) }),
		"token":    mapSlice(clients, func(c client) string { return payload.Truncate(inert(c.Token), limits.name) }),
		"verdict":  mapSlice(clients, func(c client) int { return texts.number(string(c.Verdict)) }),
		"change":   mapSlice(clients, func(c client) int { return texts.number(c.Change) }),
		"reason":   mapSlice(clients, func(c client) int { return texts.number(payload.Truncate(ruleInWords(r, c.Reason), limits.name*2)) }),
		"delta":    mapSlice(clients, func(c client) string { return clientDelta(r, c) }),
		"size":     mapSlice(clients, func(c client) json.Number { return json.Number(strconv.FormatFloat(clientSize(c), 'g', 4, 64)) }),
		"pairs":    mapSlice(clients, func(c client) int { return c.Pairs }),
		"compared": mapSlice(clients, func(c client) int { return c.Compared }),
		"failing":  mapSlice(clients, func(c client) int { return c.Failing }),
		"causes":   mapSlice(clients, func(c client) []int { return mapSlice(first(c.Causes, limits.causes), texts.number) }),
		"excused":  mapSlice(clients, excused),
		"field": mapSlice(clients, func(c client) int {
			if c.Worst == nil || limits.field == 0 {
				return texts.number("")
			}
			return texts.number(payload.Truncate(fieldLabel(c.Worst.Path, c.Worst.Kind), limits.field))
		}),
	}
	data["texts"], data["excuses"] = texts.texts, excuses
	return data
}

// detailsData holds each client's differences and those of its calls. With worstOnly,
// it holds only the first of each.
func detailsData(r *parity.Result, clients []parity.ClientResult, worstOnly bool) map[string]any {
	texts := newStringTable()
	data := map[string]any{
		"thin": worstOnly,
		"differences": mapSlice(clients, func(c parity.ClientResult) [][]any {
			all := differencesOf(c)
			if worstOnly && c.Worst != nil {
				all = []parity.Difference{*c.Worst}
			}
			return mapSlice(all, func(d parity.Difference) []any {
				prod, test := sides(d)
				return []any{texts.number(differenceLabel(d)), texts.number(d.Kind), texts.number(d.Route), texts.number(d.Cause),
					texts.number(d.ID), differenceDelta(r, d), safeText(prod), safeText(test), texts.number(hiddenWords(d.Values)), texts.number(rematch(d))}
			})
		}),
		"calls": mapSlice(clients, func(c parity.ClientResult) [][]any {
			all := c.Calls
			if worstOnly {
				all = first(all, 1)
			}
			return mapSlice(all, func(d parity.CallDifference) []any {
				return []any{texts.number(callChange(d)), d.Usual, safeText(value(d.Prod)), safeText(value(d.Test)), texts.number(hiddenWords(d.Values))}
			})
		}),
	}
	data["callTotals"] = mapSlice(clients, func(c parity.ClientResult) int { return len(c.Calls) + c.CallsCut })
	if slices.ContainsFunc(clients, func(c parity.ClientResult) bool { return c.MissedWrite != nil }) {
		data["missed"] = mapSlice(clients, func(c parity.ClientResult) string { return safeText(missedWrite(c.MissedWrite)) })
	}
	commands := map[int]string{} // for the names that the script cannot quote, since it has only what is shown of them
	for i := range clients {
		if id := cmp.Or(clients[i].Token, clients[i].Client); id != clientKey(&clients[i]) && len(id) <= maxQuotedName {
			commands[i] = command(r, "--client", id)
		}
	}
	if len(commands) > 0 {
		data["commands"] = commands
	}
	data["texts"] = texts.texts
	return data
}
