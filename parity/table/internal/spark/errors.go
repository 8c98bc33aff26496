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
)

// A failure is what the cluster refused or failed at.
type failure struct{ class, text string }

func (f failure) Error() string { return f.text }

func classOf(err error) string {
	f, _ := errors.AsType[failure](err)
	return f.class
}

var (
	errorClass = regexp.MustCompile(`\[([A-Z_]{8,})(?:\.[A-Z_]+)?\] *`)
	// What follows these is a stack, SQL, advice on Spark's settings, or a row.
	clutter = regexp.MustCompile(`(?s)\.? *(?:SQLSTATE|\n|Parsed content|If necessary set|Use 'try_).*`)
	// A stage's failure begins with the ids of its task, before the cause.
	taskFailed = regexp.MustCompile(`^Job aborted.*?most recent failure: .*?executor \S+\): `)
)

const messageSize = 500

// explain puts a call's error on one line, without the values that it may quote.
func (c *client) explain(ctx context.Context, err error) error {
	e := sparkerrors.FromRPCError(err)
	text := e.Message
	if strings.Contains(text, "awaitResult") { // which says nothing of the cause
		_ = c.call(ctx, "FetchErrorDetails", fields{"errorId": e.ErrorId}, func(r reply) error { // if it fails, the first text stands
			for _, cause := range r.list("errors") {
				if message := (reply{cause.Message()}).get("message").String(); !errorClass.MatchString(text) || strings.Contains(text, "\n") {
					text = message
				}
			}
			return nil
		})
	}
	text = taskFailed.ReplaceAllString(text, "")
	f := failure{text: payload.Truncate(clutter.ReplaceAllString(errorClass.ReplaceAllString(text, ""), ""), messageSize)}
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
	}
	return f
}
