package report

import (
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/phrase"
)

// Values and deltas reach the script as text, since it would respell 100.00 as 100.

// A pool numbers the texts that a block repeats.
type pool struct {
	texts   []string
	numbers map[string]int
}

func newPool() *pool { return &pool{numbers: map[string]int{}} }

func (p *pool) number(text string) int {
	n, known := p.numbers[text]
	if !known {
		n = len(p.texts)
		p.texts, p.numbers[text] = append(p.texts, name(text)), n
	}
	return n
}

func runData(r *parity.Result) map[string]any {
	causes := map[string][]string{}
	for _, c := range r.Causes {
		causes[name(c.ID)] = each([]string{field(c.Path, c.Kind), c.Kind, c.Route}, name)
	}
	return map[string]any{
		"causes": causes, "command": explainCommand(r), "usual": usualNote,
		"listBlock": listBlock, "detailsBlock": detailsBlock,
	}
}

// listData is by column, which compresses better than by client.
func listData(r *parity.Result, clients []parity.ClientResult, b brevity) map[string]any {
	type client = parity.ClientResult
	texts := newPool()
	data := map[string]any{
		"client":   each(clients, func(c client) string { return payload.Truncate(inert(c.Client), b.name) }),
		"token":    each(clients, func(c client) string { return payload.Truncate(inert(c.Token), b.name) }),
		"verdict":  each(clients, func(c client) int { return texts.number(string(c.Verdict)) }),
		"change":   each(clients, func(c client) int { return texts.number(c.Change) }),
		"reason":   each(clients, func(c client) int { return texts.number(payload.Truncate(c.Reason, b.name*2)) }),
		"delta":    each(clients, func(c client) string { return phrase.Percent(c.Delta, r.Threshold) }),
		"pairs":    each(clients, func(c client) int { return c.Pairs }),
		"compared": each(clients, func(c client) int { return c.Compared }),
		"failing":  each(clients, func(c client) int { return c.Failing }),
		"causes":   each(clients, func(c client) []int { return each(first(c.Causes, b.causes), texts.number) }),
		"field": each(clients, func(c client) int {
			if c.Worst == nil || b.field == 0 {
				return texts.number("")
			}
			return texts.number(payload.Truncate(field(c.Worst.Path, c.Worst.Kind), b.field))
		}),
	}
	data["texts"] = texts.texts
	return data
}

// detailsData holds each client's differences and those of its calls, or if thin
// only the first of each.
func detailsData(r *parity.Result, clients []parity.ClientResult, thin bool) map[string]any {
	texts := newPool()
	data := map[string]any{
		"thin": thin,
		"differences": each(clients, func(c parity.ClientResult) [][]any {
			all := differencesOf(c)
			if thin && c.Worst != nil {
				all = []parity.Difference{*c.Worst}
			}
			return each(all, func(d parity.Difference) []any {
				return []any{texts.number(field(d.Path, d.Kind)), texts.number(d.Kind), texts.number(d.Route), texts.number(d.Cause),
					texts.number(d.ID), phrase.Percent(d.Delta, r.Threshold), name(value(d.Prod)), name(value(d.Test))}
			})
		}),
		"calls": each(clients, func(c parity.ClientResult) [][]any {
			all := c.Calls
			if thin {
				all = first(all, 1)
			}
			return each(all, func(d parity.CallDifference) []any {
				return []any{texts.number(callChange(d)), d.Usual, name(value(d.Prod)), name(value(d.Test))}
			})
		}),
	}
	data["texts"] = texts.texts
	return data
}
