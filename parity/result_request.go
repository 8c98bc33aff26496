package parity

// A Request is what was sent, as it is stored: redacted.
type Request struct {
	Method  string   `json:"method"`
	URL     string   `json:"url"`
	Headers []Header `json:"headers,omitempty"`
	Body    string   `json:"body,omitempty"` // its first 2,000 bytes
}

// A Header is one value of a header, as it is stored.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A LegRequest is a pair's request as one leg got it. Its URL is absolute if the record has the leg's address.
type LegRequest struct {
	Leg string `json:"leg"` // prod, test or control
	Request
}
