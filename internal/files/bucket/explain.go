package bucket

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/smithy-go"

	"github.com/darkfork/darkfork/internal/payload"
)

// An action is a kind of call, and what it takes to be allowed.
type action struct{ verb, needs string }

var (
	listing = action{"list", "s3:ListBucket"}
	reading = action{"read", "s3:GetObject (and kms:Decrypt, if a KMS key encrypts it)"}
	writing = action{"write", "s3:PutObject (and kms:GenerateDataKey, if a KMS key encrypts the bucket)"}
)

var errReplaced = errors.New("it was replaced while it was being read: try again")

// A refusal is a cause in plain words that errors.Is can still tell.
type refusal struct {
	text string
	kind error
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.kind }

// failed names the object and the cause. It returns nil for nil.
func (b *Bucket) failed(a action, key string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: a.verb, Path: b.Location(key), Err: b.explain(a, key, err)}
}

func (b *Bucket) explain(a action, key string, err error) error {
	if _, fromSDK := errors.AsType[*smithy.OperationError](err); !fromSDK {
		return err
	}
	code, status := "", answerIn(err).status
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	switch code {
	case "NoSuchKey":
		return refusal{"there is no such object", fs.ErrNotExist}
	case "NoSuchBucket":
		return fmt.Errorf("there is no bucket named %s: check the name, or create it", b.name)
	case "InvalidObjectState":
		return errors.New("it is archived: restore it first")
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "TokenRefreshRequired":
		return fmt.Errorf("S3 does not accept the AWS credentials (%s): correct or renew them", code)
	case "RequestTimeTooSkewed":
		return errors.New("this machine's clock is too far from that of S3: set it")
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fmt.Errorf("the bucket is not in %s: set AWS_REGION to its region", b.config.Region)
	}
	switch {
	case status == http.StatusPreconditionFailed:
		return errReplaced
	case status == http.StatusForbidden && a == listing && key != "" && !strings.HasSuffix(key, "/"):
		return refusal{"access denied: allow " + a.needs + ", or end the location with / if only that folder is allowed", fs.ErrPermission}
	case status == http.StatusForbidden:
		return refusal{"access denied: allow " + a.needs, fs.ErrPermission}
	case status >= http.StatusMultipleChoices && code == "":
		return fmt.Errorf("the answer, a %d, is not from S3: check AWS_ENDPOINT_URL, and any proxy on the way", status)
	case status >= http.StatusMultipleChoices:
		return fmt.Errorf("S3 answered %d %s", status, cause(err))
	case status != 0:
		return fmt.Errorf("the answer is cut short, or not from S3 (%s)", cause(err))
	}
	if sent, ok := errors.AsType[*url.Error](err); ok {
		if to, bad := url.Parse(sent.URL); bad == nil {
			return fmt.Errorf("cannot reach S3 at %s (%s): check the network, AWS_REGION and AWS_ENDPOINT_URL", to.Host, cause(err))
		}
	}
	return errors.New(cause(err))
}

func noCredentials(err error) error {
	if strings.Contains(err.Error(), "no EC2 IMDS role found") { // the last place that the SDK looks; the error has no type
		return errors.New("no AWS credentials were found: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return fmt.Errorf("cannot get AWS credentials (%s): log in again, or check the profile or role", cause(err))
}

// cause is the innermost of err, which has no request ids, on one short line.
func cause(err error) string {
	for inner := err; inner != nil; inner = errors.Unwrap(err) {
		err = inner
	}
	text := err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		if text = api.ErrorCode(); api.ErrorMessage() != "" {
			text += ": " + api.ErrorMessage()
		}
	}
	return payload.Truncate(strings.Join(strings.Fields(text), " "), 160)
}
