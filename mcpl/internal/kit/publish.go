package kit

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/split"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
)

// publishTime is less than the three minutes for which Ganglion waits for a post's answer.
const publishTime = 150 * time.Second

type receipt struct {
	Delivered bool    `json:"delivered"`
	Partial   bool    `json:"partial,omitempty"`
	MessageID string  `json:"messageId,omitempty"`
	ThreadID  *string `json:"threadId"`
	Reason    string  `json:"reason,omitempty"`
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// publish answers with an error only when the host may safely send the post again, and then invites it to.
func (s *server) publish(ctx context.Context, params gjson.Result) (receipt, error) {
	var r receipt
	post := Post{Channel: params.Get("channelId").String(), Thread: params.Get("threadId").String()}
	if post.Thread != "" {
		r.ThreadID = &post.Thread
	}
	blocks, err := dialect.Content(params.Get("content"))
	whole := content.JoinText(blocks)
	if err != nil || post.Channel == "" || strings.TrimSpace(whole) == "" {
		r.Reason = "a post needs a channelId and some text"
		return r, nil
	}
	ctx, cancel := context.WithTimeout(ctx, publishTime)
	defer cancel()
	unlock, err := s.posting.Lock(ctx, post.Channel)
	if err != nil {
		return r, tryLater{err}
	}
	defer func() { time.AfterFunc(s.def.PostGap, unlock) }()
	given := params.Get("_meta.ganglion/postId").Str
	id := cmp.Or(given, rand.Text())
	for at := split.At(whole, 0); at.Offset() < len(whole) && err == nil; {
		end := at.End(s.def.PostLimit)
		if post.Markdown, post.Key = at.Part(end), digest(id, strconv.Itoa(at.Offset())); post.Markdown != "" {
			err = s.postPart(ctx, post, &r)
		}
		at = at.Advance(end)
	}
	if err == nil {
		r.Delivered = true
		return r, nil
	}
	s.host.Warnf("could not post to %s: %v", post.Channel, err)
	_, final := errors.AsType[Refusal](err)
	// Under the same id, another try leaves out the parts that are showing.
	r.Reason, r.Partial = s.host.secrets.Replace(err.Error()), r.MessageID != "" && (final || given == "") || !s.def.SendsOnce && inDoubt(err)
	if final || r.Partial {
		return r, nil
	}
	return r, tryLater{err}
}

// tryLater marks an error whose answer invites another try.
type tryLater struct{ error }

// post keeps to a channel's rate limit even if that outlasts the request that met it.
func (s *server) post(ctx context.Context, post Post) (string, error) {
	s.limiting.Lock()
	maps.DeleteFunc(s.limited, func(_ string, until time.Time) bool { return time.Until(until) <= 0 })
	until, waits := s.limited[post.Channel]
	s.limiting.Unlock()
	if waits {
		return "", Limited(time.Until(until))
	}
	id, err := s.bot.Post(ctx, post)
	if wait, ok := errors.AsType[Limited](err); ok {
		s.limiting.Lock()
		s.limited[post.Channel] = time.Now().Add(time.Duration(wait))
		s.limiting.Unlock()
	}
	return id, err
}

// postPart posts one part unless it was posted before, and notes the first part's id in the receipt.
func (s *server) postPart(ctx context.Context, post Post, r *receipt) error {
	id, err := s.host.state.posted(post.Key)
	if id == "" && err == nil && r.MessageID != "" {
		err = backoff.Sleep(ctx, s.def.PostGap)
	}
	if id == "" && err == nil {
		if err = patiently(ctx, func() (err error) { id, err = s.post(ctx, post); return err }); err == nil {
			if err := s.host.state.keepPost(post.Key, id); err != nil {
				s.host.Warnf("could not note a post: %v", err)
			}
		}
	}
	r.MessageID = cmp.Or(r.MessageID, id)
	return err
}

// ErrUnconfirmed marks a failure of the platform's own, after which the request may or may not have had its effect.
var ErrUnconfirmed = errors.New("the platform failed, and may have done part of the work")

// inDoubt reports whether a request may have reached the platform, though no answer came.
func inDoubt(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "dial" && op.Op != "proxyconnect"
	}
	return errors.Is(err, ErrUnconfirmed) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}
