package firehose

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/darkfork/darkfork/internal/payload"
)

// A fault is why Firehose did not take some packs.
type fault struct {
	name   string // from a fixed set, since it labels a metric
	detail string
	remedy
}

type remedy struct {
	kind kind
	fix  string
}

type kind int

const (
	passing     kind = iota // a later try may do better
	lasting                 // no try will, until someone changes something
	callRefused             // perhaps for what one of its packs holds
	someRefused             // the call was answered, and named the packs that failed
)

// The names of faults to which AWS gives none.
const (
	noCredentials = "NoCredentials"
	timeout       = "Timeout"
	unreachable   = "Unreachable"
	other         = "Other"
)

const (
	fixCredentials = "check the AWS credentials, and the clock"
	fixPermission  = "allow these credentials firehose:PutRecordBatch on the stream"
)

var remedies = map[string]remedy{
	"ResourceNotFoundException":   {lasting, "create the stream, or check its name and the region"},
	"AccessDeniedException":       {lasting, fixPermission},
	"InvalidKMSResourceException": {lasting, "check the stream's KMS key"},
	"InvalidSourceException":      {lasting, "give a stream whose source is Direct PUT"},

	noCredentials:                         {lasting, "give this process a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID"},
	"UnrecognizedClientException":         {lasting, fixCredentials},
	"InvalidClientTokenId":                {lasting, fixCredentials},
	"InvalidSignatureException":           {lasting, fixCredentials},
	"ExpiredTokenException":               {lasting, fixCredentials},
	"MissingAuthenticationTokenException": {lasting, fixCredentials},

	"InvalidArgumentException": {callRefused, "check that the stream's source is Direct PUT"},
	"ValidationException":      {kind: callRefused},

	"ServiceUnavailableException": {passing, "if this lasts, raise the stream's throughput quota"},
	"ThrottlingException":         {},
	"InternalFailure":             {},
	timeout:                       {},
	unreachable:                   {},
}

func newFault(name, detail string) *fault {
	r, known := remedies[name]
	if !known {
		name, detail = other, strings.TrimSpace(name+" "+detail)
	}
	// A complaint about a record can quote all of it.
	detail = payload.Truncate(detail, 500)
	return &fault{name, strings.TrimSuffix(cmp.Or(detail, "no reason given"), "."), r}
}

func callFault(err error) *fault {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		f := newFault(api.ErrorCode(), api.ErrorMessage())
		// An endpoint policy or a gateway refuses in words of its own.
		if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && f.name == other {
			f.detail = answer.Response.Status + ", " + f.detail
			switch answer.HTTPStatusCode() {
			case http.StatusUnauthorized, http.StatusForbidden:
				f.remedy = remedy{lasting, fixPermission}
			case http.StatusRequestEntityTooLarge:
				f.kind = callRefused
			}
		}
		return f
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return newFault(timeout, "no answer in time")
	}
	if send, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return newFault(unreachable, send.Err.Error())
	}
	return newFault("", err.Error())
}

func (f *fault) Error() string {
	return strings.TrimSuffix(f.name+": "+f.detail+": "+f.fix, ": ")
}
