package manual_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ganglion-rt/ganglion/mcpl"
)

// It has no output to check, since it needs a person and their service.
func Example_login() {
	ctx, dir := context.Background(), "data"
	server := mcpl.Server{ID: "crm", URL: os.Getenv("CRM_URL"), OAuth: mcpl.OAuth{Scopes: []string{"contacts.read"}}}
	registry := mcpl.NewRegistry(mcpl.Handler{}, mcpl.Options{DataDir: dir})
	defer registry.Close(ctx)
	if err := registry.Connect(ctx, server); errors.Is(err, mcpl.ErrLoginNeeded) {
		must(mcpl.Login(ctx, dir, server, func(address string, _ func(string) error) { fmt.Println("Open", address) }))
		must(registry.Connect(ctx, server))
	}
	_, err := mcpl.Logout(ctx, dir, server.ID)
	must(err)
}
