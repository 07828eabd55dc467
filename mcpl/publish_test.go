package mcpl

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

const targetedChannels = `{"channels":[{"id":"plain"},
	{"id":"exact","capabilities":{"publish":{"target":"exact"}}},
	{"id":"d:7","type":"discord","address":{"channelId":"7"},"capabilities":{"publish":{"target":"root"}}}]}`

func TestPostNamesItsPlaceAsTheChannelTakesIt(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.call("channels/register", targetedChannels)
		for _, c := range [][3]string{
			{"plain", "", ""}, {"plain", "t", `"t"`}, {"exact", "", "null"}, {"exact", "t", `"t"`}, {"d:7", "", "null"}, {"d:7", "7", "null"},
		} {
			must(t, r.post("chat", Post{ID: "p1", Channel: c[0], Thread: c[1]}))
			has(t, f.last("channels/publish"), "params.threadId", c[2], "params._meta", `{"ganglion/postId":"p1"}`)
		}
	})
}

func TestPostJustAfterConnectingWaitsForTheChannels(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		done := meanwhile(func() error { return r.post("chat", Post{Channel: "exact"}) })
		pass(time.Second)
		f.call("channels/register", targetedChannels)
		must(t, <-done)
		has(t, f.last("channels/publish"), "params.threadId", "null")
	})
}

func TestReceiptSaysWhatBecameOfAPost(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.call("channels/register", targetedChannels)
		for receipt, want := range map[string]error{
			`{"delivered":true,"threadId":"t"}`:                nil,
			`{"delivered":true}`:                               nil,
			`{"delivered":true,"threadId":null}`:               ErrUnconfirmed,
			`{"delivered":true,"threadId":"other"}`:            ErrUnconfirmed,
			`{"delivered":true,"threadId":"t","partial":true}`: ErrUnconfirmed,
			`{"delivered":false,"messageId":"m"}`:              ErrUnconfirmed,
			`{"delivered":false,"reason":"archived"}`:          ErrRefused,
		} {
			f.on("channels/publish", result(receipt))
			is(t, r.post("chat", Post{Channel: "exact", Thread: "t"}), want)
		}
		contains(t, f.warnings(), "where its posts land")
	})
}

func TestLateConfirmationCountsAndSilenceIsUnconfirmed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.RequestTimeout = time.Second
		f.connect().register("general").ignore("channels/publish")
		done := meanwhile(func() error { return r.post("chat", Post{Channel: "general"}) })
		pass(confirmationWait - time.Second)
		f.reply("channels/publish", result(`{"delivered":true}`))
		must(t, <-done)
		is(t, r.post("chat", Post{Channel: "general"}), ErrUnconfirmed)
	})
}

func TestLimitOfAPostIsKnownOrLearned(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.call("channels/register", targetedChannels)
		for channel, want := range map[string]int{"d:7": 2000, "telegram:5": 4096, "plain": 0} {
			same(t, r.PostLimit(r.ctx, "chat", channel), want)
		}
		long := Post{Channel: "plain", Content: []content.Block{content.Text(strings.Repeat("x", 9000))}}
		for _, c := range []struct {
			words string
			limit int
		}{
			{"the request took too long", 0},
			{"400 Bad Request: message is too long", 4500},
			{"An API error occurred: msg_too_long", 4500},
			{"text exceeds the maximum length of 3,000", 3000},
			{"DiscordAPIError[50035]: content[BASE_TYPE_MAX_LENGTH]: Must be 1500 or fewer in length.", 1500},
		} {
			for _, answer := range []string{`"error":{"code":-32603,"message":%q}`, result(`{"delivered":false,"reason":%q}`)} {
				f.on("channels/publish", fmt.Sprintf(answer, c.words))
				refusal, blamed := errors.AsType[*TooLongError](r.post("chat", long))
				if blamed != (c.limit > 0) || blamed && refusal.Limit != c.limit {
					t.Errorf("%q gave %+v, want a limit of %d", c.words, refusal, c.limit)
				}
			}
		}
		same(t, r.PostLimit(r.ctx, "chat", "plain"), 1500)
	})
}
