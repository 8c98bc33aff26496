package parity

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// An answer is a leg with its outcome.
type answer struct {
	*capture.RecordLeg
	outcome outcome
}

// answers are those that the legs got to one request.
type answers struct {
	prod, test answer
	// control is noLeg unless it has production's outcome. With another, it shows nothing about
	// production's noise.
	control *capture.RecordLeg
	// intendedBy is the status rule that allows the test path's other outcome, if one does.
	intendedBy *rule
}

var noLeg = new(capture.RecordLeg)

// answersTo reads the outcomes of the legs that answered r's request. control may be nil.
func answersTo(r *capture.Record, prod, test, control *capture.RecordLeg) answers {
	a := answers{prod: answer{prod, outcomeOf(prod, r)}, test: answer{test, outcomeOf(test, r)}, control: noLeg}
	if control != nil && outcomeOf(control, r).equal(a.prod.outcome) {
		a.control = control
	}
	return a
}

// outcomePart returns the difference between the legs' errors or outcomes, if there is one.
func (a *answers) outcomePart() (part delta.Part, differs bool) {
	switch {
	case a.test.Error != a.prod.Error:
		part.Kind = delta.NoAnswer
	case !a.test.outcome.equal(a.prod.outcome):
		part.Kind = delta.Status
	default:
		return part, false
	}
	part.Prod, part.Test = a.prod.node(), a.test.node()
	return part, true
}

// appendContent appends what is compared once the outcomes agree. The bodies come first.
func (a *answers) appendContent(parts []delta.Part) []delta.Part {
	bodies := bodyPart(a.prod.RecordLeg, a.test.RecordLeg, a.control)
	bodies.IsBody = true
	parts = append(parts, bodies)
	if o := a.prod.outcome; o.protocol == "grpc" && o.class != succeeded {
		parts = append(parts, grpcErrorPart(a.prod.RecordLeg, a.test.RecordLeg, a.control))
	}
	return parts
}

// node returns a leg's error, or its outcome if it has no error.
func (a answer) node() delta.Node {
	switch {
	case a.Error != "":
		return textNode(string(a.Error))
	case a.outcome.protocol != "":
		return textNode(a.outcome.String())
	}
	return delta.JSON{}.Root(a.outcome.String())
}

// statusesOf returns the two outcomes of a finding of kind status. Hidden codes may be any number of
// values, and are not told apart.
func statusesOf(f *delta.Finding) string {
	const maxLen = 60
	if f.Kind != delta.Status {
		return ""
	}
	name := func(n *delta.Node) string {
		if protocol, _, _ := strings.Cut(n.Text, " "); payload.HasToken(n.Text) {
			return protocol + " error"
		}
		return payload.Truncate(n.Text, maxLen)
	}
	return name(&f.Prod) + " → " + name(&f.Test)
}

func textNode(text string) delta.Node {
	return delta.JSON{}.Root(string(gjson.AppendJSONString(nil, text)))
}
