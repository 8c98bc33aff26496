package parity

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
)

// soapFault returns the outcome of a SOAP 1.1 or 1.2 fault. The subcode of 1.2 follows the
// code after a dot, as 1.1 writes it.
func soapFault(l *capture.RecordLeg) (outcome, bool) {
	if !strings.Contains(l.Text, "Fault") || !strings.Contains(l.Text, "Envelope") {
		return outcome{}, false
	}
	tree := bodyPart(l, l, noLeg).Prod
	fault := gjson.Parse(tree.Raw).Get("Envelope.Body.Fault")
	if !fault.Exists() {
		return outcome{}, false
	}
	code := cmp.Or(localName(fault.Get("faultcode")), localName(fault.Get("Code.Value")), unknownCode)
	if subcode := localName(fault.Get("Code.Subcode.Value")); subcode != "" {
		code += "." + subcode
	}
	return errorOutcome("soap", code), true
}

// localName returns the qualified name that an element holds, without its namespace or prefix.
func localName(element gjson.Result) string {
	if element.IsObject() {
		element = element.Get(gjson.Escape("#text"))
	}
	name := strings.TrimSpace(payload.Scalar(element))
	if payload.HasToken(name) {
		return name
	}
	return name[strings.LastIndexAny(name, ":}")+1:]
}
