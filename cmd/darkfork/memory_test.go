package main

import (
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/internal/bodybuf"
)

func TestTheBudgetFitsTheContainer(t *testing.T) {
	const none, mib = math.MaxInt64, 1 << 20
	for why, c := range map[string]struct{ wanted, container, goMemLimit, maxHeld, softLimit int64 }{
		"no limit":                          {192 * mib, none, none, 192, 320},
		"the limit of deploy/kubernetes":    {192 * mib, 512 * mib, none, 192, 320},
		"a large container raises nothing":  {192 * mib, 8192 * mib, none, 192, 320},
		"a small one lowers both":           {192 * mib, 256 * mib, none, 85, 160},
		"a tiny one still stores something": {192 * mib, 32 * mib, none, 4, 32},
		"GOMEMLIMIT lowers the budget":      {192 * mib, none, 128 * mib, 64, 128},
		"a small max_held":                  {mib, none, none, 1, 320},
		"a large max_held":                  {1024 * mib, none, none, 1024, 1568},
		"one that would be killed":          {1024 * mib, 512 * mib, none, 213, 352},
	} {
		if p := planMemory(c.wanted, c.container, c.goMemLimit); p.maxHeld/mib != c.maxHeld || p.softLimit/mib != c.softLimit {
			t.Errorf("%s: the budget is %d MiB, and the soft limit %d", why, p.maxHeld/mib, p.softLimit/mib)
		}
	}
}

func TestTheSoftLimitStaysAboveWhatIsInUse(t *testing.T) {
	const mib = 1 << 20
	p := planMemory(192*mib, 512*mib, math.MaxInt64)
	for inUse, want := range map[int64]int64{10: 320, 250: 320, 320: 360, 500: 428} {
		if got := p.softLimitFor(inUse*mib) / mib; got != want {
			t.Errorf("with %d MiB in use, the limit is %d", inUse, got)
		}
	}
}

func TestOneCoreGetsMoreThreadsOnlyAfterALargeBody(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		budget := bodybuf.NewBudget(1 << 30)
		budget.OnLarge = spareThreads()
		threadsAfter := func(size int) int {
			(&bodybuf.Account{Budget: budget}).NewBuffer(size, nil, -1).Add(make([]byte, size))
			return runtime.GOMAXPROCS(0)
		}
		small, large := threadsAfter(64<<10), threadsAfter(1<<20)
		time.Sleep(spareThreadTime)
		synctest.Wait()
		if later := runtime.GOMAXPROCS(0); small != 1 || large != threadsBesideLarge || later != 1 {
			t.Errorf("%d threads after a small body, %d after a large one, and %d later", small, large, later)
		}
	})
}
