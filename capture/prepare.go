package capture

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/darkfork/darkfork/internal/inflate"
	"github.com/darkfork/darkfork/redact"
)

// A message is a request or an answer as it will be stored.
type message struct {
	redact.Message
	size    int  // of the body that a digest stands for
	same    bool // the body is production's, so it is stored once
	unread  bool // a call's body, which its reader did not take to the end
	failure Failure
}

// A prepared pair is decoded and redacted. Nothing else is ever encoded.
type prepared struct {
	client, route string
	messages      [4]message // the request, then the legs
}

const (
	ofRequest = iota
	ofProd
	ofTest
	ofControl
)

func (e *encoder) prepare(p *Pair) prepared {
	var out prepared
	legs := p.legs()
	messages := out.messages[:1+len(legs)]

	messages[ofRequest] = e.decode(p.Request.Header, p.Request.Body)
	messages[ofRequest].URL = p.Request.URL
	for i, leg := range legs {
		m := &messages[ofProd+i]
		if m.failure = leg.Failure; m.failure == "" {
			*m = e.decode(leg.Header, leg.Body)
		}
	}
	settleLimits(messages, p.Test)

	x := redact.Exchange{Client: p.Client, Name: p.Name, Secrets: p.Secrets, Messages: make([]redact.Message, len(messages))}
	_, x.Template, _ = strings.Cut(p.Route, " ")
	x.Template = cmp.Or(x.Template, p.Template)
	for i := range messages {
		m, prod := &messages[i], &messages[ofProd]
		m.same = i > ofProd && len(m.Body) > 0 && m.Opaque == prod.Opaque && bytes.Equal(m.Body, prod.Body)
		if x.Messages[i] = m.Message; m.same {
			x.Messages[i].Body = nil
		}
	}
	e.redactor.Redact(&x)
	for i := range messages {
		messages[i].Message = x.Messages[i]
	}

	if out.client = x.Client; out.client == "" {
		out.client = Unidentified
	}
	out.route = routeName(p.Route, x.Name, p.Request.Method, cmp.Or(p.Template, messages[ofRequest].URL))
	return out
}

func (e *encoder) decode(header http.Header, body []byte) message {
	plain, err := inflate.Body(header, body, e.maxBody)
	switch {
	case errors.Is(err, inflate.ErrTooLarge):
		return message{Message: redact.Message{Header: header}, failure: TooLarge}
	case err != nil:
		plain = body
	}
	return message{Message: redact.Message{Header: header, Body: plain, Opaque: err != nil}, size: len(plain)}
}

// settleLimits decides whose fault a body over a limit is. That waits until
// here because only now are the decoded sizes known.
func settleLimits(messages []message, sent Leg) {
	request, prod, test := messages[ofRequest].failure, messages[ofProd].failure, &messages[ofTest]
	switch {
	case request == TooLarge || prod == TooLarge:
		*test = message{failure: TooLarge}
	case prod == Shed:
		*test = message{failure: Shed}
	case test.failure == TooLarge && sent.Status != 0: // it answered, and it alone is over
		*test = message{failure: Broken}
	}
}
