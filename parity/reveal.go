package parity

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

// Values are revealed only once their pair is compared. So the verdict, the routes and the causes are
// those of a stored run, whatever redaction does to a comparison.

// revealedExample returns a finding of the current pair as an Example, with the real values if they
// are known. They are revealed before they are clipped, so that long ones are shown where they part.
func (c *comparer) revealedExample(finding int) *score.Example {
	e, o := *c.example(finding), c.comparison.originals
	if o != nil {
		prod, test := revealNode(c.outcome.Findings[finding].Prod, o), revealNode(c.outcome.Findings[finding].Test, o)
		how := e.How // of two credentials
		e.Values = score.ValuesOf(&prod, &test)
		e.How = how
		if control := revealNode(c.outcome.Findings[finding].Control, o); control.Type != delta.Absent {
			e.Control = score.ValuesOf(&prod, &control).Test
		}
		e.TestPath = o.Reveal(e.TestPath)
	}
	return &e
}

func revealNode(n delta.Node, o *redact.Originals) delta.Node {
	switch n.Type {
	case delta.Absent:
		return n
	case delta.String:
		return delta.JSON{}.Root(o.RevealJSON(phrase.Quote(n.Text)))
	}
	return delta.JSON{}.Root(o.RevealJSON(n.Text))
}

// revealExplanation reveals the rest of a client's explanation, unless o is nil. asked is the client's
// id or token.
func revealExplanation(result *Result, asked string, o *redact.Originals) {
	if o == nil {
		return
	}
	result.Client.Revealed = true
	c := &result.Results[0]
	if token, _ := payload.ClientToken(asked); token != c.Client {
		c.Client = o.Reveal(asked) // and no token, since the key need not be that of any report
	} else if id := o.Reveal(token); id != token {
		c.Client, c.Token = id, token
	}
	hasSecret := false
	for i := range result.Client.Pairs {
		p := &result.Client.Pairs[i]
		p.Request.URL = payload.Truncate(o.Reveal(p.Request.URL), maxShownRequest)
		p.Request.Body = payload.Truncate(o.RevealJSON(p.Request.Body), maxShownRequest)
		p.Prod.Outcome, p.Test.Outcome = o.Reveal(p.Prod.Outcome), o.Reveal(p.Test.Outcome)
		if gjson.Valid(p.Test.Body) {
			p.Test.Body = o.RevealJSON(p.Test.Body)
		} else {
			p.Test.Body = o.Reveal(p.Test.Body)
		}
		p.Prod.Body = "" // it is no error, and would show more of the client than differs
		if p.Control != nil {
			p.Control.Outcome = o.Reveal(p.Control.Outcome)
		}
		for j, d := range p.Differences {
			p.Differences[j].Path = o.Reveal(d.Path)
			hasSecret = hasSecret || strings.Contains(string(d.Prod)+string(d.Test), "[secret:")
		}
	}
	if hasSecret {
		result.Warnings = append(result.Warnings, "a credential stays a [secret:…] token: to see a field that only looks like one, name it in redact.keep")
	}
	if o.Full() {
		result.Warnings = append(result.Warnings, "the client's values take over 256 MiB, so the later ones stay tokens: replay fewer of its requests")
	}
}
