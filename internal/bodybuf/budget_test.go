package bodybuf

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/internal/alloc"
)

// hold returns a buffer of n bytes in an account of its own.
func hold(budget *Budget, n int) (*Account, *Buffer) {
	a := &Account{Budget: budget}
	b := a.NewBuffer(n, nil, int64(n))
	b.Add(make([]byte, n))
	return a, b
}

func failures(buffers ...*Buffer) (all []string) {
	for _, b := range buffers {
		_, failure := b.Contents()
		all = append(all, failure)
	}
	return all
}

func TestAFullBudgetEvictsOnlyWhatHasStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var evicted, full int
		budget := NewBudget(230) // 115 for bodies, of which 14 are headroom
		budget.OnEvict, budget.OnFull = func(n int) { evicted += n }, func() { full++ }
		var accounts [5]*Account
		var buffers [5]*Buffer
		for i := range accounts {
			accounts[i], buffers[i] = hold(budget, 20)
			accounts[i].StartWaiting()
		}
		accounts[0].StopWaiting()

		if _, early := hold(budget, 5); failures(early)[0] != shed || evicted != 0 || full != 1 {
			t.Errorf("before any has stalled, the new body is %q, and %d were evicted", failures(early), evicted)
		}
		time.Sleep(time.Hour)
		if budget.Held() != 100 {
			t.Errorf("with no need for room, %d bytes are left", budget.Held())
		}
		late, lateBuffer := hold(budget, 5)
		// It evicts the longest waiting, until half is free.
		if got := failures(append(buffers[:], lateBuffer)...); !slices.Equal(got, []string{"", shed, shed, shed, "", ""}) || evicted != 3 {
			t.Errorf("the failures are %q, and %d were evicted", got, evicted)
		}

		accounts[1].Charge(10)
		if b := accounts[1].NewBuffer(10, nil, 10); b.Add([]byte("more")) || failures(b)[0] != shed {
			t.Error("an evicted account takes another body")
		}
		for _, a := range append(accounts[:], late) {
			a.Close()
		}
		if budget.Held() != 0 || budget.waiting.Len() != 0 {
			t.Errorf("at the end, %d bytes are held, and %d accounts wait", budget.Held(), budget.waiting.Len())
		}
	})
}

func TestAnAccountThatMayOverdrawIsNeverEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(10)
		a := &Account{Budget: budget, Overdraw: true}
		b := a.NewBuffer(100, nil, -1)
		b.Add(make([]byte, 50))
		a.StartWaiting()
		time.Sleep(time.Hour)
		if data, _ := b.Contents(); budget.HasRoom() || len(data) != 50 {
			t.Errorf("it has %d bytes left", len(data))
		}
	})
}

func TestLargeBodiesLeaveRoomForSmallOnesAndForWork(t *testing.T) {
	const size = 64 << 20
	budget := NewBudget(size)
	fill := func(each int64) (n int) {
		for budget.Reserve(each) {
			n++
		}
		return n
	}
	large, small := fill(1<<20), fill(4<<10)
	if large != 28 || small < 1000 || budget.Held() > size/2 {
		t.Errorf("%d large bodies and then %d small ones take %d bytes", large, small, budget.Held())
	}
	if !budget.Do(Large, func(m alloc.Meter) { m.Add(size * 3 / 8) }) {
		t.Error("the bodies keep out the work that would free them")
	}
}

func TestAnAccountThatLosesOneBodyKeepsOnlyWhatIsLent(t *testing.T) {
	budget := NewBudget(230)
	a, request := hold(budget, 40)
	request.Lend()
	prod, test := a.NewBuffer(100, nil, 50), a.NewBuffer(100, nil, 50)
	prod.Add(make([]byte, 50))
	test.Add(make([]byte, 50))
	if got := failures(request, prod, test, a.NewBuffer(1, nil, 1)); !slices.Equal(got, []string{"", shed, shed, shed}) || budget.Held() != 40 {
		t.Errorf("the failures are %q, and %d bytes are held", got, budget.Held())
	}
}

func TestWorkIsStoppedAtItsLimitAndLeavesNothingBehind(t *testing.T) {
	const size, step = 64 << 20, 1 << 20
	for class, want := range map[Work]int{Small: MaxSmallWork, Large: size * 7 / 8, Required: 2 * size, Urgent: 2 * size} {
		budget := NewBudget(size)
		got := 0
		finished := budget.Do(class, func(m alloc.Meter) {
			for ; got < 2*size; got += step {
				m.Add(step)
			}
		})
		if got != want || finished != (want == 2*size) || budget.Held() != 0 {
			t.Errorf("class %d got %d bytes, finished: %v, and left %d", class, got, finished, budget.Held())
		}
	}
}

func TestLargeWorkTakesTurnsAndPassesOnOtherPanics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(1000)
		end := make(chan struct{})
		var recovered any
		go func() {
			defer func() { recovered = recover() }()
			budget.Do(Large, func(m alloc.Meter) {
				m.Add(800)
				<-end
				panic("a bug")
			})
		}()
		synctest.Wait()
		finished := make(chan bool, 1)
		go func() { finished <- budget.Do(Large, func(m alloc.Meter) { m.Add(800) }) }()
		synctest.Wait()
		if len(finished) > 0 || !budget.Do(Small, func(alloc.Meter) {}) {
			t.Error("large work did not wait, or small work did not run")
		}
		close(end)
		synctest.Wait()
		if !<-finished || recovered != "a bug" || budget.Held() != 0 {
			t.Errorf("the panic is %v, and %d bytes are held", recovered, budget.Held())
		}
	})
}
