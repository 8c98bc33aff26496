package redact

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/jsonscan"
)

// maxOriginalsSize bounds the bytes of an Originals, of which each value takes originalOverhead
// more than its length.
const maxOriginalsSize, originalOverhead = 256 << 20, 100

// Originals holds, in memory, the values that a Redactor has replaced, so that a person can be
// shown them. The Redactor's output is the same as without it. Credentials are never given back.
//
// The zero value is ready for Options.Originals, and is safe for concurrent use.
type Originals struct {
	mu          sync.Mutex
	byToken     map[string]original
	size        int
	credentials credentials
}

type original struct {
	text            string
	isNumber, isRaw bool // raw bytes need not be text
}

// remember notes that the token at the end of out stands for value, and returns out.
func (st *redactState) remember(out []byte, k kind.Kind, value []byte, isNumber bool) []byte {
	if st.originals == nil || k == kind.Client && len(st.parts) == 0 { // Redactor.Client is called for every id of a list
		return out
	}
	isSent := len(st.parts) == 0 || st.parts[len(st.parts)-1].message == 0 // there is only a request: see rememberCredentials
	isCredential := k == kind.Secret && (isSent || mayBeSession.Match(value))
	st.originals.add(string(out[bytes.LastIndexByte(out, '['):]), original{string(value), isNumber, k == kind.Opaque || k == kind.File}, isCredential)
	return out
}

// mayBeSession matches the secrets of an answer that could let someone in. Others only stand below a
// name such as token, as a bank's name or a status may.
var mayBeSession = regexp.MustCompile(`\S{16}`)

// rememberCredentials notes the credentials that x's request sends. It searches the request by itself
// and without the user's settings, so that it finds one that Keep covers, or that is also the client's id.
func (r *Redactor) rememberCredentials(x *Exchange) {
	o := r.originals
	if o == nil {
		return
	}
	if len(x.Messages) > 1 {
		finder, _ := New(Options{Key: r.key, Readable: []string{"$"}, Originals: o}) // r's key is valid
		finder.Redact(&Exchange{Messages: slices.Clone(x.Messages[:1])})
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, secret := range x.Secrets {
		o.credentials.add(secret, "[secret:"+r.Digits(secret)[0]+"]", minGivenSecretLen)
	}
}

func (o *Originals) add(token string, value original, isCredential bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before, known := o.byToken[token]
	isFull := o.size > maxOriginalsSize
	if before.text == token || known && !isCredential || !known && isFull {
		return
	}
	if o.byToken == nil {
		o.byToken = map[string]original{}
	}
	o.size += len(value.text) + originalOverhead
	if isCredential {
		o.credentials.add(value.text, token, minSecretLen)
		value = original{text: token}
	}
	o.byToken[token] = value
}

// Full reports whether o has reached its limit of 256 MiB. The tokens of later values stay tokens.
func (o *Originals) Full() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.size > maxOriginalsSize
}

// tokenSyntax matches a token, also as it is spelled in a tag's name, with any quotes around it.
var tokenSyntax = regexp.MustCompile(`("?)(?:\[([a-z]+):([0-9a-f]{16})\]|_([a-z]+)_([0-9a-f]{16})_)("?)`)

// Reveal returns text with its tokens replaced by their values. A credential stays a token, also
// within another value. Bytes that are not text are given in base64.
func (o *Originals) Reveal(text string) string { return o.reveal(text, false) }

// RevealJSON is Reveal for a JSON value. A hidden number becomes a number again.
func (o *Originals) RevealJSON(text string) string {
	revealed := o.reveal(text, true)
	if !json.Valid([]byte(revealed)) && json.Valid([]byte(text)) { // a number holds a credential
		return `"` + string(jsonscan.AppendEscaped(nil, revealed)) + `"`
	}
	return revealed
}

func (o *Originals) reveal(text string, isJSON bool) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.credentials.hide(tokenSyntax.ReplaceAllStringFunc(text, func(match string) string {
		m := tokenSyntax.FindStringSubmatch(match)
		before, after := m[1], m[6]
		value, known := o.byToken["["+m[2]+m[4]+":"+m[3]+m[5]+"]"]
		if !known {
			return match
		}
		shown := o.credentials.hide(value.text) // before it is encoded
		if value.isRaw {
			shown = describeBytes(shown)
		}
		switch {
		case !isJSON:
		case value.isNumber && before != "" && after != "" && !strings.Contains(shown, "["):
			return shown
		default:
			shown = string(jsonscan.AppendEscaped(nil, shown))
		}
		return before + shown + after
	}))
}
