package relay

import (
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/darkfork/darkfork/internal/bodybuf"
)

func TestABodyThatProductionDidNotWaitForIsStillCopied(t *testing.T) {
	for _, ends := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			body, client := io.Pipe()
			defer client.Close()
			u := newUpload(&http.Request{Body: body, ContentLength: -1})
			u.open = newOpenBody(body)
			u.body, u.copy = u.open, (&bodybuf.Account{Budget: bodybuf.NewBudget(1 << 20)}).NewBuffer(100, nil, -1)
			u.rewindable(func() bool { return true })

			_ = u.Close()
			if _, err := u.Read(make([]byte, 10)); !errors.Is(err, errInterrupted) {
				t.Fatalf("the transport's read ended with %v", err)
			}
			_, _ = io.WriteString(client, "a message")
			if ends {
				_ = client.Close()
			}
			whole := u.await()
			if copied, _ := u.copy.Contents(); whole != ends || string(copied) != "a message" {
				t.Errorf("with a client that ends (%v): got %v and %q", ends, whole, copied)
			}
		})
	}
}
