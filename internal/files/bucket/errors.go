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

// An action is a kind of call, and the IAM permissions that it needs.
type action struct{ verb, permissions string }

var (
	actionList  = action{"list", "s3:ListBucket"}
	actionRead  = action{"read", "s3:GetObject (and kms:Decrypt, if a KMS key encrypts it)"}
	actionWrite = action{"write", "s3:PutObject (and kms:GenerateDataKey, if a KMS key encrypts the bucket)"}
)

var errReplaced = errors.New("it was replaced while it was being read: try again")

// A friendlyError has a plain message, and wraps a sentinel error for errors.Is.
type friendlyError struct {
	text     string
	sentinel error
}

func (r friendlyError) Error() string { return r.text }
func (r friendlyError) Unwrap() error { return r.sentinel }

// pathError wraps err with the action and the object's location. It returns nil if err is nil.
func (b *Bucket) pathError(a action, key string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: a.verb, Path: b.Location(key), Err: b.explain(a, key, err)}
}

// explain rewrites an SDK error as one line that says how to fix it, if that is known.
func (b *Bucket) explain(a action, key string, err error) error {
	if _, fromSDK := errors.AsType[*smithy.OperationError](err); !fromSDK {
		return err
	}
	code, status := "", responseOf(err).status
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	switch code {
	case "NoSuchKey":
		return friendlyError{"there is no such object", fs.ErrNotExist}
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
	case status == http.StatusForbidden && a == actionList && key != "" && !strings.HasSuffix(key, "/"):
		return friendlyError{"access denied: allow " + a.permissions + ", or end the location with / if only that folder is allowed", fs.ErrPermission}
	case status == http.StatusForbidden:
		return friendlyError{"access denied: allow " + a.permissions, fs.ErrPermission}
	case status >= http.StatusMultipleChoices && code == "":
		return fmt.Errorf("the answer, a %d, is not from S3: check AWS_ENDPOINT_URL, and any proxy on the way", status)
	case status >= http.StatusMultipleChoices:
		return fmt.Errorf("S3 answered %d %s", status, rootCause(err))
	case status != 0:
		return fmt.Errorf("the answer is cut short, or not from S3 (%s)", rootCause(err))
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		if to, parseErr := url.Parse(urlErr.URL); parseErr == nil {
			return fmt.Errorf("cannot reach S3 at %s (%s): check the network, AWS_REGION and AWS_ENDPOINT_URL", to.Host, rootCause(err))
		}
	}
	return errors.New(rootCause(err))
}

func credentialsError(err error) error {
	if strings.Contains(err.Error(), "no EC2 IMDS role found") { // IMDS is the last source that the SDK tries, and this error has no type
		return errors.New("no AWS credentials were found: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return fmt.Errorf("cannot get AWS credentials (%s): log in again, or check the profile or role", rootCause(err))
}

// rootCause returns the innermost error's text, which has no request ids, as one short line.
func rootCause(err error) string {
	for inner := err; inner != nil; inner = errors.Unwrap(err) {
		err = inner
	}
	text := err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		text = api.ErrorCode()
		if api.ErrorMessage() != "" {
			text += ": " + api.ErrorMessage()
		}
	}
	return payload.Truncate(strings.Join(strings.Fields(text), " "), 160)
}
