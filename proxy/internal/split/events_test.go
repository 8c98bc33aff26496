package split

import (
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

func TestTheEventLogIsReadInPagesAndEndsTheSplitWhenFull(t *testing.T) {
	l := eventLog{clock: canaryapi.Clock{Start: time.Now()}, until: time.Hour, limit: 2*pageSize + 10}
	for client := uint64(0); l.isOpen(); client++ {
		l.add(canaryapi.Event{Client: client}, 0)
	}
	if _, logged := l.add(canaryapi.Event{}, 0); logged {
		t.Error("a full log took an event")
	}
	last := canaryapi.Report{Next: 5}
	for !last.Done {
		page, err := l.page(last.Next)
		if err != nil {
			t.Fatal(err)
		}
		first, final := page.Events[0], page.Events[len(page.Events)-1]
		if first.Client != uint64(last.Next) || final.Client != uint64(page.Next-1) {
			t.Errorf("the page from %d to %d has the events %d to %d", last.Next, page.Next, first.Client, final.Client)
		}
		if first.At < last.Through || page.More == page.Done {
			t.Errorf("after %v was reported, a page begins at %v, with More %v and Done %v", last.Through, first.At, page.More, page.Done)
		}
		last = page
	}
	if last.Next != l.limit || !last.Full {
		t.Errorf("it ends at %d, with Full %v", last.Next, last.Full)
	}
	if _, err := l.page(l.limit + 1); err == nil {
		t.Error("it has a page past its end")
	}
}
