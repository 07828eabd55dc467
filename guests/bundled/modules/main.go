// Command modules holds the bundled modules. They share a binary because most of a Go guest is Go's runtime.
package main

import "github.com/ganglion-rt/ganglion/guests/module"

func init() {
	module.Register("notes", "1", notes)
	module.Register("reminders", "1", reminders)
}

func main() {}
