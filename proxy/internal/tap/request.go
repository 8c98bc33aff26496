package tap

import (
	"cmp"
	"crypto/sha256"
	"hash"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/graphql"
	"github.com/darkfork/darkfork/internal/inflate"
	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/internal/urltext"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

// Past these bounds, a request's values are compared by their digest.
const maxValues, maxValueLen, maxDepth = 2048, 512, 32

// A request is a call's request, taken apart to be compared. It never changes.
type request struct {
	method, template string
	name             string // of the operation, if the path does not say it
	segments         []string
	values           map[string]value // by place
	read             bool
	whole            bool // its body is known, and with it name and read
	client           string
	time             time.Time
}

// A part is where in a request a value stands.
type part uint8

const (
	inPath part = iota
	inQuery
	inHeader
	inBody
)

// A value is one leaf of a request.
type value struct {
	edit.Value
	part        part
	key, parent string // its name and the one above. In a path, parent is the segment before
	last        bool   // it ends the path
	perCall     bool   // its protocol makes it up for each call
}

// ignoredHeaders say how a call travels, and not what it asks.
var ignoredHeaders = payload.WordSet(`host user-agent accept accept-encoding accept-charset content-type content-length content-encoding content-md5
	content-digest digest date te expect via forwarded baggage traceparent tracestate b3 uber-trace-id sentry-trace newrelic
	grpc-timeout grpc-encoding grpc-accept-encoding connect-timeout-ms x-real-ip x-amz-content-sha256 authorization cookie`)

var ignoredHeaderPrefixes = []string{"x-forwarded-", "x-b3-", "x-envoy-", "x-datadog-", "sec-"}

// describe takes a request apart. whole says that body is all of its body.
func (p *Player) describe(d route.Decision, body []byte, whole bool) *request {
	header := d.Request.Header
	r := &request{method: d.Request.Method, template: d.Template, values: map[string]value{}, whole: whole, time: time.Now()}
	r.addTarget(d.Request.URL)
	for name, values := range header {
		lower := strings.ToLower(name)
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(lower, prefix) }
		if !ignoredHeaders[lower] && !propagation.IsDarkforkHeader(name) && !slices.ContainsFunc(ignoredHeaderPrefixes, hasPrefix) {
			r.values["header "+lower] = value{Value: edit.Value{Text: strings.Join(values, ",")}, part: inHeader, key: lower}
		}
	}
	if !whole {
		return r
	}
	d.Resolve(body, true)
	r.read, r.client = isRead(&d) || d.TurnsOutNoWrite(), d.Client("", body)
	r.name = cmp.Or(d.Name(body), strings.Trim(header.Get("Soapaction"), `"`), header.Get("X-Amz-Target"))
	if len(body) > 0 {
		p.decode(func(m alloc.Meter) { r.addBody(m, &d, body, p.maxBody) })
	}
	if _, isJSONRPC := r.values["$.jsonrpc"]; isJSONRPC {
		r.name = cmp.Or(r.name, r.values["$.method"].Text)
	}
	return r
}

// requestOf describes k, once while it is under way and once when it has ended.
func (p *Player) requestOf(k *keptCall, ended *result) *request {
	k.describing.Lock()
	defer k.describing.Unlock()
	if ended == nil {
		ended = &result{}
	}
	if k.request == nil || ended.whole && !k.request.whole {
		k.request = p.describe(k.decision, ended.body, ended.whole)
		k.request.time = k.began
		p.store.charge(k.pair, k.request.size())
	}
	return k.request
}

func (r *request) size() (n int) {
	const valueOverhead = 128
	for place, v := range r.values {
		n += valueOverhead + len(place) + len(v.Text)
	}
	return n
}

func (r *request) addTarget(target string) {
	path, query, _ := strings.Cut(target, "?")
	r.segments = strings.Split(path, "/")
	previous := ""
	for i, segment := range r.segments {
		segment = urltext.UnescapePath(segment)
		r.segments[i] = segment
		r.values["path "+strconv.Itoa(i)] = value{Value: edit.Value{Text: segment}, parent: previous, last: i == len(r.segments)-1}
		previous = segment
	}
	fields := map[string][]string{}
	for name, text := range queryFields(query) {
		fields[name] = append(fields[name], text)
	}
	for name, texts := range fields {
		slices.Sort(texts) // programs list them in the order of a map
		for i, text := range texts {
			r.values["query "+strconv.Itoa(i)+" "+name] = value{Value: edit.Value{Text: text}, part: inQuery, key: name}
		}
	}
}

// queryFields, unlike url.ParseQuery, drops no field for a semicolon or a bad escape.
func queryFields(query string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for field := range strings.SplitSeq(query, "&") {
			name, text, _ := strings.Cut(field, "=")
			if field != "" && !yield(urltext.UnescapeQuery(name), urltext.UnescapeQuery(text)) {
				return
			}
		}
	}
}

