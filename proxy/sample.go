package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"

	"github.com/darkfork/darkfork/internal/share"
)

// A sample is the share of clients that is forked. It depends on a client's id
// alone, so every process agrees, and a wider share keeps all of a narrower one.
type sample float64

func newSample(text string) (sample, error) {
	exact, err := share.Parse(text)
	if err != nil {
		return 0, err
	}
	s, _ := exact.Float64()
	return sample(s), nil
}

// has decides on a request with no client by its pair, so that such requests
// keep their true weight in a report.
func (s sample) has(client, pair string) bool {
	if s == 1 {
		return true
	}
	sum := sha256.Sum256([]byte(cmp.Or(client, pair)))
	return float64(binary.BigEndian.Uint32(sum[:])) < float64(s)*(1<<32)
}

// maySample spares a request outside the sample all cost, where its client is
// known before its body.
func (p *Proxy) maySample(x *exchange) bool {
	if p.sample == 1 || x.replayed() || p.client.kind == "body" {
		return true
	}
	x.identify(false)
	return p.sample.has(x.pair.Client, x.pair.ID)
}
