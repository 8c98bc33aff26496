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

// A putError says why Firehose did not accept some packs.
type putError struct {
	name   string // from a fixed set, since it labels a metric
	detail string
	diagnosis
}

// A diagnosis says how the shipper treats an error, and what the user can do about it.
type diagnosis struct {
	kind errorKind
	fix  string
}

type errorKind int

const (
	transient     errorKind = iota // a retry may succeed
	permanent                      // retries fail until someone changes the setup
	callRejected                   // the whole call was rejected, perhaps because of one pack's content
	packsRejected                  // the call succeeded, but listed packs that failed
)

// The names of errors that have no AWS error code.
const (
	nameNoCredentials = "NoCredentials"
	nameTimeout       = "Timeout"
	nameUnreachable   = "Unreachable"
	nameOther         = "Other"
)

const (
	fixCredentials = "check the AWS credentials, and the clock"
	fixPermission  = "allow these credentials firehose:PutRecordBatch on the stream"
)

var diagnoses = map[string]diagnosis{
	"ResourceNotFoundException":   {permanent, "create the stream, or check its name and the region"},
	"AccessDeniedException":       {permanent, fixPermission},
	"InvalidKMSResourceException": {permanent, "check the stream's KMS key"},
	"InvalidSourceException":      {permanent, "give a stream whose source is Direct PUT"},

	nameNoCredentials:                     {permanent, "give this process a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID"},
	"UnrecognizedClientException":         {permanent, fixCredentials},
	"InvalidClientTokenId":                {permanent, fixCredentials},
	"InvalidSignatureException":           {permanent, fixCredentials},
	"ExpiredTokenException":               {permanent, fixCredentials},
	"MissingAuthenticationTokenException": {permanent, fixCredentials},

	"InvalidArgumentException": {callRejected, "check that the stream's source is Direct PUT"},
	"ValidationException":      {kind: callRejected},

	"ServiceUnavailableException": {transient, "if this lasts, raise the stream's throughput quota"},
	"ThrottlingException":         {},
	"InternalFailure":             {},
	nameTimeout:                   {},
	nameUnreachable:               {},
}

func newPutError(name, detail string) *putError {
	d, known := diagnoses[name]
	if !known {
		name, detail = nameOther, strings.TrimSpace(name+" "+detail)
	}
	// An error message about a record can quote the whole record.
	detail = payload.Truncate(detail, 500)
	return &putError{name, strings.TrimSuffix(cmp.Or(detail, "no reason given"), "."), d}
}

func classifyError(err error) *putError {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		e := newPutError(api.ErrorCode(), api.ErrorMessage())
		// An endpoint policy or a gateway uses error codes of its own, so go by the HTTP
		// status.
		if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.name == nameOther {
			e.detail = response.Response.Status + ", " + e.detail
			switch response.HTTPStatusCode() {
			case http.StatusUnauthorized, http.StatusForbidden:
				e.diagnosis = diagnosis{permanent, fixPermission}
			case http.StatusRequestEntityTooLarge:
				e.kind = callRejected
			}
		}
		return e
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return newPutError(nameTimeout, "no answer in time")
	}
	if send, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return newPutError(nameUnreachable, send.Err.Error())
	}
	return newPutError("", err.Error())
}

func (e *putError) Error() string {
	return strings.TrimSuffix(e.name+": "+e.detail+": "+e.fix, ": ")
}