func (r *request) addBody(meter alloc.Meter, d *route.Decision, body []byte, maxBody int) {
	c := &collector{values: map[string]value{}, rest: sha256.New(), isGraphQL: d.Is(graphql.Query) || d.Is(graphql.Mutation)}
	plain, err := inflate.Metered(meter, d.Request.Header, body, maxBody)
	m := rpc.Message{Header: d.Request.Header, Body: plain}
	if err == nil && rpc.IsProtobuf(m.Header) {
		err = rpc.NewDecoder(d.RPC.Call, rpc.Options{Schema: d.Schema(), MaxBody: maxBody, Meter: meter}).Request(&m)
	}
	switch {
	case err != nil || m.Opaque:
	case isShallowJSON(m.Body):
		c.walkJSON(gjson.ParseBytes(m.Body), false) // package edit does not show true and false
	default:
		edit.Body(edit.Message{Header: d.Request.Header, Body: plain, MaxBody: maxBody}, c)
	}
	if !c.readable {
		c.rest.Write(body)
	}
	r.values["rest"] = value{Value: edit.Value{Text: digestMark + string(c.rest.Sum(nil)), Type: edit.String}, part: inBody}
	maps.Copy(r.values, c.values)
}

// isShallowJSON reports whether gjson, whose cost grows with the depth, may walk text.
func isShallowJSON(text []byte) bool {
	s := jsonscan.New(string(text))
	_, depth := s.Value()
	return s.Done() && depth <= maxDepth
}

// digestMark starts the text of a value that is only a digest.
const digestMark = "\x00"

// A collector is the edit.Visitor that lists a body's values.
type collector struct {
	trail
	values    map[string]value
	rest      hash.Hash // of what is not listed
	readable  bool
	isGraphQL bool
}

func (c *collector) Leaf(v edit.Value) (edit.Value, bool) {
	c.add(v, false)
	return v, false
}

func (c *collector) add(v edit.Value, perCall bool) {
	c.readable = true
	place := c.place()
	if c.isGraphQL && place == "$.query" {
		v.Text = strings.Join(strings.Fields(v.Text), " ")
	}
	if _, repeats := c.values[place]; repeats { // as the lines of a text do
		place += "#" + strconv.Itoa(len(c.values))
	}
	switch {
	case len(c.values) >= maxValues || len(place) > maxValueLen:
		c.rest.Write([]byte(place + "=" + v.Text + "\n"))
		return
	case len(v.Text) > maxValueLen:
		sum := sha256.Sum256([]byte(v.Text))
		v.Text = digestMark + string(sum[:])
	}
	v.Text = strings.Clone(v.Text)
	key, parent := c.names()
	c.values[place] = value{Value: v, part: inBody, key: strings.Clone(key), parent: strings.Clone(parent), perCall: perCall}
}

func (c *collector) walkJSON(node gjson.Result, perCall bool) {
	c.readable = true
	switch node.Type {
	case gjson.Null: // one serializer writes what another leaves out
	case gjson.String:
		c.add(edit.Value{Text: node.Str, Type: edit.String}, perCall)
	case gjson.Number:
		c.add(edit.Value{Text: node.Raw, Type: edit.Number}, perCall)
	case gjson.JSON:
		isJSONRPC, index := len(c.steps) <= 1 && node.Get("jsonrpc").Exists(), 0
		node.ForEach(func(name, child gjson.Result) bool {
			step := edit.Step{Name: name.Str, Index: -1}
			if name.Type != gjson.String {
				step.Index = index
				index++
			}
			c.Open(step)
			defer c.Close()
			c.walkJSON(child, isJSONRPC && step.Name == "id")
			return true
		})
	default:
		c.add(edit.Value{Text: node.Raw}, false)
	}
}

// A trail is the half of an edit.Visitor that knows where in a body it is.
type trail struct{ steps []edit.Step }

func (t *trail) Open(step edit.Step) (string, bool) {
	t.steps = append(t.steps, step)
	return "", false
}

func (t *trail) Close() { t.steps = t.steps[:len(t.steps)-1] }

func (t *trail) place() string {
	place := []byte("$")
	for _, step := range t.steps {
		if step.Name != "" {
			place = append(append(place, '.'), step.Name...)
		}
		if step.Index > 0 || step.Name == "" {
			place = append(strconv.AppendInt(append(place, '['), int64(step.Index), 10), ']')
		}
		if len(place) > maxValueLen {
			break
		}
	}
	return string(place)
}

// names returns the two nearest names.
func (t *trail) names() (key, parent string) {
	for _, step := range slices.Backward(t.steps) {
		name := strings.TrimPrefix(step.Name, "@")
		if key == "" {
			key = name
		} else if name != "" {
			return key, name
		}
	}
	return key, ""
}
