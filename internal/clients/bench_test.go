package clients

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

// BenchmarkRead reads a list of random UUIDs, which compress worst, with
// three more columns and a repeat after every tenth client.
func BenchmarkRead(b *testing.B) {
	for _, format := range []struct{ name, header, row string }{
		{"csv", "client_id,account,tier,region\n", "%s,%d,%s,%s\n"},
		{"jsonl", "", `{"client_id":%q,"account":%d,"tier":%q,"region":%q}` + "\n"},
	} {
		for _, size := range []int{150_000, 1_500_000} {
			b.Run(fmt.Sprint(format.name, "/", size), func(b *testing.B) {
				path := writeList(b, format.header, format.row, size)
				peak := watchMemory()
				for b.Loop() {
					list, err := Read(b.Context(), path, Options{})
					if err != nil {
						b.Fatal(err)
					}
					if list.Len() != size {
						b.Fatalf("%d clients", list.Len())
					}
					b.ReportMetric(float64(list.store.size)/(1<<20), "held-MiB")
				}
				b.ReportMetric(peak()/(1<<20), "peak-MiB")
			})
		}
	}
}

func writeList(b *testing.B, header, row string, size int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "clients"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	random := rand.New(rand.NewPCG(1, 1))
	fmt.Fprint(out, header)
	for i := range size {
		id := fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), 1<<15+random.IntN(1<<14), random.Int64N(1<<48))
		text := fmt.Sprintf(row, id, 10_000_000+i, []string{"gold", "silver", "bronze"}[random.IntN(3)], []string{"east", "west"}[random.IntN(2)])
		fmt.Fprint(out, text)
		if i%10 == 0 {
			fmt.Fprint(out, text)
		}
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}

// watchMemory samples the memory that the runtime holds from the OS until peak is called,
// which returns the maximum.
func watchMemory() (peak func() float64) {
	runtime.GC()
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	result := make(chan float64)
	go func() {
		for highest := 0.0; ; {
			metrics.Read(samples)
			highest = max(highest, float64(samples[0].Value.Uint64()-samples[1].Value.Uint64()))
			select {
			case result <- highest:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	return func() float64 { return <-result }
}
