package tap

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"
)

func TestWhatTheTapHasForgottenIsNotCalledUnmatched(t *testing.T) {
	withRig(t, func(r *rig) {
		r.prod("POST /c", "yes")
		time.Sleep(keepFor + time.Second)
		if held := r.Recorder.Budget().Held(); held != 0 {
			t.Errorf("%d bytes outlast their time", held)
		}
		r.test("POST /c", "forgotten", wait)

		r.pair = ulid.MustNewDefault(time.Now().Add(-2 * keepFor)).String() // before the tap's start
		r.test("POST /c", "forgotten", wait)
		r.pair = ulid.MustNewDefault(time.Now()).String()
		r.test("POST /c", "unmatched", wait)
	})
}

func TestAnswersStayWithinAQuarterOfTheBudget(t *testing.T) {
	withRig(t, func(r *rig) {
		const budget = 1 << 20
		r.Recorder.Budget().SetMax(budget)
		answer := strings.Repeat("x", 10<<10)
		for i := range 100 {
			r.pair = fmt.Sprint("p-", i)
			r.prod("GET /p", answer)
			if held := r.Recorder.Budget().Held(); held > budget/4 || held < int64(len(answer)) {
				t.Fatalf("%d bytes are held", held)
			}
		}
		r.prod("GET /large", strings.Repeat("x", budget/4))
		r.test("GET /large", "not_held", 0)
		r.test("GET /p", answer, 0)
		r.pair = "p-0"
		r.test("GET /p", "forgotten", wait)
	})
}

func TestAPairsCallsAndTheWaitersAreBounded(t *testing.T) {
	withRig(t, func(r *rig) {
		for i := range maxCalls + 1 {
			r.prod(fmt.Sprint("GET /p/", i), fmt.Sprint(i))
		}
		r.test("GET /p/7", "7", 0)
		r.test(fmt.Sprint("GET /p/", maxCalls), "forgotten", settle)

		r.pair = "p-2"
		var waiting []<-chan string
		for range maxWaiters {
			waiting = append(waiting, r.start("GET /p"))
		}
		r.test("GET /p", "busy", 0)
		r.Player.Close()
		for _, call := range waiting {
			r.expect(call, "forgotten", 0)
		}
	})
}

func TestAnAnswerThatIsStillUnderWayIsLate(t *testing.T) {
	withRig(t, func(r *rig) {
		r.prod(`POST /c {"amount":7}`, "another's")
		end := r.begin(`POST /c {"amount":5}`)
		r.test(`POST /c {"amount":5}`, "late", wait)
		r.test("POST /next", "late", wait)
		end(http.StatusOK, "its own")
		r.test(`POST /c {"amount":5}`, "its own", 0)
	})
}
