package bodybuf

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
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
		budget := &Budget{Max: 100, OnEvict: func(n int) { evicted += n }, OnFull: func() { full++ }}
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
		budget := &Budget{Max: 10}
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
