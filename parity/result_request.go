package parity

// A Request is what was sent, as it is stored: redacted.
type Request struct {
	Method  string   `json:"method"`
	URL     string   `json:"url"`
	Headers []Header `json:"headers,omitempty"`
	Body    string   `json:"body,omitempty"` // its first 2,000 bytes, or 16,000 in a LegRequest
}

// A Header is one value of a header, as it is stored.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A LegRequest is a pair's request as one leg got it.
type LegRequest struct {
	Leg string `json:"leg"` // prod, test or control
	Request
	// Base is the leg's own URL, with which URL then starts. It is empty if neither the record nor
	// the options have it.
	Base string `json:"base,omitempty"`
	// Write says that sending the request again may have side effects.
	Write bool `json:"write,omitempty"`
	// Inexact is empty if the request is all here, but for its tokens.
	Inexact Inexact `json:"inexact,omitempty"`
}

// An Inexact says how a LegRequest falls short of what was sent.
type Inexact string

// The ways in which a LegRequest can fall short.
const (
	BodyCut      Inexact = "body_cut"      // the record has more of the body
	BodyNotKept  Inexact = "body_not_kept" // it was binary, or too large
	BodyProtobuf Inexact = "body_protobuf" // Body is the JSON of a protobuf message, or an array of those
	HeadCut      Inexact = "head_cut"      // the record has more of the URL or the headers
	NotKept      Inexact = "not_kept"      // the record has no URL, as for a pair that was shed
)
