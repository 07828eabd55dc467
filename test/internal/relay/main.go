// Relay is the child process of a test's server. It joins its standard streams to the test, at the loopback address
// that is its argument, after a line with its process id.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
)

func main() {
	link, err := net.Dial("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(link, os.Getpid())
	go func() {
		_, _ = io.Copy(link, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, link)
}
