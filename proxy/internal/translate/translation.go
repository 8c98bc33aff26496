package translate

import (
	"context"
	"net/http"
	"regexp"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/graphql"
	"github.com/darkfork/darkfork/internal/inflate"
)

// A Request is what is known of a forked request when it arrives.
type Request struct {
	ID          string // its pair's
	Arrived     time.Time
	Head        capture.Request // without its body
	Peer        string          // the address that it came from, with its port
	Multiplexed bool            // its connection may carry others at the same time
	Rules       []Rule          // its route's
	Call        rpc.Call
	Schema      capture.Schema

	// MayWrite says that it is not known to be a read, and Ordered that writes are forked, so that it must keep its place among them.
	MayWrite, Ordered bool
	// Required says that it must not be shed.
	Required bool
	// Timeout bounds its wait for earlier legs.
	Timeout time.Duration
	// Test is the leg that it goes to.
	Test interface {
		// Header returns what the leg's options set a header to, if they do.
		Header(name string) (value string, set bool)
	}
}

// Overrides reports whether the test leg gets a header of its own in place of the client's.
func (r *Request) Overrides(name string) bool {
	_, set := r.Test.Header(name)
	return set
}

// A Translation follows one forked request. Its two halves run side by side:
//
//   - production's calls ProdAnswers and ProdEnded, and then Announce if that says so;
//   - the test leg's calls Identify, ToTest and TestEnded.
//
// After both come Paired, ToProd if that says so, and End.
type Translation struct {
	Request
	translator    *Translator
	progress      progress
	answersBefore int64 // the order's, when it arrived

	// The test leg's half sets these, before it reaches the step identified.
	client, name string
	write        bool

	earlier    []*Translation // those that it may have to wait for, until it has
	body       []byte         // until the test leg is sent
	toTest     table
	hasKeys    bool // they have been noted in toTest
	used       []usedID
	minted     []capture.Minted
	sentHeader http.Header // the test leg's
	replaced   bool        // the test leg differs from production's
	hasTag     bool        // an ETag was replaced
	taggedBody string      // the bodyHash that production gave it for
	forgot     bool        // an id that is needed was forgotten

	// Production's half sets these.
	mints        bool     // its answer may mint
	prodCookies  []string // the lines of Set-Cookie
	prodMints    []mint
	hasProdMints bool     // they have been looked for
	announced    []string // their keys
	claim        *Claim
}

// A usedID is a short id that the request names, and that the paths spell differently.
type usedID struct{ kind, prod, test string }

// Begin starts x, which must not be copied afterwards.
func (x *Translation) Begin(t *Translator, r Request) {
	x.translator, x.Request, x.answersBefore = t, r, t.order.answers.Load()
}

// ProdAnswers is called with the head of production's answer, before the client has it. It does not block.
func (x *Translation) ProdAnswers(status int, h http.Header) {
	x.mints, x.prodCookies = x.mayMint(status, h), h["Set-Cookie"]
	if x.mints || x.Ordered {
		x.translator.order.add(x)
	}
}

// ProdEnded reports whether Announce must be called, which production must not wait for.
func (x *Translation) ProdEnded() (announce bool) {
	x.progress.reach(prodEnded)
	if x.Ordered && !x.mints {
		x.translator.order.moveToIndex(x)
	}
	return x.mints || x.Ordered && x.translator.shared != nil
}

// Announce reads what production has minted, so that a request with one of those values waits for this
// one's test leg, whoever sends it.
func (x *Translation) Announce(ctx context.Context, prod capture.Leg) {
	if x.mints && prod.Failure == "" {
		x.findProdMints(&prod, prod.Status == http.StatusCreated)
		t := table{direction: toTest}
		for _, m := range x.prodMints {
			for _, kind := range kindsToStore(m.Text, m.kinds) {
				x.announced = append(x.announced, t.keys(kind, m.Text)...)
			}
		}
		for _, c := range setCookies(x.prodCookies) {
			x.announced = append(x.announced, cookieKeys(&t, c)...)
		}
	}
	x.progress.reach(announced)
	x.translator.order.moveToIndex(x)
	if x.translator.shared != nil {
		x.claimShared(ctx)
	}
}

func (x *Translation) findProdMints(prod *capture.Leg, created bool) (ok bool) {
	x.hasProdMints = x.work(len(prod.Body), func(m alloc.Meter) {
		x.prodMints = x.mintsOf(prod, x.message(m, prod.Header, prod.Body, true), created)
	})
	return x.hasProdMints
}

// TestEnded says that the test leg has ended, or will not be sent.
func (x *Translation) TestEnded() { x.progress.reach(testEnded) }

// End lets the legs that wait for x go on. It may be called early, if x turns out to have no pair.
func (x *Translation) End() {
	x.progress.reach(testEnded | ended)
	x.translator.order.remove(x)
}

func (x *Translation) work(size int, f func(alloc.Meter)) bool {
	if x.Required {
		return x.translator.work(size, bodybuf.Required, f)
	}
	return x.translator.work(size, bodybuf.Large, f)
}

// message inflates a body. One that cannot be read is left empty, and so as it is.
func (x *Translation) message(m alloc.Meter, h http.Header, data []byte, isAnswer bool) edit.Message {
	plain, _ := inflate.Metered(m, h, data, x.translator.maxBody)
	m.Add(2 * len(plain)) // for its text, and the edited copy
	return edit.Message{Header: h, Body: plain, Call: x.Call, Schema: x.Schema, IsAnswer: isAnswer, MaxBody: x.translator.maxBody}
}

// newReader returns a scanner that knows what the request's path is about. It lacks its find.
func (x *Translation) newReader() *scanner {
	s := &scanner{names: names{}, short: x.translator.hasShort.Load()}
	s.subject = subjectOf(x.Head.URL, s.names)
	if x.Call.Method != "" { // PayOrder is about an order
		s.subject.kinds = s.subject.kinds.or(s.names.of(x.Call.Method).thing)
	}
	return s
}

// graphQLField matches the first field that has arguments, as in { payOrder(id: $id), in a JSON string.
var graphQLField = regexp.MustCompile(`\{(?:\s|\\[nrt])*(?:\w+\s*:\s*)?(\w+)\s*\(`)

// operandsOf returns what a bare id in a request names, if its operation says that and not its path.
func (x *Translation) operandsOf(plain []byte, names names) kinds {
	k := names.of(x.name).thing
	if graphql.IsEndpoint(pathOf(x.Head.URL)) {
		if m := graphQLField.FindSubmatch(plain); m != nil {
			k = names.of(string(m[1])).thing.or(k)
		}
	}
	return k
}
