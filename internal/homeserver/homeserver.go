// Package homeserver runs a real Matrix server on loopback for tests, and has people use it.
package homeserver

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/id"
)

// The server knows no other host. Its name is only the end of its accounts' ids.
const configuration = `version: 2
global:
  server_name: localhost
  private_key: key.pem
  disable_federation: true
  trusted_third_party_id_servers: []
  cache: {max_size_estimated: 16mb}
  jetstream: {storage_path: ./, in_memory: true, disable_logging: true}
client_api: {registration_disabled: false, rate_limiting: {enabled: false}}
federation_api: {key_perspectives: [], database: {connection_string: "file:federation.db"}}
key_server: {database: {connection_string: "file:keys.db"}}
media_api: {base_path: ./media, max_file_size_bytes: 20000000, database: {connection_string: "file:media.db"}}
mscs: {database: {connection_string: "file:mscs.db"}}
relay_api: {database: {connection_string: "file:relay.db"}}
room_server: {database: {connection_string: "file:rooms.db"}}
sync_api: {database: {connection_string: "file:sync.db"}}
user_api: {bcrypt_cost: 4, account_database: {connection_string: "file:accounts.db"}}
logging: [{type: std, level: error}]
`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start runs the Dendrite that "make interop" installs until the test ends, and returns its address.
func Start(t testing.TB) string {
	t.Helper()
	tools := os.Getenv("GANGLION_INTEROP")
	if tools == "" {
		t.Skip(`this test is run by "make interop"`)
	}
	dir := t.TempDir()
	key := pem.EncodeToMemory(&pem.Block{
		Type: "MATRIX PRIVATE KEY", Headers: map[string]string{"Key-ID": "ed25519:test"}, Bytes: []byte(rand.Text() + rand.Text())[:32],
	})
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "key.pem"), key, 0o600),
		os.WriteFile(filepath.Join(dir, "dendrite.yaml"), []byte(configuration), 0o600)))
	defer log.Close()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	address := free.Addr().String()
	cmd := exec.Command(filepath.Join(tools, "dendrite"), "-http-bind-address", address, "-really-enable-open-registration")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if resp, err := http.Get("http://" + address + "/_matrix/client/versions"); err == nil {
			must(t, resp.Body.Close())
			return "http://" + address
		}
	}
	said, _ := os.ReadFile(log.Name())
	t.Fatalf("the homeserver did not start:\n%s", said)
	return ""
}

// Register makes an account, whose name begins with a role.
func Register(t testing.TB, address, role string) *mautrix.Client {
	t.Helper()
	client, err := mautrix.NewClient(address, "", "")
	must(t, err)
	account, err := client.RegisterDummy(context.Background(), &mautrix.ReqRegister[any]{
		Username: role + "-" + strings.ToLower(rand.Text()[:8]), Password: rand.Text(),
	})
	must(t, err)
	client.UserID, client.AccessToken = account.UserID, account.AccessToken
	return client
}

// Invite makes a room and invites someone to it. One with no name is a direct chat.
func Invite(t testing.TB, owner *mautrix.Client, guest id.UserID, name string) id.RoomID {
	t.Helper()
	room, err := owner.CreateRoom(context.Background(), &mautrix.ReqCreateRoom{
		Preset: "private_chat", Name: name, IsDirect: name == "", Invite: []id.UserID{guest},
	})
	must(t, err)
	return room.RoomID
}
