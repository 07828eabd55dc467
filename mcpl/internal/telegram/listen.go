package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

const (
	pollSeconds  = 30
	maxPollBytes = 32 << 20
)

// Listen stores no cursor: Telegram keeps each update until a poll with a higher offset confirms it.
func (a *account) Listen(ctx context.Context, host *kit.Host) error {
	for offset := int64(0); ; {
		updates, err := a.poll(ctx, offset)
		if err != nil {
			return err
		}
		offset = 0 // when nothing is left to confirm, since ids start anew after an idle week
		var messages []kit.Message
		var left []string
		for _, raw := range updates {
			offset = gjson.GetBytes(raw, "update_id").Int() + 1
			var u models.Update
			if err := json.Unmarshal(raw, &u); err != nil {
				host.Warnf("left out an update that could not be read: %v", err)
			} else if m, said := a.read(&u); said {
				messages = append(messages, m)
			} else if change := u.MyChatMember; change != nil && isOut(change.NewChatMember.Type) {
				left = append(left, channelOf(change.Chat).ID)
			} else if change != nil {
				if err := host.Register(ctx, channelOf(change.Chat)); err != nil {
					return err
				}
			}
		}
		for _, id := range left { // first, since a later message may show that the bot is back
			err = cmp.Or(err, host.Leave(ctx, id))
		}
		if err = cmp.Or(err, host.Deliver(ctx, messages...)); err != nil {
			return err
		}
	}
}

func isOut(t models.ChatMemberType) bool {
	return t == models.ChatMemberTypeLeft || t == models.ChatMemberTypeBanned
}

// poll calls getUpdates, which the library does only in a loop that confirms updates before they are handled.
func (a *account) poll(ctx context.Context, offset int64) ([]json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*pollSeconds*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.methods+"getUpdates?"+url.Values{
		"offset": {strconv.FormatInt(offset, 10)}, "timeout": {strconv.Itoa(pollSeconds)},
		"allowed_updates": {`["message","edited_message","channel_post","edited_channel_post","my_chat_member"]`},
	}.Encode(), nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var answer struct {
		Result      []json.RawMessage
		Description string
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		}
	}
	err = json.NewDecoder(io.LimitReader(resp.Body, maxPollBytes)).Decode(&answer)
	switch resp.StatusCode {
	case http.StatusOK:
		return answer.Result, err
	case http.StatusUnauthorized:
		return nil, explain(bot.ErrorUnauthorized)
	case http.StatusTooManyRequests:
		return nil, kit.Limited(time.Duration(answer.Parameters.RetryAfter) * time.Second)
	case http.StatusConflict:
		return nil, kit.Refusef("Telegram says %q; stop the other program that uses this bot or delete its webhook, or make another bot", answer.Description)
	}
	return nil, fmt.Errorf("getUpdates: %s %s", resp.Status, answer.Description)
}
