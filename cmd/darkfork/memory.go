package main

import (
	"context"
	"log/slog"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/darkfork/darkfork/internal/bodybuf"
)

const (
	// programSize is what the program file adds to the memory that the runtime counts.
	programSize = 32 << 20
	// baseHeap is what a sidecar needs beside its budget, for connections and for shipping.
	baseHeap = 32 << 20

	minMaxHeld = 4 << 20 // even a container that is too small for a sidecar stores small pairs
)

// A memoryPlan divides up a sidecar's memory, in bytes.
type memoryPlan struct {
	maxHeld   int64 // the budget
	softLimit int64 // the runtime's, which also covers garbage
	ceiling   int64 // the most that softLimit may be raised to
	patience  int   // how many more seconds must show a need before it is raised
}

// planMemory fits the budget that is wanted into a container's limit and the user's GOMEMLIMIT.
// Each is math.MaxInt64 if there is none. The budget gets two thirds of what the runtime has beyond
// baseHeap, so that the collector need not run all the time.
func planMemory(wanted, container, goMemLimit int64) memoryPlan {
	soft := max(wanted, bodybuf.DefaultMax(0))/2*3 + baseHeap
	soft = max(min(soft, container/4*3-programSize, goMemLimit), baseHeap)
	return memoryPlan{
		maxHeld:   min(wanted, max((soft-baseHeap)/3*2, minMaxHeld)),
		softLimit: soft,
		ceiling:   max(container/10*9-programSize, soft),
	}
}

// limitMemory fits budget into the container, and sets the runtime's soft limit until ctx ends,
// unless the user has set one.
func limitMemory(ctx context.Context, budget *bodybuf.Budget, logger *slog.Logger) {
	plan := planMemory(budget.Max(), containerMemory(), debug.SetMemoryLimit(-1))
	if plan.maxHeld < budget.Max() {
		logger.Info("max_held is lowered to fit the container's memory limit or GOMEMLIMIT", "max_held", humanize.IBytes(uint64(plan.maxHeld)))
		budget.SetMax(plan.maxHeld)
	}
	budget.OnHugeAlloc = plan.collectBefore
	if os.Getenv("GOMEMLIMIT") == "" {
		go plan.keepSoftLimit(ctx)
	}
}

// limitReportMemory has the live report collect more often rather than take over 512 MiB, for as long as
// what it holds allows. The ballast counts against the limit, but takes no memory. What is allocated
// during a collection counts as in use, so one second proves no need.
func limitReportMemory(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") == "" {
		ceiling := containerMemory()/10*9 - programSize + int64(scoringGC.ballast)
		go memoryPlan{softLimit: min(424<<20+int64(scoringGC.ballast), ceiling), ceiling: ceiling, patience: 5}.keepSoftLimit(ctx)
	}
}

// containerMemory returns math.MaxInt64 if no limit can be known.
func containerMemory() int64 {
	if limit, err := memlimit.FromCgroup(); err == nil && limit < math.MaxInt64 {
		return int64(limit)
	}
	return math.MaxInt64
}

// collectBefore collects garbage if a buffer of this size might not fit under the soft limit. Go
// would allocate first and collect afterwards, and so go far past it.
func (p memoryPlan) collectBefore(bytes int64) {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	if int64(heap[0].Value.Uint64())+bytes+baseHeap > p.softLimit {
		runtime.GC()
	}
}

// keepSoftLimit sets the soft limit, and raises it while more than that is really in use, as with
// thousands of connections. The collector would otherwise take half the CPU from production.
func (p memoryPlan) keepSoftLimit(ctx context.Context) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(p.softLimit))
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	var inUse []int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			metrics.Read(samples)
			inUse = append(inUse[max(len(inUse)-p.patience, 0):], int64(samples[0].Value.Uint64()+samples[1].Value.Uint64()))
			debug.SetMemoryLimit(p.softLimitFor(slices.Min(inUse)))
		}
	}
}

func (p memoryPlan) softLimitFor(inUse int64) int64 {
	return min(max(p.softLimit, inUse+inUse/8), p.ceiling)
}
