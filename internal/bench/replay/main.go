//go:build unix

// Replay measures darkfork replay against two loopback services on the same machine. The
// test path gives some clients wrong answers, and the benchmark checks that darkfork
// parity finds exactly those. From the repository's root:
//
//	go run ./internal/bench/replay [CLIENTS]
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	clients := 150_000
	var err error
	if len(os.Args) > 1 {
		if clients, err = strconv.Atoi(strings.ReplaceAll(os.Args[1], ",", "")); err != nil || clients < 1 {
			log.Fatal("give a number of clients, such as 1500000")
		}
	}
	work, err := os.MkdirTemp("", "darkfork-bench-")
	if err == nil {
		err = errors.Join(measure(work, clients), os.RemoveAll(work))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Of each thousand clients, the test path gives one a wrong total and one a 500.
// Every tenth gets a difference that is within the threshold.
func wrongTotal(client int) bool { return client%1000 == 7 }
func crashes(client int) bool    { return client%1000 == 503 }
func harmless(client int) bool   { return client%10 == 0 }

func service(isTest bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/clients/"), "/portfolio")
		client, _ := strconv.Atoi(strings.TrimPrefix(id, "C"))
		total := float64(50_000 + client%9973)
		switch {
		case !isTest:
		case crashes(client):
			http.Error(w, "planted", http.StatusInternalServerError)
			return
		case wrongTotal(client):
			total *= 1.06
		case harmless(client):
			total += 0.01
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"client":{"id":%q,"name":"Sample Client %d","email":"client%[2]d@example.com"},"currency":"USD","total":%.2f,"cash":1200.5,`+
			`"holdings":[{"symbol":"TOTL","shares":120.5,"value":17023.04},{"symbol":"BOND","shares":910.25,"value":8865.84},`+
			`{"symbol":"INTL","shares":402,"value":14395.62}]}`, id, client, total)
	}
}

func measure(work string, clients int) error {
	binary, list, lake := filepath.Join(work, "darkfork"), filepath.Join(work, "clients.csv"), filepath.Join(work, "lake")
	build := exec.Command("go", "build", "-o", binary, "./cmd/darkfork")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	if err := errors.Join(build.Run(), writeList(list, clients)); err != nil {
		return err
	}
	prod, test := httptest.NewServer(service(false)), httptest.NewServer(service(true))
	defer prod.Close()
	defer test.Close()

	if _, err := timed(binary, clients, "replay", "--prod", prod.URL, "--test", test.URL, "--lake", lake,
		"--clients", list, "--request", "GET /clients/{{client}}/portfolio"); err != nil {
		return err
	}
	report, err := timed(binary, clients, "parity", lake, "--clients", list, "--reveal", "--format", "json")
	if len(report) == 0 { // otherwise err only means that the verdict is not pass
		return err
	}
	return check(report, clients)
}

func writeList(name string, clients int) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	fmt.Fprintln(w, "id,segment,email")
	for i := range clients {
		fmt.Fprintf(w, "C%07d,segment-%d,client%[1]d@example.com\n", i, i%12)
	}
	return errors.Join(w.Flush(), file.Close())
}

// timed runs darkfork with none of the user's settings, and prints what it cost.
func timed(binary string, clients int, args ...string) ([]byte, error) {
	cmd := exec.Command(binary, args...)
	cmd.Env = []string{"DARKFORK_REDACT_KEY=a key for the benchmark alone"}
	cmd.Stderr = os.Stderr
	start := time.Now()
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		return nil, err
	}
	took := time.Since(start)
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes, where the others count KiB
		peak /= 1024
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	fmt.Printf("%-7s %d clients in %.1f s (%.0f a second), %.0f us of CPU each, peak memory %.1f MiB\n",
		args[0], clients, took.Seconds(), float64(clients)/took.Seconds(), cpu.Seconds()*1e6/float64(clients), peak)
	return out, err
}

func check(report []byte, clients int) error {
	var result struct {
		Results []struct{ Client, Verdict string }
	}
	if err := json.NewDecoder(bytes.NewReader(report)).Decode(&result); err != nil {
		return err
	}
	seen := make([]bool, clients)
	failed := 0
	for _, r := range result.Results {
		client, err := strconv.Atoi(strings.TrimPrefix(r.Client, "C"))
		want := "pass"
		if wrongTotal(client) || crashes(client) {
			want = "fail"
			failed++
		}
		if err != nil || client >= clients || seen[client] || r.Verdict != want {
			return fmt.Errorf("the report has %s as %s, want each client once, and this one as %s", r.Client, r.Verdict, want)
		}
		seen[client] = true
	}
	if len(result.Results) != clients {
		return fmt.Errorf("the report has %d clients, want %d", len(result.Results), clients)
	}
	fmt.Printf("parity found exactly the %d planted clients, and passed the other %d\n", failed, clients-failed)
	return nil
}
