package kit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ganglion-rt/ganglion/internal/tag"
)

const (
	maxFileBytes = 10 << 20 // of all the files of one message
	maxFiles     = 10
	downloadTime = 30 * time.Second
)

type incoming struct {
	ChannelID string    `json:"channelId"`
	MessageID string    `json:"messageId"`
	EventID   string    `json:"eventId"`
	ThreadID  string    `json:"threadId,omitempty"`
	Author    Author    `json:"author,omitzero"`
	Timestamp time.Time `json:"timestamp"`
	Content   []block   `json:"content"`
	Tags      []string  `json:"tags"`
	Metadata  struct {
		ReplyTo string `json:"replyTo,omitempty"`
	} `json:"metadata,omitzero"`
	Coalesce struct {
		Key     string `json:"key"`
		Initial bool   `json:"initial,omitempty"`
		Retract bool   `json:"retract,omitempty"`
	} `json:"coalesce"`
}

type block struct {
	Type     string    `json:"type"`
	Text     string    `json:"text,omitempty"`
	Data     []byte    `json:"data,omitempty"`
	MIMEType string    `json:"mimeType,omitempty"`
	Resource *resource `json:"resource,omitempty"`
}

type resource struct {
	URI      string `json:"uri"`
	Name     string `json:"name"`
	MIMEType string `json:"mimeType"`
	Text     string `json:"text,omitempty"`
	Blob     []byte `json:"blob,omitempty"`
}

func text(s string) block { return block{Type: "text", Text: s} }

func (m Message) addressed() bool { return m.Channel.Kind == Direct || m.MentionsBot || m.RepliesToBot }

func (m Message) tags() (tags []string) {
	add := func(t string, holds bool) {
		if holds {
			tags = append(tags, t)
		}
	}
	add("chat:dm", m.Channel.Kind == Direct)
	add(tag.Mention, m.MentionsBot)
	add(tag.Reply, m.RepliesToBot)
	add(tag.Ambient, !m.addressed())
	add("chat:from-bot", m.Author.Bot)
	add("chat:from-human", !m.Author.Bot && m.Author.ID != "")
	add(tag.System, m.Notice)
	add(tag.Edited, m.Change == Edited)
	add(tag.Deleted, m.Change == Deleted)
	return tags
}

func (h *Host) encode(ctx context.Context, m Message, withFiles bool) incoming {
	in := incoming{
		ChannelID: m.Channel.ID, MessageID: m.ID, ThreadID: m.Thread, Author: m.Author, Tags: m.tags(), Content: []block{},
		Timestamp: cmp.Or(m.Time, time.Now()).UTC(),
		// Another bot's messages may have the same ids.
		EventID: strings.Join([]string{h.self.ID, m.Channel.ID, m.ID, strconv.Itoa(int(m.Change)), m.Version}, " "),
	}
	if year := in.Timestamp.Year(); year < 1970 || year > 9999 { // a sender may choose it, and JSON has no form for some
		in.Timestamp = time.Now().UTC()
	}
	in.Metadata.ReplyTo = m.ReplyTo
	in.Coalesce.Key, in.Coalesce.Initial, in.Coalesce.Retract = digest(h.self.ID, m.ID), m.Change == Written, m.Change == Deleted
	if m.Change == Deleted {
		m.Text, m.Files = "[message deleted]", nil
	}
	if m.Text != "" {
		in.Content = append(in.Content, text(m.Text))
	}
	room := int64(maxFileBytes)
	for i, file := range m.Files {
		var data []byte
		err := errors.New("the message was not for the bot")
		if i >= maxFiles {
			err = fmt.Errorf("a message may have %d files", maxFiles)
		} else if withFiles {
			data, err = h.download(ctx, file, room)
		}
		if room -= int64(len(data)); err != nil {
			in.Content = append(in.Content, text(fmt.Sprintf("[file %q, not fetched: %v]", file.Name, err)))
		} else {
			in.Content = append(in.Content, file.block(data))
		}
	}
	return in
}

var errTooLarge = fmt.Errorf("a message's files may have %d MiB in all", maxFileBytes>>20)

// download returns errors that a model may read. The platform's own, which may quote a signed URL, go to the operator.
func (h *Host) download(ctx context.Context, file File, room int64) (data []byte, err error) {
	if file.Size > room {
		return nil, errTooLarge
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTime)
	defer cancel()
	err = Retry(ctx, func() error {
		body, err := file.Open(ctx)
		if err != nil {
			return err
		}
		defer body.Close()
		data, err = io.ReadAll(io.LimitReader(body, room+1))
		return err
	})
	switch {
	case err != nil:
		h.Warnf("could not fetch a file: %v", err)
		return nil, errors.New("the download failed")
	case int64(len(data)) > room:
		return nil, errTooLarge
	case len(data) == 0:
		return nil, errors.New("it is empty")
	}
	return data, nil
}

func (f File) block(data []byte) block {
	kind := cmp.Or(f.Type, http.DetectContentType(data))
	if class, _, _ := strings.Cut(kind, "/"); class == "image" || class == "audio" {
		return block{Type: class, Data: data, MIMEType: kind}
	}
	r := &resource{URI: "attachment:" + url.PathEscape(f.Name), Name: f.Name, MIMEType: kind, Blob: data}
	if utf8.Valid(data) && strings.HasPrefix(http.DetectContentType(data), "text/") && fitsAsText(data) {
		r.Text, r.Blob = string(data), nil
	}
	return block{Type: "resource", Resource: r}
}

// fitsAsText keeps a message within the host's frame of 32 MiB. In JSON a control character takes six bytes.
func fitsAsText(data []byte) bool {
	encoded, _ := json.Marshal(string(data)) // a string always encodes
	return len(encoded) <= 2*len(data)+64<<10
}

// Get fetches a file for [File.Open]. The authorization, if any, is the value of that header.
func Get(ctx context.Context, address, authorization string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if authorization != "" {
		req.Header.Set("Authorization", authorization)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	switch status := resp.StatusCode; {
	case status == http.StatusOK:
		return resp.Body, nil
	case status == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		err = Limited(time.Duration(max(seconds, 1)) * time.Second)
	case status/100 == 4 && status != http.StatusRequestTimeout:
		err = Refusef("the platform answered %s", resp.Status)
	default:
		err = fmt.Errorf("the platform answered %s", resp.Status)
	}
	return nil, errors.Join(err, resp.Body.Close())
}
