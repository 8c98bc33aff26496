//go:build linux

// Large measures what large bodies cost the proxy: its peak memory, and the latency of small
// requests beside them. It exits with 1 if a target is missed. From the repository's root:
//
//	go run ./internal/bench/large [-bodies html,xml] [-cores 1,16] [-dark] memory
//	go run ./internal/bench/large [-bodies html,xml] [-seconds 10] [-dark] latency
//
// DARKFORK names a binary to measure in place of a fresh build.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxPeakMiB = 384
	maxP99     = 20 * time.Millisecond

	smallPerSecond = 200
	burstClients   = 16
)

var (
	bodies  = flag.String("bodies", "", "the `names` of the bodies to try (default all)")
	cores   = flag.String("cores", "1,16", "the `values` of GOMAXPROCS to try, for memory")
	seconds = flag.Int("seconds", 5, "how long to measure each latency")
	dark    = flag.Bool("dark", false, "also score every pair in the proxy, as a dark canary does")
)

func main() {
	flag.Parse()
	measure := map[string]func(binary string, s shape) bool{"memory": measureMemory, "latency": measureLatency}[flag.Arg(0)]
	if measure == nil {
		log.Fatal("say what to measure: memory or latency")
	}
	work := must(os.MkdirTemp("", "darkfork-bench-"))
	binary := filepath.Join(work, "darkfork")
	if given := os.Getenv("DARKFORK"); given != "" {
		check(os.Symlink(must(filepath.Abs(given)), binary))
	} else if out, err := exec.Command("deploy/build", work).CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
	met := true
	for _, s := range shapes {
		if *bodies == "" || slices.Contains(strings.Split(*bodies, ","), s.name) {
			met = measure(binary, s) && met
		}
	}
	check(os.RemoveAll(work))
	if !met {
		os.Exit(1)
	}
}

// measureMemory sends a lone request for three different answers. Then many clients at once each
// send two, of which one has a large body and a slow test path, while small requests go on.
func measureMemory(binary string, s shape) bool {
	met := true
	for procs := range strings.SplitSeq(*cores, ",") {
		c := startSidecar(binary, s, "env", "GOMAXPROCS="+procs)
		stopScoring := c.startScoring()
		c.ask("/large", nil)
		c.awaitIdle(1)
		lonePeak, loneShed := c.peakMiB(), c.metric("darkfork_pairs_shed_total") > 0

		var burst sync.WaitGroup
		for range burstClients {
			burst.Go(func() {
				c.ask("/large", nil)
				c.ask("/large?slow", c.bodies[2])
			})
		}
		small := len(c.askSmall(2))
		burst.Wait()
		c.awaitIdle(1 + 2*burstClients + small)
		peak := c.peakMiB()
		stopScoring()
		whole := c.stop()

		ok := peak < maxPeakMiB && whole["GET /small"] == small && (!s.ordinary || !loneShed)
		fmt.Printf("%-7s %-14s %2s cores: alone %3d MiB, %-7s in a burst %3d MiB; stored %2d of %d large pairs, %d of %d small\n",
			verdict(ok), s.name, procs, lonePeak, map[bool]string{false: "stored;", true: "shed;"}[loneShed], peak,
			whole["GET /large"], 1+2*burstClients, whole["GET /small"], small)
		met = met && ok
	}
	return met
}

// measureLatency asks for one large answer a second beside the small ones, with the proxy on one core.
func measureLatency(binary string, s shape) bool {
	check(exec.Command("taskset", "-apc", "1", fmt.Sprint(os.Getpid())).Run())
	c := startSidecar(binary, s, "taskset", "-c", "0")
	stopScoring := c.startScoring()
	quiet := c.askSmall(1)
	var large sync.WaitGroup
	for i := range *seconds {
		large.Go(func() {
			time.Sleep(time.Duration(i) * time.Second)
			c.ask("/large", nil)
		})
	}
	beside := c.askSmall(*seconds)
	large.Wait()
	c.awaitIdle(len(quiet) + len(beside) + *seconds)
	stopScoring()
	whole := c.stop()

	p99 := func(sorted []time.Duration) time.Duration { return sorted[len(sorted)*99/100] }
	ok := p99(beside) < maxP99
	fmt.Printf("%-7s %-14s p99 %5.1f ms alone, %5.1f ms beside large answers; stored %d of %d large pairs\n",
		verdict(ok), s.name, p99(quiet).Seconds()*1e3, p99(beside).Seconds()*1e3, whole["GET /large"], *seconds)
	return ok
}

// askSmall sends small requests on a fixed schedule, and returns their latencies, sorted.
func (c *sidecar) askSmall(seconds int) []time.Duration {
	latencies := make([]time.Duration, seconds*smallPerSecond)
	var all sync.WaitGroup
	start := time.Now()
	for i := range latencies {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / smallPerSecond)))
		all.Go(func() {
			sent := time.Now()
			c.ask("/small", nil)
			latencies[i] = time.Since(sent)
		})
	}
	all.Wait()
	slices.Sort(latencies)
	return latencies
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
