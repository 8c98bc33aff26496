package spark

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/spark-connect-go/spark/sparkerrors"
	"google.golang.org/grpc/codes"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// A clusterError is an error from the cluster. class is Spark's error class, if it has one.
type clusterError struct{ class, text string }

func (f clusterError) Error() string { return f.text }

func classOf(err error) string {
	f, _ := errors.AsType[clusterError](err)
	return f.class
}

var (
	errorClass = regexp.MustCompile(`\[([A-Z_]{8,})(?:\.[A-Z_]+)?\] *`)
	// errorTail matches the end of a message: a stack trace, SQL, advice on Spark's settings, or a row.
	errorTail = regexp.MustCompile(`(?s)\.? *(?:SQLSTATE|\n|Parsed content|If necessary set|Use 'try_).*`)
	// taskFailed matches the task ids that come before the cause when a stage fails.
	taskFailed = regexp.MustCompile(`^Job aborted.*?most recent failure: .*?executor \S+\): `)
)

const maxErrorLength = 500

// cleanError reduces a call's error to one line, and removes any values that it quotes.
func (c *client) cleanError(ctx context.Context, err error) error {
	e := sparkerrors.FromRPCError(err)
	text := e.Message
	if strings.Contains(text, "awaitResult") { // this wrapper hides the cause
		// If this call fails, the original text is kept.
		_ = c.call(ctx, "FetchErrorDetails", fields{"errorId": e.ErrorId}, func(r reply) error {
			for _, cause := range r.list("errors") {
				if message := (reply{cause.Message()}).get("message").String(); !errorClass.MatchString(text) || strings.Contains(text, "\n") {
					text = message
				}
			}
			return nil
		})
	}
	ofData := taskFailed.MatchString(text) || strings.Contains(text, "SQLSTATE: 22")
	text = taskFailed.ReplaceAllString(text, "")
	f := clusterError{text: payload.Truncate(errorTail.ReplaceAllString(errorClass.ReplaceAllString(text, ""), ""), maxErrorLength)}
	if m := errorClass.FindStringSubmatch(text); m != nil {
		f.class = m[1]
	}
	switch {
	case e.Code == codes.Unavailable, e.Code == codes.Unimplemented:
		f.text = fmt.Sprintf("cannot reach Spark Connect at %s: %s", c.Host, f.text)
	case e.Code == codes.Unauthenticated, e.Code == codes.PermissionDenied:
		f.text = fmt.Sprintf("the cluster at %s refuses the token, or wants one: set DARKFORK_SPARK_TOKEN", c.Host)
	case f.class == "PARQUET_TYPE_ILLEGAL", f.class == "PARQUET_TYPE_NOT_SUPPORTED":
		_, name, _ := strings.Cut(f.text, ": ")
		f.text = fmt.Sprintf("Spark cannot read the Parquet type %s, so it cannot be compared there: save it as another, or leave out --engine", name)
	case f.text == "":
		f.text = e.Reason
	case f.class == "FAILED_READ_FILE":
		f.text += ": it may be damaged or malformed. Without --engine, the error says more"
	case strings.HasPrefix(f.class, "CAST_"), strings.Contains(f.class, "OUT_OF_RANGE"), strings.Contains(f.class, "OVERFLOW"):
		f.text = "a value does not fit its type (" + f.class + ")"
	case strings.Contains(text, "Where: PL/"): // PostgreSQL's driver quotes a function's own message, which can say anything
		f.text = "ERROR: " + source.FunctionFailed
	case ofData:
		f.text = source.CutAtQuote(f.text, "")
	}
	return f
}
