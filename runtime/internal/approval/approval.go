// Package approval holds the words in which a call is put to a person, and reads their answer. It is pure. Package
// toolbox decides that a call needs approval, the store keeps it, and package turn runs it.
package approval

import (
	"fmt"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/inert"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// maxShown is the longest that arguments may be in a chat. Longer ones are not cut: they are left to the CLI.
const maxShown = 64 << 10

// What the person who asked is told, if they are not shown the request.
const (
	Waits      = "That needs an admin's approval first. I will go on once they have decided."
	CannotWait = "That needs an admin's approval, and cannot wait for one here, so it was not done."
)

// Pending is what a model is told at once, in place of a result.
const Pending = "Not run yet: this call waits for a person's approval. You will be told what comes of it. Do not repeat it."

// Request returns the post that asks admins about a call.
func Request(a *record.Approval) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Approval needed: the agent %s wants to call %s", inert.Name(a.Agent), inert.Name(a.Tool))
	if a.AuthorID != "" {
		fmt.Fprintf(&b, " for %s", inert.Name(a.Channel.Server+"/"+a.AuthorID))
	}
	if a.Channel.ID != "" {
		fmt.Fprintf(&b, " on %s", inert.Name(a.Channel.Server+"/"+a.Channel.ID))
	}
	if shown := inert.JSON(a.Input); len(shown) <= maxShown {
		fmt.Fprintf(&b, ", with exactly these arguments:\n```json\n%s\n```\nAn admin can answer `approve %s` or `deny %[2]s`.", shown, a.ID)
	} else {
		fmt.Fprintf(&b, ". Its arguments, of %d bytes, are too long to show here. Read and settle it with `ganglion approvals`.", len(a.Input))
	}
	return b.String()
}

// Report returns what a model is told of a call that has been settled. Its result follows, if it ran.
func Report(a *record.Approval) string {
	call := fmt.Sprintf("Your call of %s with %s", a.Tool, text.Clip(string(a.Input), 500))
	const notRun = " Tell the person who asked, and do not repeat it unasked."
	switch {
	case a.State == record.ApprovalDone:
		return call + " was approved. Its result:"
	case a.State == record.ApprovalExpired && a.By == "":
		return call + " was not run: no one approved it in time." + notRun
	case a.State == record.ApprovalExpired:
		return call + " was approved, but was not run: its tool is unavailable." + notRun
	case a.Why != "":
		return call + " was not run: it was denied, with the reason " + fmt.Sprintf("%q.", a.Why) + notRun
	}
	return call + " was not run: it was denied." + notRun
}

// Cancelled returns what a model is told of calls that will have no verdict.
func Cancelled(tools []string) string {
	return "Calls of these tools waited for approval, but were cancelled, and will not run: " + text.Clip(strings.Join(tools, ", "), 1000) +
		". Make such a call again only if it is still wanted."
}
