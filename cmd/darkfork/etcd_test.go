//go:build unix && etcd

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/darkfork/darkfork/internal/grpctest"
)

// startEtcd starts a cluster of one, and returns its address. The name decides its ids.
func startEtcd(t *testing.T, name string) string {
	const anyPort = "http://127.0.0.1:0"
	etcd := &process{t: t, cmd: exec.CommandContext(t.Context(), "etcd", "--data-dir", t.TempDir(), "--name", name,
		"--listen-client-urls", anyPort, "--advertise-client-urls", anyPort, "--listen-peer-urls", anyPort, "--initial-advertise-peer-urls", anyPort,
		"--initial-cluster", name+"="+anyPort, "--initial-cluster-token", name, "--enable-grpc-gateway=false", "--heartbeat-interval", "20", "--election-timeout", "200")}
	etcd.launch()
	return etcd.awaitLog(`serving (?:insecure client requests on |client traffic insecurely.*"address":")(127\.0\.0\.1:\d+)`)
}

// callEtcd calls a method of KV with a key, and with more fields if there are any.
func callEtcd(t *testing.T, to *grpc.ClientConn, method, key, more string) {
	t.Helper()
	request := new(emptypb.Empty)
	request.ProtoReflect().SetUnknown(append(protowire.AppendString([]byte{0x0a}, key), more...))
	if err := to.Invoke(t.Context(), "/etcdserverpb.KV/"+method, request, new(emptypb.Empty)); err != nil {
		t.Fatal(err)
	}
}

func TestTwoRealEtcdServers(t *testing.T) {
	prodAddress, testAddress := startEtcd(t, "prod"), startEtcd(t, "test")
	prod, test := grpctest.Dial(t, prodAddress), grpctest.Dial(t, testAddress)
	const rules = "parity: {rules: [{path: $.header.clusterId, ignore: true}, {path: $.header.memberId, ignore: true}]}\n"
	config := legsConfig("http://"+prodAddress, "http://"+testAddress) + "reads_only: false\nclient_from: body:key\nproto: " + must(filepath.Abs("testdata/etcd.proto")) + "\n"
	value := func(text string) string { return string(protowire.AppendString([]byte{0x12}, text)) }

	// judge sends calls through a proxy, and checks parity's exit code and report.
	judge := func(why, rules string, wantCode int, wantText string, calls func(proxy *grpc.ClientConn)) {
		s := startSidecar(t, t.TempDir(), config+rules)
		client := grpctest.Dial(t, s.listen)
		calls(client)
		_ = client.Close() // or the proxy would wait for it to go
		s.stop()
		parity := command(t, "parity", "--config", "darkfork.yaml")
		parity.Dir = s.dir
		report, _ := parity.CombinedOutput()
		if parity.ProcessState.ExitCode() != wantCode || !strings.Contains(string(report), wantText) {
			t.Errorf("%s: got exit code %d, want %d and %s in:\n%s", why, parity.ProcessState.ExitCode(), wantCode, wantText, report)
		}
		if lake := s.lakeText(); strings.Contains(lake, "Mara") || strings.Contains(lake, "TWFyY") {
			t.Errorf("%s: a value is in the lake:\n%s", why, lake)
		}
	}
	readOwner := func(proxy *grpc.ClientConn) { callEtcd(t, proxy, "Range", "owner", "") }

	judge("a write", rules, 0, "PASS", func(proxy *grpc.ClientConn) { callEtcd(t, proxy, "Put", "owner", value("Mara Quill")) })
	judge("a read", rules, 0, "PASS", readOwner)
	judge("a read with no rules", "", 1, "$.header.memberId", readOwner)

	callEtcd(t, prod, "Put", "owner", value("Mara Quill"))
	callEtcd(t, test, "Put", "owner", value("Mara Quilt"))
	judge("a changed value", rules, 1, "$.kvs[*].value", readOwner)

	callEtcd(t, prod, "Put", "other", "") // revision 4, which the test path has not reached
	judge("an error on the test path", rules, 1, "OUT_OF_RANGE", func(proxy *grpc.ClientConn) { callEtcd(t, proxy, "Range", "owner", "\x20\x04") })
}
