package admin_test

import (
	"log"
	"net/http"
	"os"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/runtime"
)

var rt *runtime.Runtime // one that has started

// A program can serve the console and the metrics beside its own routes.
func ExampleConsole() {
	console, err := admin.Console(rt, admin.ConsoleOptions{Token: os.Getenv("CONSOLE_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/console/", http.StripPrefix("/console", console))
	mux.Handle("/", admin.Monitor(rt))
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", mux))
}

// With the socket, "ganglion status" and the other commands reach a program whose data directory is their data_dir.
func ExampleListen() {
	listener, err := admin.Listen("data")
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.Serve(listener, admin.API(rt, admin.Options{})))
}
