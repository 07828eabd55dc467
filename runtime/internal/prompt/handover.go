package prompt

import (
	"fmt"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// CarriedNote is what a conversation is told of the closing turn of the one before it.
func CarriedNote(words string) model.Message {
	return fromUser(note("An earlier conversation here has closed. This is the note that its agent left:\n" + words))
}

// StopNote is what an agent is told of a turn that a policy ended.
func StopNote() model.Message {
	return fromUser(note("You were asked to stop, and this turn was ended. Do not take it up again unasked."))
}

// handedNotice frames the note of a handover, or what a policy says in declining one.
func handedNotice(h conversation.Handed, words []content.Block) []content.Block {
	intro := fmt.Sprintf("The agent %q has handed this conversation over to you. The answers above are its own, and it posts nothing more. "+
		"Answer what is still open. Its note:", h.From)
	if h.Declined {
		intro = fmt.Sprintf("Your handover to %q was declined, so this conversation stays with you. Answer what is still open yourself.", h.To)
	}
	return notice(append([]content.Block{content.Text(intro)}, words...)...)
}
