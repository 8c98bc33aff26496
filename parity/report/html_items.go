package report

import (
	"cmp"
	"iter"

	"github.com/darkfork/darkfork/parity"
)

const (
	itemsBlockSize = 200_000 // bytes of JSON, after which a block of items ends
	filePairRows   = 2000    // of one pair's bodies in the file
	firstClients   = 25      // those in view when the page opens
	shortTickets   = 5000    // clients that may have a ticket without a pair; page/ticket.js writes a brief one for the rest
)

// An item is a whole pair, or the ticket of a cause or a client.
type item struct {
	kind, id string
	isWorst  bool // of its client's pairs
	client   string
	view     *pairJSON
	ticket   string
}

// clientKey is how the page's address names a client. It is never a revealed id.
func clientKey(c *parity.ClientResult) string { return safeText(cmp.Or(c.Token, c.Client)) }

// subjectOf returns what a result explains: "client", "cause" or "pair", and its id in the page.
func subjectOf(r *parity.Result) (kind, id string) {
	switch {
	case r.Client != nil:
		return "client", clientKey(new(explainedClient(r)))
	case r.Cause != nil:
		return "cause", safeText(explainedCause(r).ID)
	case r.Pair != nil:
		return "pair", safeText(explainedPair(r).ID)
	}
	return "", ""
}

// unexplained returns r with the pairs of any explanation in Kept, so that each part has a ticket of its own.
func unexplained(r *parity.Result) *parity.Result {
	e := r.Explanation()
	if e == nil {
		return r
	}
	whole := *r
	whole.Client, whole.Cause, whole.Pair, whole.Kept = nil, nil, nil, map[string]*parity.PairDetail{}
	for i := range e.Pairs {
		whole.Kept[e.Pairs[i].ID] = &e.Pairs[i]
	}
	return &whole
}

// itemsOf yields the items of a result and of its listed clients, the most wanted first.
func itemsOf(r *parity.Result, listed []parity.ClientResult) iter.Seq[item] {
	return func(yield func(item) bool) {
		l := itemList{r: unexplained(r), yield: yield, seen: map[[2]string]bool{}, owners: map[string]*parity.ClientResult{}}
		for _, p := range l.r.Kept {
			l.owners[p.Client] = nil
		}
		for i := range r.Results {
			c := &r.Results[i]
			if _, isOwner := l.owners[cmp.Or(c.Token, c.Client)]; isOwner {
				l.owners[cmp.Or(c.Token, c.Client)] = c
			}
		}
		if e := r.Explanation(); e != nil {
			kind, id := subjectOf(r)
			l.add(kind, id, func() item {
				it := item{ticket: ticket(r, subject{})}
				if r.Pair != nil {
					it.view = pairData(r, new(explainedPair(r)), filePairRows)
				}
				return it
			})
			for _, p := range e.Pairs {
				l.addPair(p.ID)
			}
		}
		causes, clients := first(r.Causes, firstBugs), first(listed, firstClients)
		l.addCauses(causes)
		l.addClients(clients)
		l.addCauses(first(r.Causes, pageRows)[len(causes):])
		l.addClients(listed[len(clients):])
	}
}

// An itemList yields each item once, and builds none after its reader has stopped.
type itemList struct {
	r       *parity.Result
	yield   func(item) bool
	stopped bool
	seen    map[[2]string]bool
	owners  map[string]*parity.ClientResult // the clients of the kept pairs, by token
	short   int                             // tickets without a pair
}

func (l *itemList) add(kind, id string, build func() item) {
	if l.stopped || l.seen[[2]string{kind, id}] {
		return
	}
	l.seen[[2]string{kind, id}] = true
	it := build()
	it.kind, it.id = kind, id
	l.stopped = !l.yield(it)
}

func (l *itemList) addPair(id string) {
	p := l.r.Kept[id]
	if p == nil {
		return
	}
	c := l.owners[p.Client]
	l.add("pair", safeText(id), func() item {
		return item{
			isWorst: c != nil && c.Worst != nil && c.Worst.ID == id, client: safeText(p.Client),
			view: pairData(l.r, p, filePairRows), ticket: ticket(l.r, subject{Pair: p, Client: c}),
		}
	})
}

func (l *itemList) addCauses(causes []parity.Cause) {
	for i, c := range causes {
		l.add("cause", safeText(c.ID), func() item { return item{ticket: ticket(l.r, subject{Cause: &causes[i]})} })
		for _, d := range c.Examples {
			l.addPair(d.ID)
		}
	}
}

func (l *itemList) addClients(clients []parity.ClientResult) {
	for i := range clients {
		c := &clients[i]
		isKept := c.Worst != nil && l.r.Kept[c.Worst.ID] != nil
		switch {
		case l.stopped:
			return
		case isKept:
			l.addPair(c.Worst.ID)
		case c.Verdict == parity.Pass || l.short == shortTickets:
			continue
		default:
			l.short++
		}
		l.add("client", clientKey(c), func() item { return item{ticket: ticket(l.r, subject{Client: c})} })
	}
}
