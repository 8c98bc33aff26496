// Package firehosetest is a fake of Firehose's PutRecordBatch that the real SDK can talk to.
// Unlike moto, it enforces Firehose's limits and can inject faults. Only tests and benchmarks
// import it.
package firehosetest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"github.com/darkfork/darkfork/internal/jsonscan"
)

// Stream is the one stream that a Fake has.
const Stream = "pairs"

const (
	maxRecords    = 500
	maxCallSize   = 4 << 20
	maxRecordSize = 1_024_000
	billingStep   = 5 << 10
)

// Faults say how a Fake fails. A share is from 0 to 1, drawn with a fixed seed.
type Faults struct {
	Records   float64 // the share of records that fail in a call that succeeds
	Throttled float64 // the share of calls that are throttled
	Hung      float64 // the share of calls that get no response; half of them still store their records
	Down      bool    // connections are cut
	Code      string  // every call gets this error, such as AccessDeniedException
	Key       string  // if not empty, the only access key that is accepted

	Latency time.Duration
	Quota   int // bytes a second, past which records are throttled
	// Poison makes every record that contains it fail.
	Poison string
	// WholeCalls makes Quota and Poison fail the call, not just the record.
	WholeCalls bool
}

// Stats count what a Fake was sent.
type Stats struct {
	Calls     int
	OverLimit int   // calls that exceeded one of Firehose's limits
	Hung      int   // calls that got no response
	Failed    int   // records that failed in calls that succeeded
	Records   int   // records accepted
	Split     int   // accepted records that did not end with a newline
	Bytes     int64 // bytes accepted
	Billed    int64 // Bytes, with each record rounded up to 5 KB
}

// A Fake is an http.Handler that serves PutRecordBatch.
type Fake struct {
	lake string

	mu     sync.Mutex
	faults Faults
	quota  *rate.Limiter
	random *rand.Rand
	stats  Stats
}

// New returns a Fake that appends records, with no separator, to a file in the folder lake. If
// lake is empty, it only counts them.
func New(lake string) *Fake { return &Fake{lake: lake, random: rand.New(rand.NewPCG(1, 1))} }

// Set replaces the faults.
func (f *Fake) Set(faults Faults) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = faults
	f.quota = rate.NewLimiter(rate.Limit(faults.Quota), faults.Quota)
}

// Stats returns the counts so far.
func (f *Fake) Stats() Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stats
}

// Delivered returns all the accepted records, in order.
func (f *Fake) Delivered() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, _ := os.ReadFile(f.path()) // there is no file before the first record
	return string(text)
}

func (f *Fake) path() string { return filepath.Join(f.lake, Stream+"-1") }

type request struct {
	DeliveryStreamName string
	Records            [][]byte
}

// parseRequest avoids encoding/json, which is slow on megabytes of base64: it would take
// half the CPU time of the tests that use a Fake.
func parseRequest(body string) (in request, ok bool) {
	var records string
	s := jsonscan.New(body)
	isObject := s.Members(func(name string) {
		switch raw, _ := s.Value(); name {
		case "DeliveryStreamName":
			in.DeliveryStreamName = gjson.Parse(raw).Str
		case "Records":
			records = raw
		}
	})
	if !isObject || !s.Done() {
		return request{}, false
	}
	for _, r := range gjson.Parse(records).ForEach {
		encoded := r.Get("Data")
		data, err := base64.StdEncoding.DecodeString(encoded.Str)
		if err != nil || encoded.Type != gjson.String {
			return request{}, false
		}
		in.Records = append(in.Records, data)
	}
	return in, true
}

type entry struct {
	ID           string `json:"RecordId,omitempty"`
	ErrorCode    string `json:",omitempty"`
	ErrorMessage string `json:",omitempty"`
}

type response struct {
	Code             string `json:"__type,omitempty"`
	Message          string `json:"message,omitempty"`
	FailedPutCount   int
	RequestResponses []entry `json:",omitempty"`

	hung, cut bool
}

func (f *Fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body strings.Builder
	body.Grow(int(min(max(r.ContentLength, 0), 2*maxCallSize)))
	if _, err := io.Copy(&body, r.Body); err != nil {
		return
	}
	out := response{Code: "SerializationException"}
	var latency time.Duration
	if in, ok := parseRequest(body.String()); ok && r.Header.Get("X-Amz-Target") == "Firehose_20150804.PutRecordBatch" {
		f.mu.Lock()
		out = f.put(in, r.Header.Get("Authorization"))
		latency = f.faults.Latency
		f.mu.Unlock()
	}
	if out.hung {
		<-r.Context().Done()
	}
	if out.hung || out.cut {
		panic(http.ErrAbortHandler)
	}
	time.Sleep(latency)
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if out.Code == throttled {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else if out.Code != "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(out)
}

const throttled = "ServiceUnavailableException"

func (f *Fake) put(in request, authorization string) (out response) {
	f.stats.Calls++
	size, largest, poisoned := 0, 0, false
	for _, record := range in.Records {
		size += len(record)
		largest = max(largest, len(record))
		poisoned = poisoned || f.poisoned(record)
	}
	switch {
	case len(in.Records) == 0 || len(in.Records) > maxRecords || size > maxCallSize || largest > maxRecordSize:
		f.stats.OverLimit++
		return response{Code: "ValidationException", Message: "The call is over a limit."}
	case f.faults.Down:
		return response{cut: true}
	case !strings.Contains(authorization, "Credential="+f.faults.Key):
		return response{Code: "UnrecognizedClientException", Message: "The access key is not known."}
	case f.faults.Code != "":
		return response{Code: f.faults.Code, Message: "The fake was told to refuse."}
	case in.DeliveryStreamName != Stream:
		return response{Code: "ResourceNotFoundException", Message: fmt.Sprintf("Firehose %s not found.", in.DeliveryStreamName)}
	case f.faults.WholeCalls && poisoned:
		return response{Code: "InvalidArgumentException", Message: "A record is not welcome."}
	case f.random.Float64() < f.faults.Throttled, f.faults.WholeCalls && f.overQuota(size):
		return response{Code: throttled, Message: "Slow down."}
	case f.random.Float64() < f.faults.Hung:
		f.stats.Hung++
		out.hung = true
		if f.stats.Hung%2 == 0 {
			return out
		}
	}
	for _, record := range in.Records {
		e := entry{ErrorMessage: "The record was not taken."}
		switch {
		case !f.faults.WholeCalls && f.overQuota(len(record)):
			e.ErrorCode = throttled
		case f.poisoned(record) || f.random.Float64() < f.faults.Records || f.store(record) != nil:
			e.ErrorCode = "InternalFailure"
		default:
			e = entry{ID: fmt.Sprint(f.stats.Records)}
		}
		out.RequestResponses = append(out.RequestResponses, e)
		if e.ErrorCode != "" {
			out.FailedPutCount++
			f.stats.Failed++
		}
	}
	return out
}

func (f *Fake) poisoned(data []byte) bool {
	return f.faults.Poison != "" && bytes.Contains(data, []byte(f.faults.Poison))
}

func (f *Fake) overQuota(size int) bool {
	return f.faults.Quota > 0 && !f.quota.AllowN(time.Now(), size)
}

func (f *Fake) store(data []byte) error {
	if f.lake != "" {
		file, err := os.OpenFile(f.path(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := file.Write(data); err != nil {
			return err
		}
	}
	f.stats.Records++
	f.stats.Bytes += int64(len(data))
	f.stats.Billed += int64((len(data) + billingStep - 1) / billingStep * billingStep)
	if !bytes.HasSuffix(data, []byte("\n")) {
		f.stats.Split++
	}
	return nil
}
