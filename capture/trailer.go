package capture

import (
	"net/http"
	"strings"
)

// sentTrailers returns trailer without the names that were announced and never sent.
func sentTrailers(trailer http.Header) (sent http.Header) {
	for name, values := range trailer {
		if len(values) == 0 {
			continue
		}
		if sent == nil {
			sent = make(http.Header, len(trailer))
		}
		sent[name] = values
	}
	return sent
}

// writtenTrailers returns the trailers that a handler has left in its header: those that it
// announced, and those with http.TrailerPrefix.
func writtenTrailers(header http.Header) http.Header {
	trailer := http.Header{}
	for name := range strings.SplitSeq(strings.Join(header["Trailer"], ","), ",") {
		name = http.CanonicalHeaderKey(strings.TrimSpace(name))
		trailer[name] = header[name]
	}
	for name, values := range header {
		if name, found := strings.CutPrefix(name, http.TrailerPrefix); found {
			trailer[http.CanonicalHeaderKey(name)] = values
		}
	}
	return trailer.Clone()
}
